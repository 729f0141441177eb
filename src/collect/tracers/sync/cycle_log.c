// Writes cycles as `deadlock` packets.
#include "collect/tracers/sync/sync_tracer.h"

void rk_cycle_log_start(RkCycleLog *log, const RkTracerContext *context)
{
    static const char *const names[] = {"STACKID", "SOBJ",   "SNAME",      "STYPE",      "DEADLOCKID",  "DLACTUAL",
                                        "DLSTEP",  "DLHELD", "DLHELDNAME", "DLHELDTYPE", "DLHELDSTACK", NULL};
    *log = (RkCycleLog){.context = context};
    rk_declare_packets(context, RK_PACKET_DEADLOCK, names);
}

void rk_cycle_log_write(RkCycleLog *log, const RkCycleStep *steps, size_t count, bool is_actual)
{
    size_t first = 0;
    for (size_t i = 1; i < count; i++)
        first = steps[i].thread < steps[first].thread ? i : first;
    log->count++;
    for (size_t i = 0; i < count; i++) {
        const RkCycleStep *step = &steps[(first + i) % count];
        const RkSyncObject *wanted = &step->wanted, *held = &step->held;
        int64_t values[] = {step->stack,     (int64_t)wanted->address, wanted->name,           wanted->type, log->count,
                            is_actual,       (int64_t)i + 1,           (int64_t)held->address, held->name,   held->type,
                            step->held_stack};
        rk_tagger_add_packet(log->context->tagger, RK_PACKET_DEADLOCK, step->time, step->thread, values);
    }
}
