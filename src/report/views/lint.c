// Checks users' definitions and default columns, for which no experiment is needed.
#include "report/base/error.h"
#include "report/base/metric_list.h"
#include "report/views/views.h"

// A faulty definition is among the tree's faults already, and one that was not recorded is no fault.
static void check_defaults(RkMetrics *metrics, const RkDefaults *defaults, GPtrArray *faults)
{
    RK_EACH (const RkDefault, item, defaults->items) {
        g_autoptr(GArray) list = rk_metric_list_new();
        g_autoptr(GError) problem = NULL;
        rk_metric_list_add(list, metrics, item->text + (item->text[0] == '-'), true, &problem);
        if (g_error_matches(problem, RK_METRICS_ERROR, RK_METRICS_ERROR_UNKNOWN))
            g_ptr_array_add(faults, g_strdup_printf("%s: %s", item->origin, problem->message));
    }
}

static RkReport *lint(const RkSession *session, RkMetrics *metrics, GError **error)
{
    g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);
    for (const char *const *fault = rk_metrics_tree_faults(metrics); *fault; fault++)
        g_ptr_array_add(faults, g_strdup(*fault));
    check_defaults(metrics, &session->default_metrics, faults);
    check_defaults(metrics, &session->default_sorts, faults);
    if (faults->len > 0) {
        g_ptr_array_add(faults, NULL);
        g_autofree char *all = g_strjoinv("\n", (char **)faults->pdata);
        return rk_refuse_null(error, "%s", all);
    }
    RkReport *report = rk_report_new("lint");
    rk_report_add_columns(report, &(RkColumn){RK_IN_ALL, RK_LAYOUT_LABEL, .key = "result"}, 1);
    rk_report_add_text(report, "no faults");
    return report;
}

// Only an experiment that is named counts, so that the result does not depend on what lies in the folder.
RkReport *rk_view_lint(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    if (session->paths->len > 0)
        return rk_session_metrics(session, error) ? lint(session, session->metrics, error) : NULL;
    g_autoptr(RkDataset) nothing = rk_dataset_open((const char *[]){NULL}, error);
    g_autoptr(RkMetrics) metrics = nothing ? rk_metrics_new(session->definitions, nothing) : NULL;
    return metrics ? lint(session, metrics, error) : NULL;
}
