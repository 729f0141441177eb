#pragma once

#include "support/programs.h"

void add_event_tests(Suite *suite);
void add_overflow_tests(Suite *suite);
void add_outside_tests(Suite *suite);

// False, with the test marked as skipped, if `collect -h` cannot open it here.
bool can_count(const char *event);

// Returns what to put before "collect" to run it as an ordinary user who may open perf events.
const char *drop_privilege(void);

// The <Total> of one column, such as "i.user". `arguments` are those of `analyze`, before -metrics.
double total_of(const char *column, const char *arguments);
