// Acts on what the agents write.
#pragma once

#include "collect/watch/watch.h"

typedef struct RkRecordReader RkRecordReader;

// Borrows the watch.
RkRecordReader *rk_record_reader_new(RkWatch *watch);
void rk_record_reader_free(RkRecordReader *reader);

void rk_record_reader_drain(RkRecordReader *reader);
