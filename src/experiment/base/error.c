#include "experiment/base/error.h"

#include "experiment/base/out_of_memory.h"

#include <errno.h>
#include <stdlib.h>

G_DEFINE_QUARK(rk_experiment_error, rk_experiment_error)

bool rk_fail(GError **error, RkExperimentError code, const char *format, ...)
{
    g_autofree char *message = RK_FORMATTED(format);
    g_set_error_literal(error, RK_EXPERIMENT_ERROR, code, message);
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
