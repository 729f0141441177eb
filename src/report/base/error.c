#include "report/base/error.h"

bool rk_refuse(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(g_quark_from_static_string("rk-report-error"), 0, format, arguments));
    va_end(arguments);
    return false;
}
