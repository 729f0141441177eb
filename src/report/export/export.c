#include "report/export/export.h"

char *rk_export_title(const RkExport *export)
{
    const GPtrArray *paths = export->session->paths;
    GString *title = g_string_new(NULL);
    for (size_t i = 0; i < paths->len; i++)
        g_string_append_printf(title, "%s%s", i > 0 ? ", " : "", (const char *)paths->pdata[i]);
    return g_string_free(title, FALSE);
}
