// Mistakes in what the user asked of `analyze`.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Sets `error`, and returns false.
bool rk_refuse(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
