#pragma once

#include "support/programs.h"

void add_wait_tests(Suite *suite);
void add_contention_tests(Suite *suite);
void add_deadlock_tests(Suite *suite);

// How many rows have both these texts.
size_t count_rows(json_object *report, const char *column, const char *text, const char *other_column,
                  const char *other_text);
