#include "metrics/stacks/function_lookup.h"
#include "report/views/details.h"
#include "report/views/views.h"

static size_t function_of(G_GNUC_UNUSED void *view, const RkRowId *id)
{
    return id->parts[0];
}

RkReport *rk_view_functions(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    static const RkTableSource source = {"functions", "Functions", .fill = rk_fill_functions, .function = function_of};
    return rk_metric_table_report(session, &source, NULL, error);
}

RkReport *rk_view_fsummary(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    static const RkTableSource source = {"fsummary", "Functions", .fill = rk_fill_functions, .function = function_of};
    return rk_details_report(session, &source, NULL, NULL, error);
}

RkReport *rk_view_fsingle(RkSession *session, const char *const *arguments, GError **error)
{
    static const RkTableSource source = {"fsummary", .fill = rk_fill_functions, .function = function_of};
    uint32_t function = 0;
    if (!rk_session_dataset(session, error) ||
        !rk_function_look_up(rk_dataset_catalog(session->dataset), arguments[0], arguments[1], &function, error))
        return NULL;
    return rk_details_report(session, &source, NULL, &(RkRowId){{function}}, error);
}
