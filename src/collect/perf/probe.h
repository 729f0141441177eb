// Finds out what this machine lets this user count, by trying.
#pragma once

#include "collect/perf/event.h"

#include <stdio.h>

// Opens them all together, and leaves the kernel out of those that may not count there. The error has the remedy.
bool rk_events_check(GArray *events, GError **error);

// Appends a useful set of those that can be opened, and are not there yet.
bool rk_events_choose(GArray *events, GError **error);

void rk_events_list(FILE *out);

// Why perf_event_open gave this errno, and what to do about it. The caller frees it.
char *rk_perf_explain(int error);
