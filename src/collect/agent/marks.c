// The calls of libreckon. Each becomes a record in the thread's ring, and `collect` keeps track of them.
#include "collect/agent/base/connection.h"
#include "collect/agent/own_snapshots.h"
#include "collect/agent/threads/thread_pool.h"
#include "collect/agent/threads/traced_call.h"
#include "collect/shared/mark_records.h"
#include "collect/shared/marks_hook.h"

// Unlike `rk_process`, these reach a forked child.
static bool is_paused;
static RK_THREAD_LOCAL bool has_marks;
static RK_THREAD_LOCAL uint64_t fork_number;

// getrusage is called once this much time has passed, which keeps its cost under 1%.
#define READING_INTERVAL (200 * RK_MICROSECOND)
static RK_THREAD_LOCAL int64_t reading_time, preemptions;

static bool is_recording(void)
{
    return rk_recorder_lives() && rk_process->image;
}

// Not within a character of UTF-8.
static size_t name_size(const char *name)
{
    size_t size = 0;
    while (name && size < RK_LONGEST_NAME && name[size])
        size++;
    while (size > RK_LONGEST_NAME - 4 && (name[size] & 0xc0) == 0x80)
        size--;
    return size;
}

static uint64_t send(RkMark mark, uint64_t number, const char *name)
{
    RkMarkRecord record = {.header.kind = RK_RECORD_MARK, .mark = mark, .number = number};
    has_marks = true;
    if (!rk_process->has_marks)
        rk_process->has_marks = true;
    rk_trace(&record.header, sizeof record, name, name_size(name),
             mark == RK_MARK_SUBMIT || mark == RK_MARK_REGION_BEGIN ? RK_WITH_STACK : RK_WITHOUT_STACK);
    return number;
}

// Time for which a thread was preempted goes to its next sample, which may be many short regions later. So the edge of
// a region stands in for that sample.
static void report_preemption(void)
{
    int64_t now = rk_trace_now();
    if (now - reading_time < READING_INTERVAL || !rk_shared->period || !rk_current_thread() || rk_in_vfork_child())
        return;
    RkUsage usage = {.wait = -1};
    rk_read_counters(&usage);
    reading_time = now;
    if (usage.preemptions == preemptions)
        return;
    rk_read_usage(&usage, false);
    preemptions = usage.preemptions;
    RkMarkRecord record = {.header.kind = RK_RECORD_MARK, .mark = RK_MARK_PREEMPTED};
    rk_trace(&record.header, sizeof record, &usage, sizeof usage, RK_WITH_STACK);
}

static uint64_t set_paused(bool paused)
{
    is_paused = paused;
    if (atomic_exchange(&rk_process->is_paused, paused) != paused)
        send(paused ? RK_MARK_PAUSE : RK_MARK_RESUME, 0, NULL);
    return 0;
}

uint64_t rk_agent_hook(RkLibraryCall call, const char *name, uint64_t ticket)
{
    if (!is_recording())
        return 0;
    switch (call) {
    case RK_HOOK_PAUSE:
    case RK_HOOK_RESUME:
        return set_paused(call == RK_HOOK_PAUSE);
    case RK_HOOK_SNAPSHOT:
        rk_process->has_marks = true;
        rk_take_named_snapshot(name, name_size(name));
        return 0;
    case RK_HOOK_REGION_BEGIN:
        report_preemption();
        return send(RK_MARK_REGION_BEGIN, 0, name);
    case RK_HOOK_REGION_END:
        report_preemption();
        return send(RK_MARK_REGION_END, 0, NULL);
    case RK_HOOK_SUBMIT:
        return send(RK_MARK_SUBMIT, ++rk_shared->last_ticket, NULL);
    case RK_HOOK_ASYNC_BEGIN:
        return send(RK_MARK_ASYNC_BEGIN, ticket, NULL);
    case RK_HOOK_ASYNC_END:
        return send(RK_MARK_ASYNC_END, 0, NULL);
    }
    return 0;
}

static void before_fork(void)
{
    fork_number =
        has_marks && is_recording() && rk_shared->follow ? send(RK_MARK_FORKING, ++rk_shared->last_fork, NULL) : 0;
}
RK_AT_FORK(before_fork);

static void inherit_marks(bool is_forked)
{
    if (!is_forked || !is_recording())
        return;
    if (fork_number)
        send(RK_MARK_FORKED, fork_number, NULL);
    set_paused(is_paused);
}
RK_AT_START(inherit_marks);
