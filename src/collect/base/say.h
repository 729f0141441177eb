#pragma once

#include <glib.h>

// Prints "collect: " and a line on stderr, with control characters made harmless.
void rk_say(const char *format, ...) G_GNUC_PRINTF(1, 2);
