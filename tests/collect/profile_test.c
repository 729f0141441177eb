// Profiles of programs that measure themselves.
#include "collect/base/hires_timer.h"
#include "collect/collect_tests.h"
#include "collect/shared/syscall.h"

#include <math.h>
#include <unistd.h>

typedef struct {
    const char *build;
    const char *options;
    bool locked_down;
} Variant;

static const Variant variants[] = {
    {"gcc -O2 -g", "-p hi", false},
    {"gcc -O0 -g -no-pie", "-p hi", true},
    {"clang -O2 -g -fno-omit-frame-pointer", "-p 4", true},
};

static void check_program(const char *source, const Variant *variant, const char *more_options)
{
    if (!build_program(variant->build, source))
        return;
    g_autofree char *out = test_output("%scollect -o x.er %s %s ./program", variant->locked_down ? lock_down() : "",
                                       variant->options, more_options);
    assert_expectations(out, "x.er");
}

START_TEST(each_state_lands_under_its_function)
{
    check_program("collect/programs/states.c", &variants[_i], "-F off");
}

// Every other one has no perf events.
START_TEST(any_mixture_of_periods_pools_and_loads_is_divided_rightly)
{
    ck_assert(build_program("cc -O2 -g -Wl,--no-as-needed -lm", "collect/programs/mixture.c"));
    int probe = rk_hires_timer_open(getpid(), RK_MILLISECOND);
    close(probe);
    g_autofree char *out = test_output("%scollect -p 4 -o x.er ./program %d %s", _i % 2 ? lock_down() : "", _i,
                                       _i % 2 || probe < 0 ? "tick" : "");
    assert_expectations(out, "x.er");
    // No thread has more time in a range than the range is long.
    g_autoptr(json_object) report =
        test_report("-filters 'TSTAMP > 700ms && TSTAMP <= 703ms && THRID == 1' -metrics i.total x.er");
    ck_assert_double_eq_tol(test_cell(report, "<Total>", "i.total"), 0.003, 1e-9);
}

START_TEST(ticks_that_drift_through_a_loop_all_weigh_the_same)
{
    ck_assert(build_program("cc -O2 -g", "collect/programs/drifting.c"));
    g_autofree char *out = test_output("%scollect -p 4 -o x.er ./program", lock_down());
    double truth = g_ascii_strtod(out, NULL), error = 3 * sqrt(truth * 0.004);
    g_autoptr(json_object) report = test_report("-metrics i.totalcpu x.er");
    double found = test_cell_or_zero(report, "brief_step", "i.totalcpu");
    ck_assert_double_lt(found, truth + error);
    // On a busy machine the loop may fall into step with the tick.
    ck_assert_double_gt(found + test_cell_or_zero(report, "<Unsampled>", "i.totalcpu"), truth - error);
}

// Every other one has no perf events.
START_TEST(no_form_of_loop_in_step_with_the_tick_gives_a_step_anothers_time)
{
    static const char *const forms[] = {"threads", "kernel", "events"};
    ck_assert(build_program("cc -O2 -g -Wl,--no-as-needed -lm", "collect/programs/in_step.c"));
    g_autofree char *out = test_output("%scollect -p 4 -o x.er ./program %s", _i % 2 ? lock_down() : "", forms[_i / 2]);
    assert_expectations(out, "x.er");
}

START_TEST(taking_the_mutex_again_after_a_condition_is_contention)
{
    check_program("collect/programs/retaking.c", &variants[0], "-p 4");
}

START_TEST(time_with_the_signal_blocked_goes_to_no_other_function)
{
    ck_assert(build_program("cc -O2 -g -I\"$RK_SOURCE_DIR/src\"", "collect/programs/masked.c"));
    g_autofree char *out = test_output("%scollect -o x.er ./program", _i ? lock_down() : "");
    assert_expectations(out, "x.er");
}

START_TEST(a_wait_that_is_cut_short_keeps_its_time)
{
    check_program("collect/programs/cut_waits.c", &variants[_i], "-p on");
}

START_TEST(the_cost_of_tracing_is_not_the_programs)
{
    ck_assert(build_program("cc -O2 -g", "collect/programs/churning.c"));
    g_autofree char *out = test_output("collect -p hi -H on -o x.er ./program");
    assert_expectations(out, "x.er");
    g_autoptr(json_object) report = test_report("-metrics i.overhead:i.total:e.total x.er");
    double overhead = test_cell(report, "<Total>", "i.overhead");
    ck_assert_double_gt(overhead, test_cell(report, "main", "i.total"));
    ck_assert_double_eq_tol(test_cell(report, "<Profiling-overhead>", "e.total"), overhead, 1e-9);
    ck_assert_double_eq(test_cell(report, "_start", "i.overhead"), 0);
}

START_TEST(waiting_for_the_disk_is_page_fault_time)
{
    check_program("collect/programs/faults.c", &variants[0], "");
}

START_TEST(stacks_are_whole_on_and_off_the_cpu)
{
    g_free(test_output(
        "for name in first second; do cc -O2 -shared -fPIC -I\"$RK_SOURCE_DIR/tests\" -DWORK=${name}_work -o $name.so "
        "\"$RK_SOURCE_DIR/tests/collect/programs/plugin.c\"; done"));
    check_program("collect/programs/stacks.c", &variants[_i], "");
}

START_TEST(every_thread_is_accounted_for)
{
    check_program("collect/programs/threads.c", &(Variant){"gcc -O2 -g", _i ? "-p hi" : "-p on", !_i}, "");
    g_autoptr(json_object) named = test_report("-filters 'THRNAME == \"mixer\"' -metrics i.total x.er");
    ck_assert_double_gt(test_cell(named, "mixed", "i.total"), 0.3);
    ck_assert_ptr_null(test_row(named, "main"));
}

START_TEST(descendants_are_followed_however_they_start)
{
    check_program("collect/programs/family.c", &variants[_i], "");
    g_autoptr(json_object) report =
        test_report("-filters 'CMDLINE == \"./program by_spawn\"' -metrics i.totalcpu x.er");
    ck_assert_double_gt(test_cell(report, "by_spawn", "i.totalcpu"), 0.03);
    ck_assert_ptr_null(test_row(report, "by_fork"));
}

START_TEST(the_program_notices_nothing)
{
    static const char *const settings[] = {"", "LD_PRELOAD=libm.so.6",
                                           "trap '' USR1; exec 7</dev/null; ulimit -Sn 200;"};
    ck_assert(build_program("cc -O2", "collect/programs/observer.c"));
    const char *setting = settings[_i];
    g_autofree char *bare = test_output("%s ./program; true", setting);
    g_autofree char *profiled = test_output("%s collect -p hi ./program; true", setting);
    assert_contains(bare, "disturbances 0");
    test_write_file("bare", bare);
    test_write_file("profiled", profiled);
    g_free(test_output("diff bare profiled >&2"));
}

START_TEST(a_perf_event_gives_the_full_rate)
{
    int probe = rk_hires_timer_open(getpid(), RK_MILLISECOND);
    if (probe < 0) {
        test_skip("perf_event_open is refused here");
        return;
    }
    close(probe);
    ck_assert(build_program("cc -O2 -g", "collect/programs/busy.c"));
    g_free(test_output("collect -p hi ./program 0.4"));
    g_autoptr(json_object) report = test_report("-define 'n = count(clock where MSTATE == USER)' -metrics i.n");
    ck_assert_double_gt(test_cell(report, "computing", "i.n"), 300);
}

START_TEST(totals_agree_with_the_kernel)
{
    g_autofree char *times = test_output("collect bash -c 'TIMEFORMAT=\"%%U %%S\"; { time head -c 3000000 /dev/urandom "
                                         "| od | sort | cksum >sum; } 2>&1'");
    char *rest;
    double user = g_ascii_strtod(times, &rest), cpu = user + g_ascii_strtod(rest, NULL);
    g_autoptr(json_object) report = test_report("-filters 'PROCNAME != \"bash\"' -metrics i.user:i.totalcpu");
    ck_assert_double_eq_tol(test_cell(report, "<Total>", "i.totalcpu"), cpu, 0.02 + 0.03 * cpu);
    ck_assert_double_eq_tol(test_cell(report, "<Total>", "i.user"), user, 0.02 + 0.03 * cpu);
}

START_TEST(a_static_program_is_watched_from_outside)
{
    ck_assert(build_program("cc -O2 -g -static", "collect/programs/busy.c"));
    g_autoptr(TestRun) run = test_run("%scollect sh -c './program 0.3; true'", lock_down());
    ck_assert_int_eq(run->status, 0);
    assert_contains(run->err, "statically linked");
    g_autoptr(json_object) report = test_report("-metrics i.totalcpu:i.sleep");
    ck_assert_double_eq_tol(test_cell(report, "<No-stack>", "i.totalcpu"), 0.3, 0.05);
    ck_assert_double_eq_tol(test_cell(report, "sleeping", "i.sleep"), 0.3, 0.05);
    ck_assert_double_eq_tol(test_cell(report, "main", "i.sleep"), 0.3, 0.05);
}

START_TEST(a_sanitized_program_runs)
{
    const char *sanitizer = _i ? "thread" : "address";
    g_autoptr(TestRun) bare =
        test_run("gcc -O1 -g -fsanitize=%s -I\"$RK_SOURCE_DIR/tests\" \"$RK_SOURCE_DIR/tests/collect/programs/busy.c\" "
                 "-o program && ./program 0",
                 sanitizer);
    if (bare->status != 0) {
        test_skip("the sanitizer does not work here");
        return;
    }
    g_autofree char *out = test_output("collect -o x.er -p hi ./program");
    assert_expectations(out, "x.er");
}

void add_profile_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "profiles");
    tcase_add_loop_test(tests, each_state_lands_under_its_function, 0, G_N_ELEMENTS(variants));
    tcase_add_loop_test(tests, any_mixture_of_periods_pools_and_loads_is_divided_rightly, 0, 8);
    tcase_add_test(tests, ticks_that_drift_through_a_loop_all_weigh_the_same);
    tcase_add_loop_test(tests, no_form_of_loop_in_step_with_the_tick_gives_a_step_anothers_time, 0, 6);
    tcase_add_test(tests, taking_the_mutex_again_after_a_condition_is_contention);
    tcase_add_loop_test(tests, time_with_the_signal_blocked_goes_to_no_other_function, 0, 2);
    tcase_add_loop_test(tests, a_wait_that_is_cut_short_keeps_its_time, 1, 3);
    tcase_add_test(tests, the_cost_of_tracing_is_not_the_programs);
    tcase_add_test(tests, waiting_for_the_disk_is_page_fault_time);
    tcase_add_loop_test(tests, stacks_are_whole_on_and_off_the_cpu, 0, G_N_ELEMENTS(variants));
    tcase_add_loop_test(tests, every_thread_is_accounted_for, 0, 2);
    tcase_add_loop_test(tests, descendants_are_followed_however_they_start, 0, 2);
    tcase_add_loop_test(tests, the_program_notices_nothing, 0, 3);
    tcase_add_test(tests, a_perf_event_gives_the_full_rate);
    tcase_add_test(tests, totals_agree_with_the_kernel);
    tcase_add_test(tests, a_static_program_is_watched_from_outside);
    tcase_add_loop_test(tests, a_sanitized_program_runs, 0, 2);
}
