#include "report/metric_table.h"
#include "report/views.h"

static bool fill(G_GNUC_UNUSED void *view, RkSession *session, const GPtrArray *metrics, RkRowSet *rows,
                 RkReport *report, GError **error)
{
    g_autoptr(RkValues) values = rk_session_query(session, metrics, report, error);
    if (!values)
        return false;
    rk_row_set_copy(rows, NULL, values, RK_ROW_TOTAL);
    for (size_t function = 0; function < rk_values_row_count(values); function++)
        if (rk_values_has_packets(values, function))
            rk_row_set_copy(rows, &(RkRowId){{(int64_t)function}}, values, function);
    return true;
}

static size_t function_of(G_GNUC_UNUSED void *view, const RkRowId *id)
{
    return id->parts[0];
}

RkReport *rk_view_functions(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    static const RkTableSource source = {"functions", "Functions", .fill = fill, .function = function_of};
    return rk_metric_table_report(session, &source, NULL, error);
}
