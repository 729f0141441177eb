#include "collect/gaps.h"

#include "collect/watch/watch.h"

bool rk_gaps_add(RkWriter *writer, uint32_t process, unsigned traces, RkGapExtent extent, const char *reason)
{
    static const unsigned makers[RK_PACKET_TYPES] = {
        [RK_PACKET_HEAP] = RK_TRACE_HEAP,         [RK_PACKET_IO] = RK_TRACE_IO,
        [RK_PACKET_SYNC] = RK_TRACE_SYNC,         [RK_PACKET_HOLDER] = RK_TRACE_SYNC,
        [RK_PACKET_DEADLOCK] = RK_TRACE_DEADLOCK, [RK_PACKET_MPI] = RK_TRACE_MPI,
        [RK_PACKET_RACE] = RK_TRACE_RACE,
    };
    bool is_new = false;
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        if (makers[type] & traces)
            is_new |= rk_writer_add_gap(writer, process, type, extent, reason);
    return is_new;
}

// Filters choose threads, so a process with a gap gets one even if it has no packet.
static uint32_t enrol(RkProcess *process)
{
    if (process->tasks->len > 0)
        rk_task_id(process->tasks->pdata[0]);
    return rk_process_id(process);
}

void rk_gaps_note_process(RkProcess *process)
{
    const RkOptions *options = process->watch->options;
    RkWriter *writer = process->watch->writer;
    if (!rk_process_is_recorded(process))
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
