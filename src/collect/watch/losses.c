#include "collect/watch/losses.h"

#include "collect/base/procfs.h"
#include "collect/base/yama.h"
#include "collect/shared/syscall.h"

#include <inttypes.h>

// The header always has the counts; a warning is for what could change a conclusion.
enum { NOTABLE_PERCENT = 1, NOTABLE_COUNT = 3 };
#define NOTABLE_TIME (50 * RK_MILLISECOND)

void rk_losses_clear(RkLosses *losses)
{
    for (size_t i = 0; i < RK_AGENT_OUTCOMES; i++) {
        g_free(losses->without_agent[i].first_name);
        g_free(losses->sampled_outside[i].first_name);
    }
    g_free(losses->unreadable.first_name);
}

void rk_losses_add_program(RkProgramCount *programs, const char *name)
{
    if (programs->count++ == 0)
        programs->first_name = g_strdup(name);
}

void rk_losses_add_stack(RkLosses *losses, const RkWalkFrame *frames, size_t depth)
{
    losses->stacks++;
    losses->failed_stacks += depth > 0 && frames[0] == RK_FRAME_UNWIND_FAILED;
    losses->deep_stacks += depth == RK_WALK_MAX_FRAMES && frames[RK_WALK_MAX_FRAMES / 2 - 1] == RK_FRAME_TRUNCATED;
    bool is_torn = false;
    for (size_t i = 0; i < depth; i++)
        is_torn |= frames[i] == RK_FRAME_TORN;
    losses->torn_stacks += is_torn;
}

typedef struct {
    RkWriter *writer;
    GPtrArray *sentences;
} Report;

static void warn(const Report *report, const char *key, const char *format, ...) G_GNUC_PRINTF(3, 4);
static void warn(const Report *report, const char *key, const char *format, ...)
{
    g_autofree char *sentence = RK_FORMATTED(format);
    rk_writer_set_warning(report->writer, key, sentence);
    if (report->sentences)
        g_ptr_array_add(report->sentences, g_steal_pointer(&sentence));
}

static char *name_programs(const RkProgramCount *programs)
{
    if (programs->count == 1)
        return g_strdup(programs->first_name);
    return g_strdup_printf("%s and %" PRIu64 " more", programs->first_name, programs->count - 1);
}

const char *rk_agent_outcome_reason(RkAgentOutcome outcome)
{
    static const char *const reasons[RK_AGENT_OUTCOMES] = {
        [RK_AGENT_LOADS] = "the agent did not start",
        [RK_AGENT_STATIC] = "statically linked",
        [RK_AGENT_SETUID] = "setuid or setgid",
        [RK_AGENT_OTHER_MACHINE] = "not 64-bit code for this machine",
        [RK_AGENT_OTHER_LIBC] = "not linked with glibc",
        [RK_AGENT_OUT_OF_REACH] = "started as another user, in another namespace or past the C library",
        [RK_AGENT_SANDBOXED] = "from when it set up a seccomp filter that forbids the agent's work",
        [RK_AGENT_CANNOT_LOAD] = "the agent cannot be loaded there, or ulimit -v leaves no room for it",
        [RK_AGENT_ONLY_LISTED] = "its libraries were only listed",
        [RK_AGENT_GO] = "written in Go",
        [RK_AGENT_ATTACHED] = "attached to with -P",
        [RK_AGENT_NOT_PASSED_ON] = "started by a program that has no agent",
    };
    return reasons[outcome];
}

static void report_sampled(const RkLosses *losses, const Report *report, int outcome, const char *reason)
{
    g_autofree char *key = g_strdup_printf("outside_%d", outcome);
    g_autofree char *names = name_programs(&losses->sampled_outside[outcome]);
    g_autofree char *text = g_strdup_printf("%s (%s)", names, reason);
    rk_writer_set_fact(report->writer, key, "Sampled from outside", text);
    if (losses->traces)
        warn(report, key, "%s could only be sampled from outside (%s): no call there is traced", names, reason);
}

static char *why_unreadable(void)
{
    if (!rk_proc_has(RK_PROC_SYSCALL))
        return g_strdup("it has no /proc/PID/syscall, as under gVisor");
    if (rk_yama_level() == RK_YAMA_ANCESTORS)
        return g_strdup("no ptrace access; kernel.yama.ptrace_scope is 1, at which -P needs root, and a daemon without "
                        "the agent needs --wait");
    return rk_yama_level() ? g_strdup_printf("no ptrace access; kernel.yama.ptrace_scope is %d", rk_yama_level())
                           : g_strdup("no ptrace access");
}

static void report_programs(const RkLosses *losses, const Report *report)
{
    for (int outcome = 0; outcome < RK_AGENT_OUTCOMES; outcome++) {
        if (outcome == RK_AGENT_ONLY_LISTED)
            continue;
        if (losses->sampled_outside[outcome].count)
            report_sampled(losses, report, outcome, rk_agent_outcome_reason(outcome));
        if (losses->without_agent[outcome].count == 0)
            continue;
        g_autofree char *key = g_strdup_printf("no-agent-%d", outcome);
        g_autofree char *names = name_programs(&losses->without_agent[outcome]);
        if (outcome == RK_AGENT_NOT_FOLLOWING)
            warn(report, key, "the recording ends where the program ran %s by exec; -F on follows it", names);
        else
            warn(
                report, key,
                "%s could only be watched from outside (%s): CPU time there is under <No-stack>, and no call is traced",
                names, rk_agent_outcome_reason(outcome));
    }
    if (losses->unreadable.count) {
        g_autofree char *names = name_programs(&losses->unreadable), *cause = why_unreadable();
        warn(report, "unreadable",
             "the kernel would not say where %s was blocked (%s): outside the calls that the agent timed, that time is "
             "under <No-stack>, and counts as sleep even on a lock",
             names, cause);
    }
}

static bool is_notable(uint64_t part, uint64_t whole, uint64_t least)
{
    return part >= least && part >= whole / 100 * NOTABLE_PERCENT;
}

static double seconds(int64_t nanoseconds)
{
    return (double)nanoseconds / RK_SECOND;
}

static void report_stacks(const RkLosses *losses, const Report *report)
{
    g_autofree char *counts =
        g_strdup_printf("%" PRIu64 " walked, %" PRIu64 " incomplete, %" PRIu64 " too deep, %" PRIu64 " caught moving",
                        losses->stacks, losses->failed_stacks, losses->deep_stacks, losses->moved_stacks);
    rk_writer_set_fact(report->writer, "stack_walks", "Stack walks", counts);
    if (is_notable(losses->failed_stacks + losses->moved_stacks, losses->stacks, NOTABLE_COUNT))
        warn(report, "incomplete-stacks",
             "%" PRIu64 " of %" PRIu64 " stacks could not be walked to their start: they are under "
             "<Stack-unwind-failed>, and their callers' inclusive values are too low",
             losses->failed_stacks + losses->moved_stacks, losses->stacks);
    if (losses->torn_stacks) {
        g_autofree char *torn = g_strdup_printf("%" PRIu64, losses->torn_stacks);
        rk_writer_set_fact(report->writer, "torn_stacks", "Stacks with torn frames", torn);
    }
    if (is_notable(losses->torn_stacks, losses->stacks, NOTABLE_COUNT))
        warn(report, "torn-stacks",
             "in %" PRIu64 " of %" PRIu64 " stacks the interpreter's frames changed before they could be read: "
             "<Torn-frames> stands for them, and the values of the program's own functions are too low",
             losses->torn_stacks, losses->stacks);
    if (losses->deep_stacks)
        warn(report, "deep-stacks",
             "%" PRIu64 " of %" PRIu64 " stacks were deeper than %d frames: <Truncated-stack> stands for their middle",
             losses->deep_stacks, losses->stacks, RK_WALK_MAX_FRAMES);
}

void rk_losses_report(const RkLosses *losses, RkWriter *writer, GPtrArray *sentences)
{
    Report report = {writer, sentences};
    rk_writer_set_lost(writer, losses->lost_samples);
    report_programs(losses, &report);
    report_stacks(losses, &report);
    if (losses->total_time && !rk_proc_has(RK_PROC_SCHEDSTAT))
        warn(&report, "no-schedstat",
             "the kernel has no /proc/PID/schedstat, as under gVisor: waits for a CPU count as other states, and CPU "
             "time comes in steps of 10 ms");
    if (losses->stranger_threads)
        warn(&report, "stranger-threads",
             "%" PRIu64 " threads were not made by pthread_create: their CPU time is under <No-stack>",
             losses->stranger_threads);
    if (is_notable(losses->unsampled_cpu, losses->total_cpu, NOTABLE_TIME))
        warn(&report, "unsampled", "%.3f s of CPU time has no sample, and is under <Unsampled>",
             seconds(losses->unsampled_cpu));
    if (is_notable(losses->in_step_cpu, losses->total_cpu, NOTABLE_TIME))
        warn(&report, "in-step",
             "%.3f s of CPU time is under <Unsampled>: its threads wake in step with the kernel's tick, so samples at "
             "the tick cannot divide it among functions; perf events, where allowed, divide user time",
             seconds(losses->in_step_cpu));
    if (is_notable(losses->unseen_kernel_time, losses->total_cpu, NOTABLE_TIME))
        warn(
            &report, "unseen-kernel",
            "%.2f s of system time is under <Kernel>, without its callers; perf events may sample the kernel for root, "
            "or with sysctl kernel.perf_event_paranoid=1",
            seconds(losses->unseen_kernel_time));
    if (losses->merged_time) {
        g_autofree char *text = g_strdup_printf("%.3f s among waits under %" PRId64 " ms", seconds(losses->merged_time),
                                                (int64_t)(losses->merging_grain / RK_MILLISECOND));
        rk_writer_set_fact(writer, "merged_time", "Merged to save room", text);
    }
    if (losses->borrowed_time) {
        g_autofree char *text = g_strdup_printf("%.6f s", seconds(losses->borrowed_time));
        rk_writer_set_fact(writer, "borrowed_time", "Placed by similar threads", text);
    }
    if (is_notable(losses->borrowed_time, losses->total_time, NOTABLE_TIME))
        warn(&report, "short-threads",
             "%.3f s was spent by threads too short to be sampled: it is on stacks sampled in others that started the "
             "same way",
             seconds(losses->borrowed_time));
}
