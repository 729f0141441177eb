// The tool that LLVM's runtime starts. Its states come from callbacks: `ompt_get_state` tells too few apart, and cannot
// be asked about a thread that is blocked.
//
// gcc's code on this runtime also passes through the wrappers, which know better and undo whatever is done here.
#include "collect/agent/openmp/runtimes.h"
#include "collect/agent/openmp/states.h"

#include <omp-tools.h>
#include <stdlib.h>
#include <string.h>

#define UNUSED __attribute__((unused))

// Tells the nest that a task has put aside from the 0 of one that has not begun.
#define SUSPENDED (UINT64_C(1) << 63)

const RkRuntimeCalls *rk_tooled_runtime;

static void suspend(ompt_data_t *task)
{
    if (task)
        task->value = rk_nest | SUSPENDED;
}

static void resume(const ompt_data_t *task)
{
    rk_set_nest(task && task->value ? task->value & ~SUSPENDED : RK_OMP_WORK);
}

static void on_thread_begin(ompt_thread_t kind, UNUSED ompt_data_t *thread)
{
    if (kind == ompt_thread_worker)
        rk_set_nest(RK_OMP_IDLE);
}

static void on_parallel_begin(ompt_data_t *task, UNUSED const ompt_frame_t *frame, ompt_data_t *region,
                              UNUSED unsigned size, UNUSED int flags, UNUSED const void *code)
{
    // A worker that is still idle here leads a team in a league that was wrapped.
    bool is_wrapped = rk_state() == RK_OMP_OVERHEAD || rk_state() == RK_OMP_IDLE;
    if (is_wrapped)
        return;
    suspend(task);
    rk_set_nest(RK_OMP_OVERHEAD);
    rk_agent_openmp_note(RK_FOUND_LLVM_CODE | RK_FOUND_LIBOMP);
    // A team that no stack stands for must still differ from a wrapped one.
    region->value = rk_agent_open_team().word ?: (RkOpenmpTeam){.depth = RK_TEAM_DEPTHS}.word;
}

static void on_parallel_end(ompt_data_t *region, ompt_data_t *task, UNUSED int flags, UNUSED const void *code)
{
    if (!region->value)
        return;
    rk_agent_close_team();
    resume(task);
}

// A worker hears of its task's end only when it is woken for the next.
static void on_implicit_task(ompt_scope_endpoint_t point, ompt_data_t *region, UNUSED ompt_data_t *task,
                             UNUSED unsigned size, unsigned index, int flags)
{
    if (point == ompt_scope_end) {
        if (flags & ompt_task_implicit)
            rk_set_nest(index ? RK_OMP_IDLE : RK_OMP_OVERHEAD);
    } else if (region && region->value) {
        if (index)
            rk_agent_join_team((RkOpenmpTeam){.word = region->value});
        rk_region_runtime = rk_tooled_runtime;
        rk_set_nest(RK_OMP_WORK);
    }
}

static void on_task_schedule(ompt_data_t *prior, UNUSED ompt_task_status_t status, ompt_data_t *next)
{
    // Without a next task, this only says that a detached one has been fulfilled.
    if (!next)
        return;
    suspend(prior);
    resume(next);
}

static void enter_or_leave(ompt_scope_endpoint_t point, RkOpenmpState state)
{
    if (point == ompt_scope_begin)
        rk_enter_state(state);
    else if (point == ompt_scope_end)
        rk_leave_state();
}

static RkOpenmpState waiting_state(ompt_sync_region_t kind)
{
    if (kind == ompt_sync_region_taskwait || kind == ompt_sync_region_taskgroup)
        return RK_OMP_TASK_WAIT;
    bool is_explicit = kind == ompt_sync_region_barrier_explicit || rk_state() == RK_OMP_EXPLICIT_BARRIER;
    return is_explicit ? RK_OMP_EXPLICIT_BARRIER : RK_OMP_IMPLICIT_BARRIER;
}

static void on_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t point, UNUSED ompt_data_t *region,
                    UNUSED ompt_data_t *task, UNUSED const void *code)
{
    enter_or_leave(point, waiting_state(kind));
}

static void on_reduction(UNUSED ompt_sync_region_t kind, ompt_scope_endpoint_t point, UNUSED ompt_data_t *region,
                         UNUSED ompt_data_t *task, UNUSED const void *code)
{
    enter_or_leave(point, RK_OMP_REDUCTION);
}

static void on_masked(ompt_scope_endpoint_t point, UNUSED ompt_data_t *region, UNUSED ompt_data_t *task,
                      UNUSED const void *code)
{
    enter_or_leave(point, RK_OMP_MASTER);
}

static void on_work(ompt_work_t kind, ompt_scope_endpoint_t point, UNUSED ompt_data_t *region, UNUSED ompt_data_t *task,
                    UNUSED uint64_t count, UNUSED const void *code)
{
    if (kind == ompt_work_single_executor)
        enter_or_leave(point, RK_OMP_SINGLE);
}

// Locks are left to the wrappers, because a failed omp_test_lock is reported as a wait that never ends.
static void on_acquire(ompt_mutex_t kind, UNUSED unsigned hint, UNUSED unsigned implementation,
                       UNUSED ompt_wait_id_t lock, UNUSED const void *code)
{
    if (kind == ompt_mutex_critical) {
        rk_enter_state(RK_OMP_CRITICAL_WAIT);
    } else if (kind == ompt_mutex_ordered) {
        rk_enter_state(RK_OMP_ORDERED_WAIT);
    } else if (kind == ompt_mutex_atomic) {
        rk_agent_openmp_note(RK_FOUND_ATOMIC_CALL);
        rk_enter_state(RK_OMP_ATOMIC_WAIT);
    }
}

static void on_acquired(ompt_mutex_t kind, UNUSED ompt_wait_id_t lock, UNUSED const void *code)
{
    if (kind == ompt_mutex_ordered)
        rk_change_state(RK_OMP_ORDERED);
    else if (kind == ompt_mutex_critical || kind == ompt_mutex_atomic)
        rk_leave_state();
}

static void on_released(ompt_mutex_t kind, UNUSED ompt_wait_id_t lock, UNUSED const void *code)
{
    if (kind == ompt_mutex_ordered)
        rk_leave_state();
}

// OpenMP 5.1 renamed this event, and a header may have only one of the names.
enum { MASKED_OR_MASTER = 21 };

// The assignment checks the callback's type.
#define SET(event, type, function) set(ompt_callback_##event, (ompt_callback_t)(ompt_callback_##type##_t){function})

static int initialize(ompt_function_lookup_t look_up, UNUSED int device, UNUSED ompt_data_t *tool)
{
    ompt_set_callback_t set = (ompt_set_callback_t)look_up("ompt_set_callback");
    rk_tooled_runtime = rk_find_runtime(RK_CALL_omp_set_lock, (const void *)look_up);
    SET(thread_begin, thread_begin, on_thread_begin);
    SET(parallel_begin, parallel_begin, on_parallel_begin);
    SET(parallel_end, parallel_end, on_parallel_end);
    SET(implicit_task, implicit_task, on_implicit_task);
    SET(task_schedule, task_schedule, on_task_schedule);
    SET(sync_region_wait, sync_region, on_wait);
    SET(reduction, sync_region, on_reduction);
    set((ompt_callbacks_t)MASKED_OR_MASTER, (ompt_callback_t)on_masked);
    SET(work, work, on_work);
    SET(mutex_acquire, mutex_acquire, on_acquire);
    SET(mutex_acquired, mutex, on_acquired);
    SET(mutex_released, mutex, on_released);
    return true;
}

static void finalize(UNUSED ompt_data_t *tool)
{
}

// The runtime takes one tool, and the program's own comes first. ThreadSanitizer has one that the runtime looks for.
RK_EXPORT ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime_version)
{
    static ompt_start_tool_result_t tool = {initialize, finalize, {0}};
    __typeof__(&ompt_start_tool) next = rk_look_up(RTLD_NEXT, "ompt_start_tool");
    ompt_start_tool_result_t *other = next ? next(version, runtime_version) : NULL;
    if (!other && !*(getenv("OMP_TOOL_LIBRARIES") ?: "") && !rk_look_up(RTLD_DEFAULT, "__tsan_init"))
        return &tool;
    rk_agent_openmp_note(RK_FOUND_OTHER_TOOL);
    return other;
}
