// Decodes the records of perf_event_open(2), for the recorder and for the importer of perf.data. `body` is what follows
// a record's header; a record that is too short sets its `failed`. What is decoded points into it.
#pragma once

#include "unwind/bytes.h"

#include <linux/perf_event.h>

enum { RK_PERF_FORMAT_LOST = 1 << 4 }; // newer than some systems' headers

// The bits of `sample_type` that also give fields to the trailer, which ends every record that is not a sample.
enum {
    RK_PERF_TRAILER_FROM_ID = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
    RK_PERF_TRAILER = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | RK_PERF_TRAILER_FROM_ID,
};

// What an event does not record is 0, or -1 for the processor, process and thread.
typedef struct {
    uint64_t ip, address, physical_address, id, time, period;
    int32_t pid, tid, cpu;
    RkBytes readings; // for `rk_perf_sample_next_reading`
    RkBytes chain;    // addresses, innermost first, among PERF_CONTEXT_ marks
    RkBytes raw;
    RkBytes branches; // of struct perf_branch_entry
    uint64_t register_abi;
    RkBytes registers;
    RkBytes stack;
    uint64_t shared_stack; // hiperf's reference into its stack table
    bool awaits_unwinding; // hiperf has left a copy of the stack in it
} RkPerfSample;

// A sample is read in two steps: up to its raw data, and then its branches, registers and stack.
void rk_perf_read_sample_start(RkBytes *body, const struct perf_event_attr *attr, RkPerfSample *sample);
void rk_perf_read_sample_rest(RkBytes *body, const struct perf_event_attr *attr, RkPerfSample *sample);

// False if the record is too short.
bool rk_perf_read_trailer(RkBytes body, uint64_t sample_type, RkPerfSample *sample);

// The running count of the next member of the event's group. False after the last.
bool rk_perf_sample_next_reading(RkPerfSample *sample, uint64_t read_format, uint64_t *id, uint64_t *count);

// The addresses of a call chain that follow a PERF_CONTEXT_ mark, up to the next.
RkBytes rk_perf_chain_part(RkBytes chain, uint64_t context);

// Sideband records tell of threads and mappings, and are no samples. This is PERF_RECORD_MMAP or _MMAP2.
typedef struct {
    int32_t pid;
    uint64_t start, end, offset;
    uint64_t device, inode, generation; // 0 if unknown
    RkBytes build_id;                   // which may be there in their place
    uint32_t protection;
    const char *path;
} RkPerfMmap;

typedef struct {
    int32_t pid, tid;
    const char *name;
} RkPerfComm;

// Or PERF_RECORD_EXIT.
typedef struct {
    int32_t pid, parent_pid, tid, parent_tid;
} RkPerfFork;

RkPerfMmap rk_perf_read_mmap(RkBytes *body, uint32_t type, uint16_t misc);
RkPerfComm rk_perf_read_comm(RkBytes *body);
RkPerfFork rk_perf_read_fork(RkBytes *body);

// How many records a PERF_RECORD_LOST stands for.
uint64_t rk_perf_read_lost(RkBytes *body);

// How many fields these bits of a mask stand for. Without the popcnt instruction, this is quicker than the builtin.
static inline unsigned rk_perf_count_bits(uint64_t bits)
{
    unsigned count = 0;
    for (; bits; bits &= bits - 1)
        count++;
    return count;
}
