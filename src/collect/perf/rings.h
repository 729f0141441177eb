// The kernel's buffers of perf records, two for each processor, merged by time. Samples have their own, so that a
// flood of them loses no sideband record of a thread or mapping. A thread empties them, since the recorder may be busy.
#pragma once

#include "collect/perf/cpus.h"
#include "experiment/format/perf_record.h"

// What every event asks for. Records other than samples end in the first three.
enum {
    RK_SAMPLE_FIELDS = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
                       PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER
};

typedef struct {
    uint32_t type; // PERF_RECORD_*
    uint16_t misc;
    uint32_t cpu; // its place in the list of processors
    uint64_t id;  // of the event that was opened, from which this one may be inherited
    pid_t pid;
    pid_t tid;
    int64_t time;

    // Of a sample, whose `body` is the copy of the user stack.
    uint64_t address;
    RkBytes chain;     // the kernel's walk, innermost first, with its PERF_CONTEXT marks
    RkBytes registers; // empty unless it is a 64-bit thread

    RkBytes body; // what follows the header
    uint64_t storage[];
} RkRingRecord;

typedef struct RkRings RkRings;

// Makes those for samples as large as is allowed, up to `size` each. NULL with errno set on failure.
RkRings *rk_rings_new(const GArray *cpus, size_t size);
void rk_rings_free(RkRings *rings);

size_t rk_rings_sample_size(const RkRings *rings);

// Sends an event's records to a processor's buffer.
bool rk_rings_connect(RkRings *rings, int fd, size_t cpu, bool is_for_samples);

// The next record, if it is no later than `time`, which must have passed. For g_free.
RkRingRecord *rk_rings_take(RkRings *rings, int64_t time);
