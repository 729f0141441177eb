// Acts on what the agents write.
#pragma once

#include "collect/watch/watch.h"

// Borrows the watch.
RkRecordReader *rk_record_reader_new(RkWatch *watch);
void rk_record_reader_free(RkRecordReader *reader);

void rk_record_reader_drain(RkRecordReader *reader);

// Reads the traced call that the thread is in, if any, as ending with the thread at `time`.
void rk_record_reader_end_task(RkRecordReader *reader, RkTask *task, int64_t time);
