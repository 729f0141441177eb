#include "api/suite.h"

#include <math.h>

enum { MIB = 1 << 20, PAGES = 8192 };

#define assert_near(value, truth, slack) ck_assert_double_eq_tol(value, truth, (truth) / 50.0 + (slack))

// Between two named snapshots, among which periodic ones may have come.
static double growth(json_object *rows, const char *from, const char *to, const char *counter)
{
    return test_cell(rows, to, counter) - test_cell(rows, from, counter);
}

START_TEST(snapshots_agree_with_the_program)
{
    if (!build_with_library("gcc -O2 -g", "phases.c"))
        return;
    g_autofree char *out = test_output("./lockdown install/bin/collect -O a.er -S 1000 ./program");
    g_auto(GStrv) own = g_strsplit(out, " ", 4);
    g_autoptr(json_object) rows = test_report("-snapshots a.er"), steps = test_report("-snapshots differences a.er");
    assert_near(test_cell(steps, "moved", "cpu_migrations"), g_ascii_strtod(own[0], NULL), 4);
    ck_assert(isnan(test_cell(rows, "exec", "cpu_migrations")));
    ck_assert_double_eq(growth(rows, "moved", "worked", "byteswritten"), MIB);
    assert_near(growth(rows, "moved", "worked", "page_faults"), PAGES + MIB / 4096.0, 0);
    // Neither the child's bytes, nor those that the agent reads.
    ck_assert_double_eq(test_cell(steps, "napped", "bytesread"), 0);
    ck_assert_double_eq_tol(test_cell(steps, "waited", "bytesread"), 0, 1024);
    assert_near(inclusive("<Total>", "byteswritten", "1"), 3 * MIB, 0);
    assert_near(inclusive("<Total>", "rsspeak", "1"), 66 * MIB, 3 * MIB);

    const char *first = "EXPID != 2";
    assert_near(inclusive("<Total>", "runuser", first) + inclusive("<Total>", "runsystem", first),
                g_ascii_strtod(own[1], NULL), 0.003);
    assert_near(inclusive("<Total>", "runfaults", first), g_ascii_strtod(own[2], NULL), 0);
    assert_near(inclusive("<Total>", "runswitches", first), g_ascii_strtod(own[3], NULL), 6);

    double nap = inclusive("napping", "sleep", "1");
    ck_assert_double_eq_tol(nap, 0.15, 0.08);
    ck_assert_double_eq_tol(inclusive("napping", "sleep", "SNAPNAME == \"napped\""), nap, 0.03);
    g_autoptr(json_object) statistics = test_report("-statistics a.er");
    assert_near(test_cell(statistics, "byteswritten", "value"), 3 * MIB, 0);
    g_autoptr(json_object) detail = test_report("-sample_detail 1:2 a.er");
    ck_assert_double_eq(test_cell(detail, "cpu_migrations", "value"), test_cell(steps, "moved", "cpu_migrations"));

    g_autoptr(TestRun) killed = test_run("collect -O a.er ./program killed; analyze -norc -snapshots a.er");
    assert_contains(killed->err, "took no last snapshot");
    assert_near(inclusive("<Total>", "rsspeak", "1"), 34 * MIB, 3 * MIB);
}
END_TEST

START_TEST(a_long_sleep_is_divided_among_intervals)
{
    g_free(test_output("collect -O a.er -S 0.15 sleep 0.7"));
    g_autoptr(json_object) detail = test_report("-sample_detail 2 a.er");
    ck_assert_double_eq_tol(test_cell(detail, "total", "value"), test_cell(detail, "duration", "value"), 0.02);
    g_autoptr(json_object) rows = test_report("-snapshots a.er");
    ck_assert_double_ge(test_cell(rows, "exit", "sample"), 3);
}
END_TEST

START_TEST(a_signal_takes_one_and_a_run_can_be_read_before_it_ends)
{
    g_autofree char *out = test_output("mkfifo gate; collect -O a.er -S off -l USR2 sh -c 'kill -USR2 $$; read line "
                                       "<gate' & " UNTIL("analyze -norc -snapshots -metrics e.total -samples a.er >out "
                                                         "2>&1; grep -q 'Sample 2' out") "cat out; echo >gate; wait");
    assert_contains(out, "still being recorded");
    assert_contains(out, "1  signal");
    assert_contains(out, "Sample 2");
}
END_TEST

START_TEST(what_is_off_or_wrong_is_refused)
{
    static const char *const cases[][2] = {
        {"collect -O a.er -S off true; analyze -snapshots a.er", "collect -S on"},
        {"collect -S 1us true", "at least 10ms"},
        {"collect -l KILL true", "cannot use signal"},
        {"collect -l USR1 -y USR1 true", "different signals"},
    };
    g_autoptr(TestRun) run = test_run("%s", cases[_i][0]);
    ck_assert_int_eq(run->status, _i ? 125 : 2);
    assert_contains(run->err, cases[_i][1]);
}
END_TEST

void add_snapshots_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "snapshots");
    tcase_add_test(tests, snapshots_agree_with_the_program);
    tcase_add_test(tests, a_long_sleep_is_divided_among_intervals);
    tcase_add_test(tests, a_signal_takes_one_and_a_run_can_be_read_before_it_ends);
    tcase_add_loop_test(tests, what_is_off_or_wrong_is_refused, 0, 4);
}
