// What can be shown of other kernels without booting them, as scripts/kernels does.
#include "collect/collect_tests.h"

#define OLD "PATH=$PATH:. ./pretend old "
#define GVISOR "PATH=$PATH:. ./pretend gvisor "

static bool build(void)
{
    g_free(test_output("cc -D_GNU_SOURCE -pthread -I\"$RK_SOURCE_DIR/src\" -I\"$RK_SOURCE_DIR/tests\" "
                       "\"$RK_SOURCE_DIR/tests/kernels/pretend.c\" -o pretend"));
    return can_run("./pretend old true", "seccomp cannot pass calls to a supervisor here") &&
           build_program("cc -O2 -static", "kernels/guest.c") && can_run("mv program static", "") &&
           build_program("cc -O2", "kernels/guest.c");
}

static bool has_perf_events(void)
{
    return can_run("collect --diagnose | grep '^perf events *yes'", "perf_event_open is refused here");
}

START_TEST(before_linux_5_13_samples_leave_the_tick_and_spare_the_next_program)
{
    if (!has_perf_events() || !build())
        return;
    g_free(test_output(OLD "collect -o x.er -p hi ./program compute"));
    g_autoptr(json_object) report = test_report("-define 'n = count(clock where MSTATE == USER)' -metrics i.n x.er");
    ck_assert_double_gt(test_cell(report, "computing", "i.n"), 200);
    g_autofree char *out = test_output(OLD "sh -c 'collect -p hi ./program exec && collect -p hi ./program raw_exec'");
    ck_assert_str_eq(out, "survived\nsurvived\n");
    g_free(test_output(OLD "collect --diagnose | grep '^events of one program *no$'"));
}

START_TEST(before_linux_5_13_events_leave_out_children_that_are_not_followed)
{
    if (!has_perf_events() || !build())
        return;
    g_autofree char *lines = test_output(OLD "collect -o x.er -F off -h page-faults,100 ./program faults");
    assert_expectations(lines, "x.er");
}

START_TEST(without_gvisors_missing_calls_the_agent_works_and_the_cause_is_named)
{
    if (!build())
        return;
    g_autoptr(TestRun) run = test_run(GVISOR "collect -o x.er -H on ./program forks");
    ck_assert_int_eq(run->status, 0);
    assert_expectations(run->out, "x.er");
    g_autoptr(TestRun) outside = test_run(GVISOR "collect -o y.er ./static spawn");
    assert_contains(outside->err, "no /proc/PID/syscall");
    assert_contains(outside->err, "no /proc/PID/schedstat");
    assert_contains(outside->err, "no perf events");
    g_autoptr(json_object) child = test_report("-filters 'CMDLINE == \"static states\"' -metrics i.totalcpu y.er");
    ck_assert_double_eq_tol(test_cell(child, "<Total>", "i.totalcpu"), 0.3, 0.05);
}

START_TEST(without_ptrace_access_a_long_wait_keeps_its_stack)
{
    if (!build())
        return;
    g_autofree char *lines = test_output(GVISOR "collect -o x.er ./program linger");
    assert_expectations(lines, "x.er");
}

void add_old_kernel_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "old kernel");
    tcase_add_test(tests, before_linux_5_13_samples_leave_the_tick_and_spare_the_next_program);
    tcase_add_test(tests, before_linux_5_13_events_leave_out_children_that_are_not_followed);
    tcase_add_test(tests, without_gvisors_missing_calls_the_agent_works_and_the_cause_is_named);
    tcase_add_test(tests, without_ptrace_access_a_long_wait_keeps_its_stack);
}
