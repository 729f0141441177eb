// The tests of `analyze`, which run it as users do.
#pragma once

#include "support/support.h"

void add_check_tests(Suite *suite);
void add_caller_tests(Suite *suite);
void add_clock_tests(Suite *suite);
void add_command_tests(Suite *suite);
void add_compare_tests(Suite *suite);
void add_every_view_tests(Suite *suite);
void add_format_tests(Suite *suite);
void add_function_tests(Suite *suite);
void add_grouping_tests(Suite *suite);
void add_manual_tests(Suite *suite);
void add_noise_tests(Suite *suite);
void add_output_tests(Suite *suite);
void add_prompt_tests(Suite *suite);
void add_rc_tests(Suite *suite);
void add_script_tests(Suite *suite);
void add_span_tests(Suite *suite);
void add_terminal_tests(Suite *suite);
void add_trace_tests(Suite *suite);

// Writes app.folded:       exclusive  inclusive
//                  main    0          200
//                  read    20         120
//                  scan    130        130
//                  run     0          80
//                  add     50         80
void write_app(void);

// Also writes new.folded, in which `scan` has 40, `add` is gone, and `fresh` has 200.
void write_app_change(void);

// One group's value in a comparison; NAN if it is undefined.
double compared_value(json_object *report, const char *name, const char *key, size_t group);

// The values of one key in all rows, joined by blanks. The caller frees them.
char *column_of(json_object *report, const char *key);

// The command must succeed and print exactly `expected`.
void assert_prints(const char *command, const char *expected);
