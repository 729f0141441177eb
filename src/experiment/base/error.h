// The errors of this folder. Every message names its file.
#pragma once

#include "base/idioms.h"

#include <glib.h>
#include <stdbool.h>

#define RK_EXPERIMENT_ERROR (rk_experiment_error_quark())
GQuark rk_experiment_error_quark(void);

typedef enum {
    RK_EXPERIMENT_ERROR_SYSTEM,
    RK_EXPERIMENT_ERROR_REFUSED, // not what was expected: another format, a newer version, somebody's own files
    RK_EXPERIMENT_ERROR_CUT,     // the file ends too soon
    RK_EXPERIMENT_ERROR_DAMAGED,
} RkExperimentError;

// Both return false. The second says "cannot ACTION PATH: " and what `errno` means.
bool rk_fail(GError **error, RkExperimentError code, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool rk_fail_errno(GError **error, const char *action, const char *path);

// For a function that returns a pointer: these give NULL.
#define rk_fail_null(...) (rk_fail(__VA_ARGS__), NULL)
#define rk_fail_errno_null(...) (rk_fail_errno(__VA_ARGS__), NULL)
