#pragma once

#include "support/support.h"

void add_command_tests(Suite *suite);
void add_ledger_tests(Suite *suite);
void add_profile_tests(Suite *suite);
void add_unwind_tests(Suite *suite);

// Compiles programs/NAME.c to ./program. False, with the test marked as skipped, if the compiler is missing.
bool build_program(const char *compiler_and_flags, const char *name);

// Holds the experiment to the lines that a program of measure.h printed.
void assert_expectations(const char *lines, const char *experiment);
