// For tests that profile a program which measures itself (see measure.h).
#pragma once

#include "support/support.h"

// False, with the test marked as skipped, if it is not in PATH.
bool has_program(const char *name);

// Whether the command succeeds. If not, the test is marked as skipped for that reason.
bool can_run(const char *command, const char *reason);

// Go keeps what it has compiled under HOME, which is new for each test.
#define GO "GOCACHE=${TMPDIR:-/tmp}/reckon-test-go-$UID go"

// Compiles a file under tests/ to ./program. False, with the test marked as skipped, if the compiler is missing.
bool build_program(const char *compiler_and_flags, const char *source);

// Holds the experiment to the lines that the program printed. Other arguments of `analyze` may precede its name.
// A function that has no row counts as 0 only if ./program or ./*.so defines it.
void assert_expectations(const char *lines, const char *experiment);

// Returns what to put before "collect" to run it as an ordinary user to whom perf events are refused.
const char *lock_down(void);
