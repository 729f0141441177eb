#include "experiment/base/error.h"

#include "experiment/base/out_of_memory.h"

#include <errno.h>
#include <stdlib.h>

GQuark rk_experiment_error_quark(void)
{
    return g_quark_from_static_string("rk-experiment-error");
}

bool rk_fail(GError **error, RkExperimentError code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(RK_EXPERIMENT_ERROR, code, format, arguments));
    va_end(arguments);
    return false;
}

bool rk_fail_errno(GError **error, const char *action, const char *path)
{
    return rk_fail(error, RK_EXPERIMENT_ERROR_SYSTEM, "cannot %s %s: %s", action, path, g_strerror(errno));
}

// For programs that define none, such as the tests.
__attribute__((weak)) void rk_end_out_of_memory(void)
{
    abort();
}
