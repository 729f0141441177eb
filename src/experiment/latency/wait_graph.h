// One experiment's threads, each with its spans of time and the waits that it saw end. Times are those of TSTAMP.
//
//     waker    ────────────●──────────────
//                          │ signal
//     waiter   ────┤ call  ╰── lag ──├────
//                start              time
#pragma once

#include "experiment/dataset/dataset_builder.h"

#define RK_NO_THREAD ((1U << 25) - 1)

// Only damage exceeds these. They keep sums from overflowing.
#define RK_LATEST_TIME (INT64_C(1) << 55)
#define RK_LONGEST_WAIT ((INT64_C(1) << 47) - 1)

// A wakeup packet. It is packed since there may be tens of millions.
typedef struct __attribute__((packed)) {
    int64_t time;
    int64_t length : 48;
    int64_t lag : 48;    // at least 1, so that a cause is earlier than its effect
    uint32_t waker : 25; // RK_NO_THREAD unless the cause is RK_CAUSE_THREAD
    uint32_t type : 5;   // RkWakeType
    uint32_t cause : 2;  // RkWakeCause
} RkWakeup;

typedef struct {
    uint32_t waiter, waker;
} RkWakeupStacks;

static inline int64_t rk_wake_start(const RkWakeup *wake)
{
    return wake->time - wake->length;
}

static inline int64_t rk_wake_signal(const RkWakeup *wake)
{
    return wake->time - wake->lag;
}

static inline bool rk_wake_is_birth(const RkWakeup *wake)
{
    return wake->type == RK_WAKE_THREAD_START || wake->type == RK_WAKE_FORK || wake->type == RK_WAKE_EXEC;
}

// A hand-off is a wait that another thread ended, as against one whose signal had come before it began.
static inline bool rk_wake_is_handoff(const RkWakeup *wake)
{
    return wake->cause == RK_CAUSE_THREAD && wake->lag <= wake->length;
}

// A clock packet.
typedef struct {
    int64_t start, end;
    int64_t seen; // when its sample was taken; -1 if the span is known to have lain where it does
    uint64_t row; // in its recording
    uint32_t stack;
    uint8_t state; // RkThreadState
    bool is_measured;
} RkTimeSpan;

static inline bool rk_state_is_on_cpu(RkThreadState state)
{
    return state <= RK_STATE_TRAP || state == RK_STATE_LINUX_CPU || state == RK_STATE_KERNEL_CPU;
}

typedef struct {
    const RkRecording *recording;
    const RkThread *identity;
    int64_t start, end; // of what was recorded of it; the end is -1 if nothing was
    GArray *spans;      // of RkTimeSpan, in order and disjoint
    GArray *wakes;      // of RkWakeup, in order; their calls are disjoint
    GArray *stacks;     // of RkWakeupStacks, for each wake; or NULL
    uint32_t finisher;  // the thread of its process that ended the process
    bool has_exited;    // it called `exit` itself
    bool was_ended;     // by another thread's `exit`, or by a signal while it was in a call
    bool is_awaited;    // the run is not over until its process is; see rk_command_duration
    bool outlives_main; // the main thread has left by `pthread_exit`, so the process lasts as long as this one
} RkGraphThread;

typedef struct {
    RkGraphThread *threads; // each recording's are neighbours, in its own order
    size_t thread_count;
    GHashTable *first_threads; // by RkRecording
    uint32_t last;             // the thread that ended the run; RK_NO_THREAD if nothing was recorded
} RkWaitGraph;

// The seconds until the experiment's command ended, whatever it left in the background. They are the whole duration
// after `collect --wait`, or if the command was killed, when its children were most likely killed with it.
double rk_command_duration(const RkDataset *dataset, size_t experiment);

// What a graph has beside its spans and the wakes of MPI, which have no packets.
typedef enum { RK_GRAPH_WAKES = 1, RK_GRAPH_STACKS = 2 } RkGraphDetail;

// Borrows the dataset, which may be a slice. Fails on damaged data.
RkWaitGraph *rk_wait_graph_load(const RkDataset *dataset, size_t experiment, RkGraphDetail detail, GError **error);
void rk_wait_graph_free(RkWaitGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkWaitGraph, rk_wait_graph_free)

// From a recording's number for a thread, as in WAKER, to the graph's. RK_NO_THREAD if there is no such thread.
uint32_t rk_wait_graph_thread(const RkWaitGraph *graph, const RkRecording *recording, int64_t thread);

// For use while the graph is loaded.
void rk_graph_thread_add_wake(RkGraphThread *thread, RkWakeup wake, RkWakeupStacks stacks);

// The hand-off in whose call the span's sample was taken, or NULL.
const RkWakeup *rk_sampled_handoff(const RkGraphThread *thread, const RkTimeSpan *span);

// The first of its wakes that ends at that time, or NULL.
RkWakeup *rk_wake_ending_at(const RkGraphThread *thread, int64_t time);

// Whether the thread was still blocked when it was ended from outside: by a signal, or by another's `exit`.
bool rk_thread_died_waiting(const RkGraphThread *thread);

// Sorts pointers to spans by `seen`.
void rk_samples_sort(GPtrArray *samples);

// How many spans, from `*first` on, were sampled in that time or overlap it. `list` points to sorted samples, or else
// to spans that have no `seen`.
size_t rk_time_spans_within(const GPtrArray *list, int64_t start, int64_t end, size_t *first);
