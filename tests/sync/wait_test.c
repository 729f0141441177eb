#include "sync/suite.h"

static const struct {
    const char *options, *argument;
} modes[] = {{"-s on", ""}, {"-s all", "all"}, {"-s on -r deadlock -p off", ""}};

START_TEST(each_kind_of_wait_is_timed)
{
    if (!build_program("cc -O2 -g", "sync/programs/waits.c"))
        return;
    g_autofree char *expected =
        test_output("%scollect %s -o x.er ./program %s", lock_down(), modes[_i].options, modes[_i].argument);
    assert_expectations(expected, "x.er");

    g_autoptr(json_object) locks = test_report("-locks $(rm -r program x.er/archive*; echo x.er)");
    ck_assert_double_eq(test_cell(locks, "table+0x28", "syncn"), 7);
    ck_assert_double_eq(test_cell(locks, "rwlock", "syncn"), 6);
    ck_assert_double_eq(test_cell(locks, "<Total>", "syncn"), 15);
    ck_assert_double_eq_tol(test_cell(locks, "hold_mutex", "sync"), test_cell(locks, "table+0x28", "sync"), 1e-8);
    ck_assert_uint_eq(count_rows(locks, "name", "hold_mutex", "role", "holder"), 1);
    ck_assert_uint_eq(count_rows(locks, "name", "hold_to_read", "lock", "rwlock"), 1);
    ck_assert_uint_eq(count_rows(locks, "name", "condition", "section", "idle"), 1);
    ck_assert_double_eq(test_cell(locks, "semaphore", "unfinished"), 0);
}
END_TEST

static const char *const optimisations[] = {"cc -O2 -g", "cc -O2 -fno-omit-frame-pointer -fno-plt", "cc -O0"};

START_TEST(a_holder_is_the_function_that_held_the_lock)
{
    static const char *const locks[] = {"plain", "nested", "wrapped", "paired", "tried", "recursive", "shared", "c11"};
    if (!build_program(optimisations[_i], "sync/programs/holders.c"))
        return;
    g_free(test_output("collect -s on -p off -o x.er ./program"));
    g_autoptr(json_object) waits = test_report("-locks x.er");
    g_autoptr(json_object) functions = test_report("-metrics i.syncheld x.er");
    for (size_t i = 0; i < G_N_ELEMENTS(locks); i++) {
        g_autofree char *holder = g_strconcat("hold_", locks[i], NULL);
        ck_assert_double_gt(test_cell(waits, locks[i], "sync"), 0);
        ck_assert_double_eq_tol(test_cell(functions, holder, "i.syncheld"), test_cell(waits, locks[i], "sync"), 1e-8);
    }
    g_autoptr(json_object) summary = test_report("-filters 'SNAME == \"plain\"' -summary x.er");
    ck_assert_uint_eq(count_rows(summary, "section", "holder", "function", "hold_plain"), 1);
    ck_assert_uint_eq(count_rows(summary, "section", "waiter", "function", "wait_for"), 1);
    ck_assert_double_eq(test_cell_or_zero(functions, "enter", "i.syncheld"), 0);
    ck_assert_double_eq(test_cell_or_zero(functions, "take_again", "i.syncheld"), 0);
}
END_TEST

START_TEST(shorter_waits_are_left_out)
{
    if (!build_program("cc -O2 -g", "sync/programs/twins.c"))
        return;
    g_free(test_output("collect -s 600000000 -o x.er ./program"));
    g_autoptr(json_object) report = test_report("-metrics syncn:syncheld x.er");
    ck_assert_double_eq(test_cell(report, "<Total>", "e.syncn"), 0);
    ck_assert_double_eq(test_cell(report, "<Total>", "e.syncheld"), 0);
}
END_TEST

START_TEST(equal_addresses_in_two_processes_are_two_locks)
{
    if (!build_program("cc -O2 -g", "sync/programs/twins.c"))
        return;
    g_free(test_output("collect -s on -o x.er ./program"));
    g_autoptr(json_object) locks = test_report("-locks x.er");
    ck_assert_uint_eq(count_rows(locks, "name", "twin", "role", "lock"), 2);
    g_autofree char *text = test_output("analyze -locks x.er");
    assert_contains(text, "twin [program, pid ");
    assert_contains(text, "hold at twins.c:");
    g_autofree char *csv = test_output("analyze -printmode csv -locks x.er");
    assert_contains(csv, "contention,holder,hold,twin,0x");
}
END_TEST

START_TEST(results_are_as_unprofiled)
{
    if (!build_program("cc -O2 -g", "sync/programs/results.c"))
        return;
    g_autofree char *plain = test_output("./program");
    g_autofree char *traced = test_output("collect %s -o x.er ./program", modes[_i].options);
    ck_assert_str_eq(traced, plain);
    g_autoptr(json_object) report =
        test_report("-define 'open = count(sync where SUNFINISHED)' -metrics open:syncn x.er");
    ck_assert_double_eq(test_cell(report, "<Total>", "e.open"), 0);
    ck_assert_double_ge(test_cell(report, "wait_for_ever", "e.syncn"), 1);
}
END_TEST

START_TEST(a_wait_that_never_ends_is_recorded)
{
    if (!build_program("cc -O2 -g", "sync/programs/hang.c"))
        return;
    g_autoptr(TestRun) run = test_run("collect -s on -o x.er ./program mutex");
    ck_assert_int_eq(run->status, 128 + SIGKILL);
    g_autoptr(json_object) locks = test_report("-locks x.er");
    ck_assert_double_eq(test_cell(locks, "first", "unfinished"), 1);
    ck_assert_double_eq(test_cell(locks, "second", "unfinished"), 1);
}
END_TEST

void add_wait_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "waits");
    tcase_add_loop_test(tests, each_kind_of_wait_is_timed, 0, G_N_ELEMENTS(modes));
    tcase_add_loop_test(tests, a_holder_is_the_function_that_held_the_lock, 0, G_N_ELEMENTS(optimisations));
    tcase_add_test(tests, shorter_waits_are_left_out);
    tcase_add_test(tests, equal_addresses_in_two_processes_are_two_locks);
    tcase_add_loop_test(tests, results_are_as_unprofiled, 0, G_N_ELEMENTS(modes));
    tcase_add_test(tests, a_wait_that_never_ends_is_recorded);
}
