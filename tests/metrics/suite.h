// Datasets that tests describe as text, and short ways to query them.
#pragma once

#include "metrics/query/query.h"
#include "support/support.h"

// Each line of `text` is blank, a comment, or one of:
//   features NAME...          what the recording can tell
//   counter NAME              the next HWCTAG
//   recording                 starts another, which may have other columns
//   packets TYPE COLUMN...    starts a table
//   STACK VALUE...            a packet; `main;parse+lex` has `lex` inlined into `parse`, and `-` is no stack
RkDataset *dataset_from_text(const char *text);

// Reads tests/metrics/data/NAME.txt.
RkDataset *dataset_named(const char *name);

// The row of the function with that symbol, or of "<Total>".
size_t row_named(const RkDataset *dataset, const char *name);

// Binds the built-ins and an rc file with that text.
RkMetrics *bind_rc(const RkDataset *dataset, const char *rc, GError **error);

// Queries one metric, which must exist, and returns its value for one function.
double value_of(RkMetrics *metrics, const RkDataset *dataset, const char *metric, const char *function,
                RkFlavor flavor);

void add_attribution_tests(Suite *suite);
void add_case_tests(Suite *suite);
void add_concurrent_tests(Suite *suite);
void add_random_tests(Suite *suite);
void add_rc_tests(Suite *suite);
