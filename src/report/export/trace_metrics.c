// The chosen metrics as counter tracks of each process.
#include "report/export/json_text.h"
#include "report/export/trace.h"
#include "report/render/figure.h"

#include <inttypes.h>
#include <math.h>

enum { NUMBER, HOST, PID, PERIOD };
enum { MILLISECOND = 1000000, SHORTEST_PERIOD_MS = 10, MOST_PERIODS = 1000 };

static int64_t choose_period_ms(const RkTraceExport *trace)
{
    double duration = rk_dataset_summary(trace->export->session->dataset).duration;
    double run_ms = trace->end > 0 ? (double)trace->end / MILLISECOND : duration * 1e3;
    int64_t period_ms = SHORTEST_PERIOD_MS;
    while (run_ms > (double)period_ms * MOST_PERIODS && period_ms < INT32_MAX)
        period_ms *= 10;
    return period_ms;
}

static char *track_name(const RkMetric *metric, int64_t period_ms)
{
    g_autofree char *name =
        g_strdup_printf("%s %s %" PRId64 " %s", metric->name, metric->adds_up ? "per" : "over",
                        period_ms < 1000 ? period_ms : period_ms / 1000, period_ms < 1000 ? "ms" : "s");
    return rk_json_string(name);
}

static bool is_followed(const RkValues *values, size_t row)
{
    for (size_t key = 0; key <= PERIOD && row + 1 < rk_values_row_count(values); key++)
        if (rk_values_key(values, row + 1, key) - (key == PERIOD) != rk_values_key(values, row, key))
            return false;
    return row + 1 < rk_values_row_count(values);
}

// A track keeps its value until the next, so it is set to 0 where the process has no packets.
static void print_track(RkTraceExport *trace, const RkValues *values, const GPtrArray *metrics, size_t index,
                        int64_t period_ms)
{
    const RkMetric *metric = metrics->pdata[index];
    g_autofree char *name = track_name(metric, period_ms);
    const char *unit = metric->unit == RK_UNIT_PERCENT ? "fraction" : rk_unit_name(metric->unit);
    for (size_t row = 0; row < rk_values_row_count(values); row++) {
        if (!rk_values_has_key(values, row, PERIOD))
            continue;
        RkTraceProcessKey key = {rk_values_key(values, row, NUMBER), rk_values_key(values, row, HOST),
                                 rk_values_key(values, row, PID)};
        double value = rk_values_get(values, row, index, RK_EXCLUSIVE);
        for (uint64_t step = 0; step < (is_followed(values, row) ? 1 : 2); step++) {
            rk_trace_begin_process_event(
                trace, 'C', rk_trace_process(trace, key),
                (int64_t)((rk_values_key(values, row, PERIOD) + step) * period_ms * MILLISECOND));
            fprintf(trace->out, ",\"cat\":\"metric\",\"name\":%s,\"args\":{\"%s\":%s}}", name, unit,
                    rk_figure_exact(step == 0 && isfinite(value) ? value : 0).digits);
        }
    }
}

bool rk_trace_metrics(RkTraceExport *trace, GError **error)
{
    const RkExport *export = trace->export;
    g_autoptr(GPtrArray) metrics = rk_export_metrics(export, error);
    if (!metrics)
        return false;
    int64_t period_ms = choose_period_ms(trace);
    g_autofree char *period = g_strdup_printf("TSTAMP / %" PRId64 "ms", period_ms);
    RkGrouping grouping = {RK_EVERY_PACKET_TYPE,
                           .keys = {trace->has_several_experiments ? "EXPID" : "0", "HOST", "PID", period}};
    g_autoptr(RkValues) values = rk_session_query_groups(export->session, metrics, &grouping, export->report, error);
    for (size_t i = 0; values && i < metrics->len; i++)
        print_track(trace, values, metrics, i, period_ms);
    return values != NULL;
}
