#pragma once

#include "support/programs.h"

void add_counters_tests(Suite *suite);
void add_latency_tests(Suite *suite);
void add_markers_tests(Suite *suite);
void add_regions_tests(Suite *suite);
void add_snapshots_tests(Suite *suite);

// Compiles a file of tests/api/programs to ./program, with what pkg-config says of a copy of the install in ./install.
// ./lockdown then runs a command as an ordinary user to whom perf events are refused. False if the test was skipped.
bool build_with_library(const char *compiler_and_flags, const char *source);

// A metric of a.er, for one function, among the packets that pass the filter.
double inclusive(const char *function, const char *metric, const char *filter);
