#include "report/metric_table.h"
#include "report/views.h"

static size_t function_of(G_GNUC_UNUSED void *view, const RkRowId *id)
{
    return id->parts[0];
}

RkReport *rk_view_functions(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    static const RkTableSource source = {"functions", "Functions", .fill = rk_fill_functions, .function = function_of};
    return rk_metric_table_report(session, &source, NULL, error);
}
