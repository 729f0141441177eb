// The names that processors' makers give their events, if libpfm4 was there at configure time.
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>

// Sets the type, the codes and any modes that the name asks for. Returns NULL, or why it cannot.
const char *rk_native_encode(const char *name, struct perf_event_attr *attr);

// The names of this processor's own events. The list borrows them.
GPtrArray *rk_native_names(void);
