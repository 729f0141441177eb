// Acts on what the agents write, and hands each tracer its records.
#pragma once

#include "collect/watch/watch.h"

typedef struct RkRecordReader RkRecordReader;

// Its state is the reader. It is a tracer so as to hear of each thread's end, and read the call that it ended in.
extern const RkTracer rk_record_reader;

void rk_record_reader_drain(RkRecordReader *reader);
