// Decodes the kernel's records, whose fields depend on their event. perf_event_open(2) lays them out.
#pragma once

#include "experiment/import/perf/file/header.h"

enum { RK_PERF_FORMAT_LOST = 1 << 4 }; // newer than some systems' headers

typedef struct {
    uint32_t type;
    uint16_t misc;
    RkBytes body;
    const RkPerfEvent *event; // NULL if it names an unknown one
    uint64_t time;            // 0 if it has none
    uint64_t offset;          // in the input; for a compressed record, that of the one which holds it
} RkPerfRecord;

// What an event does not record is 0, or -1 for the processor, process and thread.
typedef struct {
    uint64_t ip, address, physical_address, id, period;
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

// Sets the event and the time. The header must have an event. False if the record is too short.
bool rk_perf_record_identify(RkPerfRecord *record, const RkPerfHeader *header);

// Takes a sample, or any other record for the process, thread and processor at its end. False if it is too short.
bool rk_perf_record_decode(const RkPerfRecord *record, const RkPerfHeader *header, RkPerfSample *sample);

// Says that the record is too short, and returns false.
bool rk_perf_record_refuse(const RkPerfRecord *record, const char *path, GError **error);

// The running count of the next member of the event's group. False after the last.
bool rk_perf_sample_next_reading(RkPerfSample *sample, const RkPerfEvent *event, uint64_t *id, uint64_t *count);
