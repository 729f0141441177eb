#pragma once

#include "support/programs.h"

void add_awkward_tests(Suite *suite);
void add_command_tests(Suite *suite);
void add_ledger_tests(Suite *suite);
void add_limits_tests(Suite *suite);
void add_old_kernel_tests(Suite *suite);
void add_old_libc_tests(Suite *suite);
void add_plug_in_tests(Suite *suite);
void add_profile_tests(Suite *suite);
void add_signal_stack_tests(Suite *suite);
void add_terminal_tests(Suite *suite);
void add_tracing_tests(Suite *suite);
