#pragma once

#include "support/programs.h"

void add_model_tests(Suite *suite);
void add_program_tests(Suite *suite);

// The total of one metric, after other arguments of `analyze`, for x.er.
double total_of(const char *metric, const char *arguments);
