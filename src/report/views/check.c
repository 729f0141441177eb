// The view of `-check`: measures the terms of a condition, and shows its verdict with both sides.
#include "metrics/query/check.h"
#include "experiment/catalog/locator.h"
#include "metrics/coverage.h"
#include "metrics/stacks/function_lookup.h"
#include "report/base/error.h"
#include "report/compare/measures.h"
#include "report/render/figure.h"
#include "report/table/columns.h"
#include "report/views/views.h"

#define NO_PACKETS UINT32_MAX

// The row of each term that names a function has the term's number for its identity.
typedef struct {
    RkTerm *terms;
    size_t count;
    uint32_t *functions; // by term; or NO_PACKETS
} Terms;

static bool refuse_partial_runs(const RkSession *session, GError **error)
{
    size_t count = 0;
    const RkExperiment *experiments = rk_dataset_experiments(session->dataset, &count);
    for (size_t i = 0; !session->settings.accepts_partial && i < count; i++) {
        g_autoptr(RkDataset) run = rk_dataset_slice(session->dataset, i);
        if (rk_dataset_summary(run).partial)
            return rk_refuse(error,
                             "%s crashed, lost data or is not over (`analyze -header` tells), so a check of it proves "
                             "nothing; -partial accepts it",
                             experiments[i].path);
    }
    return true;
}

// Where clock packets only lack stacks, totals are still right, but for the part of blocked time that was on a lock.
static unsigned harmful_gaps(const RkTerm *term)
{
    static const char *const of_blocks[] = {"lock", "mutexwait", "condwait", "sleep", NULL};
    static const char *const of_cpu[] = {"totalcpu", "user", "system", NULL};
    const RkMetric *metric = term->metric;
    const char *name = strchr(metric->name, '.') ? strchr(metric->name, '.') + 1 : metric->name;
    if (g_strv_contains(of_blocks, name))
        return RK_MISSING_PACKETS | 1 << RK_GAP_BLOCKS;
    if (!term->function)
        return RK_MISSING_PACKETS;
    return RK_MISSING_PACKETS | 1 << RK_GAP_CPU_STACKS | (g_strv_contains(of_cpu, name) ? 0 : 1 << RK_GAP_BLOCKS);
}

static bool refuse_gaps(const RkSlice *slice, const RkTerm *term, const RkMetric *metric, GError **error)
{
    uint32_t types = rk_metrics_packet_types(slice->metrics, metric);
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++) {
        g_auto(RkCoverage) coverage = {0};
        if (types >> type & 1 &&
            !rk_coverage_find(slice->dataset, slice->filter, type, harmful_gaps(term), &coverage, error))
            return false;
        if (coverage.is_empty)
            return rk_refuse(error, "`%s` was not recorded: nothing could be traced in %s", metric->name,
                             coverage.missing);
        if (coverage.missing && !slice->session->settings.accepts_partial)
            return rk_refuse(
                error,
                "`%s` was recorded only in part, so a check of it proves nothing: data is missing from %s; "
                "-filters can leave that out, and -partial accepts it",
                metric->name, coverage.missing);
    }
    return true;
}

static bool fill(void *view, const RkSlice *slice, const GPtrArray *metrics, RkRowSet *rows, RkReport *report,
                 GError **error)
{
    const Terms *terms = view;
    g_autoptr(RkValues) values = rk_slice_query_groups(slice, metrics, NULL, report, error);
    if (!values)
        return false;
    for (size_t i = 0; i < terms->count; i++) {
        if (!refuse_gaps(slice, &terms->terms[i], metrics->pdata[i], error))
            return false;
        RkRowId id = {{(int64_t)i}};
        if (terms->functions[i] != NO_PACKETS) {
            rk_row_set_copy(rows, &id, values, terms->terms[i].function ? terms->functions[i] : RK_ROW_TOTAL);
            continue;
        }
        rk_row_set_add(rows, &id)[i * RK_FLAVORS + terms->terms[i].flavor] =
            rk_metrics_empty_value(slice->metrics, metrics->pdata[i]);
    }
    return true;
}

static bool is_defined_anywhere(const RkDataset *dataset, const char *symbol)
{
    for (uint32_t object = 1; object < RK_COUNT_OF(rk_catalog_objects, rk_dataset_catalog(dataset)); object++) {
        g_autoptr(GError) ignored = NULL;
        g_autoptr(RkBinary) binary = rk_locator_open(rk_dataset_locator(dataset), object, &ignored);
        if (binary && rk_binary_defines(binary, symbol))
            return true;
    }
    return false;
}

// A function that has stopped allocating has no packets, and its budget must then hold.
static bool find_function(const RkDataset *dataset, const char *name, uint32_t *function, GError **error)
{
    g_autoptr(GError) problem = NULL;
    if (rk_function_look_up(rk_dataset_catalog(dataset), name, NULL, function, &problem))
        return true;
    *function = NO_PACKETS;
    if (problem->code == RK_LOOKUP_UNKNOWN && is_defined_anywhere(dataset, name))
        return true;
    return RK_PASS_ON(error, g_steal_pointer(&problem));
}

static bool measure(RkSession *session, RkCheck *check, RkReport *report, GError **error)
{
    RkSlice whole = rk_session_slice(session);
    Terms terms = {0};
    terms.terms = rk_check_terms(check, &terms.count);
    g_autofree uint32_t *functions = terms.functions = g_new0(uint32_t, terms.count);
    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    for (size_t i = 0; i < terms.count; i++) {
        const char *name = terms.terms[i].function;
        g_autoptr(GError) unknown = NULL;
        if (name && !find_function(session->dataset, name, &functions[i], &unknown)) {
            if (refuse_gaps(&whole, &terms.terms[i], terms.terms[i].metric, error)) // which would be the cause
                g_propagate_error(error, g_steal_pointer(&unknown));
            return false;
        }
        g_ptr_array_add(metrics, rk_unconst(terms.terms[i].metric));
    }
    g_autoptr(RkMeasures) measures =
        rk_measures_new(session, session->comparison, metrics, fill, &terms, report, error);
    if (!measures)
        return false;
    if (measures->unrecorded)
        return RK_PASS_ON(error, g_steal_pointer(&measures->unrecorded));
    size_t last = measures->group_count - 1;
    for (size_t i = 0; i < terms.count; i++) {
        RkTerm *term = &terms.terms[i];
        RkMeasure own = {i, i, term->flavor};
        term->value = term->kind == RK_TERM_NOISE
                          ? rk_measures_noise(measures, last, own)
                          : rk_measures_value(measures, term->kind == RK_TERM_BASE ? 0 : last, own);
    }
    return true;
}

static RkCellKind side_kind(const RkVerdict *verdict, int side)
{
    RkCellKind kind = rk_metric_cell_kind(&(RkMetric){.unit = verdict->units[side]});
    return side >= verdict->side_count ? RK_CELL_EMPTY : kind == RK_CELL_ADDRESS ? RK_CELL_NUMBER : kind;
}

static void add_verdict(RkReport *report, const RkVerdict *verdict, bool is_whole)
{
    const char *mark = is_whole ? (verdict->holds ? "PASS" : "FAIL") : verdict->holds ? "  yes" : "  no";
    RK_REPORT_ADD_TEXTS(report, mark, is_whole ? "check" : "part", verdict->holds ? "pass" : "fail");
    rk_report_add_number(report, side_kind(verdict, 0), verdict->sides[0]);
    rk_report_add_text(report, verdict->relation);
    rk_report_add_number(report, side_kind(verdict, 1), verdict->sides[1]);
    rk_report_add_text(report, rk_figure_unit_name(side_kind(verdict, 0)));
    rk_report_add_cell(report, (RkCell){RK_CELL_TEXT, !is_whole, .text = verdict->text});
}

RkReport *rk_view_check(RkSession *session, const char *condition, GError **error)
{
    if (!rk_session_metrics(session, error))
        return NULL;
    bool compares = session->comparison && session->comparison->groups->len > 1;
    g_autoptr(RkCheck) check = rk_check_new(session->metrics, condition, compares, error);
    g_autoptr(RkReport) report = rk_report_new("check");
    if (!check || !refuse_partial_runs(session, error) || !measure(session, check, report, error) ||
        !refuse_partial_runs(session, error)) // a rank's damage shows only when it is read
        return NULL;

    g_autoptr(GArray) verdicts = rk_check_judge(check);
    const RkVerdict *whole = &g_array_index(verdicts, RkVerdict, 0);
    const RkColumn columns[] = {
        {RK_IN_TEXT, RK_LAYOUT_LABEL, .key = NULL},
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "role"},
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "result"},
        {RK_IN_ALL, RK_LAYOUT_LABEL, "left", .unit = side_kind(whole, 0)},
        {RK_IN_ALL, RK_LAYOUT_LABEL, .key = "relation"},
        {RK_IN_ALL, RK_LAYOUT_LABEL, "right", .unit = side_kind(whole, 1)},
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "unit"},
        {RK_IN_ALL, RK_LAYOUT_PROSE, .key = "name"},
    };
    rk_report_add_columns(report, columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < verdicts->len; i++)
        add_verdict(report, &whole[i], i == 0);
    if (!whole->is_defined)
        rk_session_warn(session,
                        "%s is undefined, which fails: it divides by zero, or needs a value that no packet gives",
                        whole->text);
    session->check_has_failed |= !whole->holds;
    return g_steal_pointer(&report);
}
