// What the parts of the Chrome trace share: its rows, and the printing of events.
#pragma once

#include "report/export/export_packets.h"
#include "report/export/export_stacks.h"

// Events in one row must nest, so a thread has several. Only the first has the thread's own id.
typedef enum { RK_LANE_STATES, RK_LANE_REGIONS, RK_LANE_STACKS, RK_LANE_CALLS, RK_LANES } RkLane;

// An exec continues its process, unless several experiments are open: then it is told by EXPID.
typedef struct {
    int64_t number, host, pid;
} RkTraceProcessKey;

typedef struct {
    RkTraceProcessKey key;
    int64_t id;
    RkText name;
    int64_t named_at;
} RkTraceProcess;

typedef struct {
    RkTraceProcess *process;
    int64_t tid;
    int64_t lanes[RK_LANES]; // their ids; 0 until used
    RkText name;
    int64_t named_at;
    GArray *spans; // belongs to trace_states.c
} RkTraceThread;

typedef struct {
    const RkExport *export;
    FILE *out;
    RkExportStacks *stacks;
    GPtrArray *names; // by function, as JSON; NULL until needed
    bool has_several_experiments;
    GHashTable *known_processes, *known_threads;
    GPtrArray *processes, *threads; // in the order of their appearance
    GHashTable *process_ids, *thread_ids;
    int64_t spare_id;
    bool has_event;
    int64_t end;       // of the last packet
    uint64_t untimed;  // packets that were left out
    uint64_t too_deep; // samples whose stacks the flame chart cuts
} RkTraceExport;

// Every walk reads these first.
#define RK_TRACE_PROPERTIES "TSTAMP_LO", "TSTAMP_HI", "STACKID", "EXPID", "HOST", "PID", "TID", "PROCNAME", "THRNAME"
enum {
    RK_TRACE_START,
    RK_TRACE_END,
    RK_TRACE_STACK,
    RK_TRACE_EXPID,
    RK_TRACE_HOST,
    RK_TRACE_PID,
    RK_TRACE_TID,
    RK_TRACE_PROCNAME,
    RK_TRACE_THRNAME,
    RK_TRACE_OTHERS,
};

// Prints the start of the file. `wanted` is by stack.
RkTraceExport *rk_trace_new(const RkExport *export, const bool *wanted);
void rk_trace_free(RkTraceExport *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkTraceExport, rk_trace_free)

// Prints the names of the rows, and the end of the file.
void rk_trace_finish(RkTraceExport *trace);

// False for packets that have no time, which are then counted as left out.
bool rk_trace_accepts(RkTraceExport *trace, const RkKeptPackets *packets);

RkTraceProcess *rk_trace_process(RkTraceExport *trace, RkTraceProcessKey key);
RkTraceThread *rk_trace_thread(RkTraceExport *trace, const RkKeptPackets *packets, size_t packet);

// Each prints an event up to its time. The caller adds the other members, and the closing brace.
void rk_trace_begin_event(RkTraceExport *trace, char phase, RkTraceThread *thread, RkLane lane, int64_t time);
void rk_trace_begin_process_event(RkTraceExport *trace, char phase, const RkTraceProcess *process, int64_t time);

// Prints nanoseconds as a member in microseconds.
void rk_trace_print_time(const RkTraceExport *trace, const char *key, int64_t time);

// The innermost function of a path, as JSON.
const char *rk_trace_name(const RkTraceExport *trace, uint32_t path);

// Each thread's states, and its stacks as a flame chart.
bool rk_trace_states(RkTraceExport *trace, GError **error);

// An arrow for each wait that another thread ended.
bool rk_trace_wakeups(RkTraceExport *trace, GError **error);

// The chosen metrics of each process, period by period. Comes after all packets.
bool rk_trace_metrics(RkTraceExport *trace, GError **error);

// As its metric is called, for a value of MSTATE; NULL for one that is no part of a thread's time.
const char *rk_trace_state_name(int64_t state, bool is_contended);
