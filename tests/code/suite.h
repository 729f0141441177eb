// The tests of reports on lines and instructions, and of the search for sources and debug files.
#pragma once

#include "support/programs.h"

void add_debuginfod_tests(Suite *suite);
void add_disassembly_tests(Suite *suite);
void add_finding_tests(Suite *suite);
void add_line_tests(Suite *suite);

// Copies hot.c and mix.h to ./src, and compiles them to ./hot. False, with the test skipped, if there is no compiler.
bool build_hot(const char *compiler_and_flags);

// Records the allocations of ./hot, which are exact, in a.er.
void record_heap(const char *options);

// The number of the line in src/`file` that ends with the comment `mark`.
int marked_line(const char *file, const char *mark);

size_t row_count(json_object *report);
json_object *row_at(json_object *report, size_t row);

// "" and 0 if the row lacks the key.
double number_of(json_object *row, const char *key);

// The row of a listing or table that is that function's line. Fails the test if there is none.
json_object *line_row(json_object *report, const char *function, int line);

// Over all rows but the total.
double column_sum(json_object *report, const char *key);

const char *warnings_of(json_object *report);
