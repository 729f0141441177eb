// Ticks of the clock, and overflows of counters.
#include "experiment/format/events.h"
#include "experiment/import/gprofng/experiment.h"

static bool take_ticks(void *context, const RkGpEvent *events, size_t count, GError **error)
{
    RkGpProcess *process = context;
    RkGpExperiment *experiment = process->experiment;
    for (const RkGpEvent *event = events; event < events + count; event++) {
        int64_t state = rk_gp_field(event, RK_GP_MSTATE), ticks = rk_gp_field(event, RK_GP_NTICK);
        if (state != RK_STATE_LINUX_CPU || ticks < 0 || ticks > INT32_MAX) {
            experiment->unusable_events++;
            continue;
        }
        int64_t cells[] = {[RK_GP_COMMON] = state, ticks, ticks * process->log->tick};
        rk_gp_read_common(process, event, cells);
        process->sampled_time += ticks * process->log->tick;
        experiment->packets[RK_GP_CLOCK]++;
        if (!rk_packet_sink_add(experiment->sinks[RK_GP_CLOCK], cells, error))
            return false;
    }
    return true;
}

bool rk_gp_import_clock(RkGpProcess *process, GError **error)
{
    static const char *const columns[] = {RK_GP_COMMON_NAMES, "MSTATE", "NTICK", "NTICK_USEC"};
    rk_dataset_add_feature(process->experiment->dataset, "MSTATE.LINUX_CPU");
    return rk_gp_replay(process, RK_GP_CLOCK, columns, G_N_ELEMENTS(columns), take_ticks, process, error);
}

typedef struct {
    RkGpProcess *process;
    uint32_t tags[RK_GP_COUNTER_LIMIT]; // the dataset's
} Counters;

// Counters that perf knows get perf's names, so that `ipc` and comparisons work.
static uint32_t add_counter(RkDataset *dataset, const char *name)
{
    const RkGenericEvent *generic = rk_generic_event_named(g_str_equal(name, "insts") ? "instructions" : name);
    if (generic)
        return rk_dataset_add_counter(dataset,
                                      &(RkCounter){generic->metric, generic->title,
                                                   generic->is_time ? RK_VALUE_NANOSECONDS : RK_VALUE_NUMBER, NULL});
    g_autofree char *metric = rk_spell_name(name, "event_");
    return rk_dataset_add_counter(dataset, &(RkCounter){metric, metric, RK_VALUE_NUMBER, NULL});
}

static bool take_overflows(void *context, const RkGpEvent *events, size_t count, GError **error)
{
    const Counters *counters = context;
    RkGpProcess *process = counters->process;
    RkGpExperiment *experiment = process->experiment;
    for (const RkGpEvent *event = events; event < events + count; event++) {
        uint64_t tag = rk_gp_field(event, RK_GP_HWCTAG);
        int64_t weight = rk_gp_field(event, RK_GP_HWCINT); // its highest bit flags an error
        if (tag >= RK_GP_COUNTER_LIMIT || !process->log->counters[tag] || weight < 0) {
            experiment->unusable_events++;
            continue;
        }
        int64_t cells[] = {
            [RK_GP_COMMON] = counters->tags[tag], weight, process->log->megahertz, rk_gp_field(event, RK_GP_VADDR)};
        rk_gp_read_common(process, event, cells);
        experiment->packets[RK_GP_COUNTERS]++;
        if (!rk_packet_sink_add(experiment->sinks[RK_GP_COUNTERS], cells, error))
            return false;
    }
    return true;
}

bool rk_gp_import_counters(RkGpProcess *process, GError **error)
{
    static const char *const columns[] = {RK_GP_COMMON_NAMES, "HWCTAG", "HWCINT", "FREQ_MHZ", "VADDR"};
    const RkGpLayout *layouts = process->log->layouts[RK_GP_COUNTERS];
    bool has_addresses = layouts[0].places[RK_GP_VADDR].mask || layouts[1].places[RK_GP_VADDR].mask;
    Counters counters = {.process = process};
    for (size_t tag = 0; tag < RK_GP_COUNTER_LIMIT; tag++)
        if (process->log->counters[tag])
            counters.tags[tag] = add_counter(process->experiment->dataset, process->log->counters[tag]);
    return rk_gp_replay(process, RK_GP_COUNTERS, columns, G_N_ELEMENTS(columns) - !has_addresses, take_overflows,
                        &counters, error);
}
