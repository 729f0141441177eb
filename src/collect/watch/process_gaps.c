// What could not be recorded of a process, for want of an agent or of access.
#include "collect/watch/watch.h"

// Filters choose threads, so a process with a gap gets one even if it has no packet.
static uint32_t enrol(RkProcess *process)
{
    if (process->tasks->len > 0)
        rk_task_id(process->tasks->pdata[0]);
    return rk_process_id(process);
}

void rk_process_note_gaps(RkProcess *process)
{
    const RkOptions *options = process->watch->options;
    RkWriter *writer = process->watch->writer;
    if (!rk_process_is_recorded(process) || process->outcome == RK_AGENT_ONLY_LISTED)
        return;
    if (process->is_unreadable && options->period)
        rk_writer_add_gap(writer, enrol(process), RK_PACKET_CLOCK, RK_GAP_BLOCKS, "no ptrace access");
    if (process->outcome == RK_AGENT_LOADS && (process->image || !process->was_missed))
        return;
    const char *reason = rk_agent_outcome_reason(process->outcome);
    // Races are sought only in programs that ThreadSanitizer is linked to, and those can take the agent.
    unsigned traces = options->trace.kinds & ~RK_TRACE_RACE;
    if (traces)
        rk_gaps_add(writer, enrol(process), traces, process->image ? RK_GAP_SOME : RK_GAP_ALL, reason);
    if (options->period && !process->is_sampled)
        rk_writer_add_gap(writer, enrol(process), RK_PACKET_CLOCK, RK_GAP_CPU_STACKS, reason);
}
