// A request to abandon the work in hand. Queries then fail, and renderers stop.
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>

// Async-signal-safe.
void rk_set_interrupted(bool interrupted);
bool rk_is_interrupted(void);

// For RkQuery's `cancel`.
const atomic_bool *rk_interrupt_flag(void);

// Fails if there is such a request.
bool rk_check_interrupt(GError **error);
