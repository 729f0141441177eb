// Each wait is paired with the call that ended it.
#include "support/programs.h"

static double count(const char *waiter, const char *condition)
{
    g_autoptr(json_object) report = test_report("-define 'n = count(wakeup where %s)' -metrics i.n x.er", condition);
    return test_cell_or_zero(report, waiter, "i.n");
}

// How many of the waiter's wake-ups pass the filter, and were caused by a call in that function.
static double count_by(const char *waiter, const char *filter, const char *waker)
{
    g_autoptr(json_object) report =
        test_report("-filters '%s && FNAME(\"%s\") SOME IN STACK' -define 'n = count(wakeup)' "
                    "-define 'tested = n where FNAME(\"%s\") SOME IN WAKERSTACK' -metrics n:tested -by WAKERSTACK x.er",
                    filter, waiter, waker);
    ck_assert_double_eq(test_cell(report, "<Total>", "e.tested"), test_cell_or_zero(report, waker, "e.n"));
    return test_cell_or_zero(report, waker, "e.n");
}

START_TEST(each_kind_of_wait_has_its_waker)
{
    ck_assert(build_program("cc -O2", "wakeups/programs/kinds.c"));
    g_autofree char *out =
        test_output("%scollect -w on %s -o x.er ./program", _i ? lock_down() : "", _i ? "-i on -s on" : "");
    g_auto(GStrv) lines = g_strsplit(g_strstrip(out), "\n", -1);
    ck_assert_uint_gt(g_strv_length(lines), 20);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", 3);
        g_autofree char *waiter = g_strconcat("wait_", words[0], NULL), *waker = g_strconcat("wake_", words[0], NULL);
        g_autofree char *filter = g_strdup_printf("WAKETYPE == %s && (EVT_TIME == 0) == %s", words[1], words[2]);
        ck_assert_msg(count_by(waiter, filter, waker) == 1, "%s", *line);
    }
    ck_assert_double_eq(count("time_out", "WAKECAUSE == BY_TIMEOUT"), 1);
    ck_assert_double_eq(count("<Total>", "WAKECAUSE == BY_UNKNOWN"), 2);
    ck_assert_double_eq(count("try_untold", "WAKECAUSE == BY_UNKNOWN"), 2);
    ck_assert_double_eq(count("wait_for_two", "WAKETYPE == WAKE_PIPE && FNAME(\"wake_first\") SOME IN WAKERSTACK"), 2);
    ck_assert_double_eq(
        count("wait_for_death", "WAKETYPE == WAKE_PIPE && EVT_TIME > 0 && WAKECAUSE == BY_THREAD && WAKERSTACK == 0"),
        1);
    ck_assert_double_eq(count("use_shell", "WAKETYPE == WAKE_CHILD && WAKECAUSE == BY_THREAD"), 1);
    ck_assert_double_eq(count("wait_for_killed", "WAKETYPE == WAKE_CHILD && WAKECAUSE == BY_THREAD"), 1);
    ck_assert_double_eq(count_by(".*", "WAKETYPE == WAKE_FORK && PROCNAME == \"env\"", "spawn_and_wait"), 1);
    ck_assert_double_eq(count("<Total>", "WAKETYPE == WAKE_EXEC && PROCNAME == \"true\""), 1);
    ck_assert_double_eq(count("<Total>", "WAKETYPE == WAKE_EXIT && PROCNAME == \"true\" && WAKERTID == TID"), 1);
    ck_assert_double_eq(count_by("help_mutex", "WAKETYPE == WAKE_THREAD_START", "in_thread"), 1);
}

START_TEST(a_writer_that_is_not_recorded_is_outside)
{
    g_free(test_output("{ " UNTIL(
        "grep -qs '^0 0x0 \\|^63 0x0 ' /proc/$(cat pid 2>/dev/null || echo 0)/syscall") "echo; } | "
                                                                                        "collect -w on -o x.er sh -c "
                                                                                        "'echo $$ >pid; read line'"));
    ck_assert_double_eq(count("<Total>", "WAKETYPE == WAKE_PIPE && WAKECAUSE == BY_OUTSIDE"), 1);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("wakeups");
    TCase *tests = test_case_new(suite, "pairing");
    tcase_add_loop_test(tests, each_kind_of_wait_has_its_waker, 0, 2);
    tcase_add_test(tests, a_writer_that_is_not_recorded_is_outside);
    return suite;
}
