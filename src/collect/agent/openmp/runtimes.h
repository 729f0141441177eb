// The functions that are wrapped, and the runtime to which each call would have gone. A process may hold several, as
// when Python's extensions each bring their own copy, and a call that went to the wrong one would break the program.
#pragma once

#include "collect/agent/base/agent.h"

// These take a region's body and its data, and then up to six integers.
#define RK_OPENING_CALLS(X)                          \
    X(GOMP_parallel)                                 \
    X(GOMP_parallel_sections)                        \
    X(GOMP_parallel_loop_static)                     \
    X(GOMP_parallel_loop_dynamic)                    \
    X(GOMP_parallel_loop_guided)                     \
    X(GOMP_parallel_loop_runtime)                    \
    X(GOMP_parallel_loop_nonmonotonic_dynamic)       \
    X(GOMP_parallel_loop_nonmonotonic_guided)        \
    X(GOMP_parallel_loop_nonmonotonic_runtime)       \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime) \
    X(GOMP_parallel_reductions)                      \
    X(GOMP_teams_reg)

// These take a task's body, and then up to ten integers.
#define RK_TASK_CALLS(X) X(GOMP_task) X(GOMP_taskloop) X(GOMP_taskloop_ull)

// These take up to seven integers, and the thread is in one state until they return.
#define RK_WAITING_CALLS(X)                                       \
    X(GOMP_barrier, EXPLICIT_BARRIER)                             \
    X(GOMP_barrier_cancel, EXPLICIT_BARRIER)                      \
    X(GOMP_loop_end, IMPLICIT_BARRIER)                            \
    X(GOMP_loop_end_cancel, IMPLICIT_BARRIER)                     \
    X(GOMP_sections_end, IMPLICIT_BARRIER)                        \
    X(GOMP_sections_end_cancel, IMPLICIT_BARRIER)                 \
    X(GOMP_single_copy_start, IMPLICIT_BARRIER)                   \
    X(GOMP_single_copy_end, IMPLICIT_BARRIER)                     \
    X(GOMP_workshare_task_reduction_unregister, IMPLICIT_BARRIER) \
    X(GOMP_single_start, OVERHEAD)                                \
    X(GOMP_critical_start, CRITICAL_WAIT)                         \
    X(GOMP_critical_name_start, CRITICAL_WAIT)                    \
    X(GOMP_atomic_start, ATOMIC_WAIT)                             \
    X(GOMP_taskwait, TASK_WAIT)                                   \
    X(GOMP_taskwait_depend, TASK_WAIT)                            \
    X(GOMP_taskgroup_end, TASK_WAIT)                              \
    X(GOMP_loop_ordered_static_next, ORDERED_WAIT)                \
    X(GOMP_loop_ordered_dynamic_next, ORDERED_WAIT)               \
    X(GOMP_loop_ordered_guided_next, ORDERED_WAIT)                \
    X(GOMP_loop_ordered_runtime_next, ORDERED_WAIT)               \
    X(GOMP_loop_ull_ordered_static_next, ORDERED_WAIT)            \
    X(GOMP_loop_ull_ordered_dynamic_next, ORDERED_WAIT)           \
    X(GOMP_loop_ull_ordered_guided_next, ORDERED_WAIT)            \
    X(GOMP_loop_ull_ordered_runtime_next, ORDERED_WAIT)           \
    X(__kmpc_doacross_wait, ORDERED_WAIT)                         \
    X(__kmpc_omp_wait_deps, TASK_WAIT)                            \
    X(__kmpc_omp_taskwait_deps_51, TASK_WAIT)                     \
    X(omp_set_lock, LOCK_WAIT)                                    \
    X(omp_set_lock_, LOCK_WAIT)                                   \
    X(omp_set_nest_lock, LOCK_WAIT)                               \
    X(omp_set_nest_lock_, LOCK_WAIT)

// These take an integer for each loop of a nest.
#define RK_DOACROSS_CALLS(X) X(GOMP_doacross_wait) X(GOMP_doacross_ull_wait)

#define RK_WRAPPED_CALLS(X) \
    RK_OPENING_CALLS(X)     \
    RK_TASK_CALLS(X)        \
    RK_WAITING_CALLS(X)     \
    RK_DOACROSS_CALLS(X)    \
    X(GOMP_ordered_start) X(GOMP_ordered_end) X(GOMP_parallel_end)

#define RK_CALL_NUMBER(name, ...) RK_CALL_##name,
typedef enum { RK_WRAPPED_CALLS(RK_CALL_NUMBER) RK_CALLS } RkCall;

typedef struct {
    void *functions[RK_CALLS]; // NULL for those that it lacks
    bool is_llvms;
} RkRuntimeCalls;

// The runtime of the region that the thread is in, or NULL.
extern RK_THREAD_LOCAL const RkRuntimeCalls *rk_region_runtime __attribute__((visibility("hidden")));

// The runtime that tells the tool of its waits, or NULL.
extern const RkRuntimeCalls *rk_tooled_runtime __attribute__((visibility("hidden")));

// One that has `call`, for the code at `caller`. The first time for a library takes the loader's lock.
const RkRuntimeCalls *rk_find_runtime(RkCall call, const void *caller);

// As dlsym, but it finds no wrapper, and leaves no message for the program's dlerror.
void *rk_look_up(void *handle, const char *name);
