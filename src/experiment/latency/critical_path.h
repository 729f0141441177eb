// The critical path: going back from the end, the thread whose progress everything later was waiting for.
//
//     main     ━━━━┓ · · · · · · · · · · · · · ·┏━━━━━     it goes back along a thread until it meets a hand-off,
//     worker 1     ┃────────●                   ┃          and there crosses to the waker, at the time of its signal
//     worker 2     ┗━━━━━━━━━━━━━━━━━━━━━━━━━━━━┛
#pragma once

#include "experiment/latency/wait_graph.h"

// A stretch of one thread's life that is to be explained, from its end back to its start.
typedef struct {
    const RkRecording *recording;
    int64_t thread; // as the recording numbers it
    int64_t start, end;
} RkPathTarget;

// When one thread was on the path. Both arrays are of int64_t, equally long and sorted. For the run, the Nth start and
// end are one segment; the segments of several targets may overlap.
typedef struct {
    const RkRecording *recording;
    const RkThread *identity;
    GArray *starts, *ends;
} RkPathThread;

// Where the path is not known. Times are sums in nanoseconds.
typedef struct {
    uint64_t unknown_waits; // on the path, whose cause could not be told
    int64_t unknown_time;
    int64_t unrecorded_time; // on the path, but with no clock packet, as in a pause
    int64_t first_unrecorded;
    int64_t unreached_time; // before the start of a thread whose creator is not known
    const RkThread *orphan; // such a thread, or NULL
} RkPathBreaks;

typedef struct {
    RkPathThread *threads; // numbered as in the graph
    size_t thread_count;
    int64_t length; // of all that was to be explained
    uint64_t handoffs;
    RkPathBreaks breaks;
    GHashTable *times; // by RkRecording: a GArray of int64_t, the PATHTIME of each of its clock packets
} RkCriticalPath;

// `targets` is of RkPathTarget, or NULL for the run. Those of other experiments are passed over. The path outlives the
// graph, but not the dataset.
RkCriticalPath *rk_critical_path_find(const RkWaitGraph *graph, const GArray *targets);
void rk_critical_path_free(RkCriticalPath *path);
