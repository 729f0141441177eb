#include "collect/collect_tests.h"

Suite *test_suite(void)
{
    Suite *suite = suite_create("collect");
    add_tracing_tests(suite);
    add_ledger_tests(suite);
    add_command_tests(suite);
    add_awkward_tests(suite);
    add_limits_tests(suite);
    add_old_kernel_tests(suite);
    add_old_libc_tests(suite);
    add_signal_stack_tests(suite);
    add_terminal_tests(suite);
    add_plug_in_tests(suite);
    add_profile_tests(suite);
    return suite;
}
