// The recent stamps of each thread, and the stacks that stand under others. Private to src/experiment.
#pragma once

#include "experiment/write/log_writer.h"
#include "experiment/write/packet_writer.h"
#include "experiment/write/writer.h"

typedef struct RkStamper RkStamper;

// Borrows all three. `stacks` is of RkStack: all that the writer has, by number.
RkStamper *rk_stamper_new(RkWriter *writer, RkLogWriter *log, const GArray *stacks);
void rk_stamper_free(RkStamper *stamper);

void rk_stamper_set(RkStamper *stamper, uint32_t thread, int64_t time, const RkTags *stamps);
void rk_stamper_set_rewriter(RkStamper *stamper, RkStackRewriter *rewrite, void *data);
uint32_t rk_stamper_join(RkStamper *stamper, uint32_t under, uint32_t stack);

// Stamps the next row of `file` as the thread was at `time`, and returns the stack that the row is to have.
uint32_t rk_stamper_apply(RkStamper *stamper, RkPacketType type, RkPacketWriter *file, uint32_t thread, int64_t time,
                          uint32_t stack);

// All packets up to about `time` have been written.
void rk_stamper_forget(RkStamper *stamper, int64_t time);
void rk_stamper_end_thread(RkStamper *stamper, uint32_t thread);
