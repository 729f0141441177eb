// Runs expressions over integer columns named a, b and c, and two times: `ns` and `us`, which read a and b.
#pragma once

#include "expr/program.h"
#include "support/support.h"

enum { COLUMNS = 3 };

typedef struct {
    bool defined;
    bool is_real;
    RkScalar value;
} Result;

// Fills in a result for each row, and returns the program; or NULL.
RkProgram *evaluate(const char *text, const RkInteger *const *columns, size_t rows, Result *results, GError **error);

void add_case_tests(Suite *suite);
void add_random_tests(Suite *suite);
