// The ranks or the threads among which a program's work is shared. Either is the `owner` of its packets.
#pragma once

#include "metrics/query/query.h"

typedef enum { RK_OVER_RANKS, RK_OVER_THREADS } RkImbalanceOver;

// A rank has the process, ids and name of its first thread.
typedef struct {
    uint64_t id;  // from `rk_owner_id`
    int64_t rank; // -1 outside a job
    RkText host;
    int64_t pid, tid;
    RkText name;
} RkRankOrThread;

// From EXPID and THRID; a rank's `thread` is 0. No owner's is 0.
static inline uint64_t rk_owner_id(int64_t process, int64_t thread)
{
    return (uint64_t)process << 32 | thread;
}

static inline int64_t rk_owner_process(uint64_t id)
{
    return (int64_t)(id >> 32);
}

bool rk_dataset_has_ranks(const RkDataset *dataset);

// Of RkRankOrThread, by id, for the caller to free. They count whether or not they have packets. Only what `filter`
// says of threads, processes, ranks and hosts can rule one out; it may be NULL.
GArray *rk_ranks_or_threads_list(const RkDataset *dataset, const RkFilter *filter, RkImbalanceOver kind,
                                 GError **error);

// NULL if it is not in the list.
const RkRankOrThread *rk_ranks_or_threads_find(const GArray *owners, uint64_t id);
