// The command line: spelling, order and mistakes.

#include "report/suite.h"

static const struct {
    const char *arguments;
    const char *message;
} mistakes[] = {
    {"-metrcs samples", "did you mean -metrics?"},
    {"-def 'x = 1'", "did you mean -define?"},
    {"-zzz", "unknown command '-zzz'"},
    {"-f", "ambiguous"},
    {"-li 3", "limit, lines"},
    {"-metric samples", "ambiguous"},
    {"-hea", "header, heap, heapstat"},
    {"-dfu x", "Reckon has no -dfuncs"},
    {"-dmetrics samples", "use -metrics"},
    {"-functions=yes", "takes no argument"},
    {"-limit", "-limit needs an argument"},
    {"-limit -1", "number of rows"},
    {"-limit 3x", "'3x'"},
    {"-name tiny", "long, short or mangled"},
    {"-name long:object", "soname"},
    {"-inline maybe", "on or off"},
    {"-printmode xml", "text, csv, json"},
    {"-header 2", "from 1 to 1"},
    {"-metrics smaples", "samples"},
    {"-metrics user", "-p on"},
    {"-metrics ''", "missing"},
    {"-metrics samples:", "missing"},
    {"-metrics samples,size", "':'"},
    {"-metrics e.", "lacks a metric's name"},
    {"-metrics x.samples", "e or i"},
    {"-metrics a.samples", "not a"},
    {"-metrics ee.samples", "twice"},
    {"-metrics %samples", "e%samples or i%samples"},
    {"-metrics e.size", "no flavors"},
    {"-metrics samples:e.samples", "repeats"},
    {"-metrics 'e!samples:!name'", "hidden"},
    {"-metrics smaples -metrics samples", "smaples"},
    {"-sort e.samples:i.samples", "one metric"},
    {"-sort heapleakbytes", "-H on"},
    {"-filters 'HWCINT >'", "-filters:1:"},
    {"-explain smaples", "samples"},
    {"-rc absent.rc", "absent.rc"},
    {"absent.er", "absent.er"},
    {"''", "an argument is empty"},
    {"-functions -metrics smaples -functions", "smaples"},
    {"-over -func -define 'x = 1'", "\n  analyze -over -define 'x = 1' -func app.folded\n"},
};

START_TEST(a_table_without_metrics_says_why)
{
    write_app();
    assert_prints("analyze -define 'samples = 1' app.folded 2>&1 | grep -c 'no metric that is shown by default'",
                  "1\n");
}
END_TEST

START_TEST(a_mistake_is_explained_and_nothing_is_printed)
{
    write_app();
    g_autofree char *command = g_strconcat("analyze app.folded ", mistakes[_i].arguments, NULL);
    assert_refused(command, mistakes[_i].message);
}
END_TEST

static const char *const spellings[] = {
    "--metrics i.samples --limit 2 --functions app.folded",   "-METRICS i.samples -Lim 2 -fu app.folded",
    "app.folded -metrics i.samples -limit 2 -func -norc",     "--metrics=i.samples --limit=2 -- app.folded",
    "-n long -pri TEXT -metrics i.samples -lim 2 app.folded",
};

START_TEST(commands_have_several_spellings)
{
    write_app();
    g_autofree char *expected = test_output("analyze -metrics i.samples -limit 2 -functions app.folded");
    g_autofree char *command = g_strconcat("analyze ", spellings[_i], NULL);
    assert_prints(command, expected);
}
END_TEST

START_TEST(a_setting_changes_only_later_reports)
{
    write_app();
    assert_prints("analyze -printmode csv -limit 1 -metrics e.x -define 'x = samples' -functions "
                  "-define 'x = 3 * samples' -functions -filters 'HWCINT == 20' -functions app.folded",
                  "e.x,name\r\n200,<Total>\r\n\r\ne.x,name\r\n600,<Total>\r\n\r\ne.x,name\r\n60,<Total>\r\n");
}
END_TEST

START_TEST(a_sort_that_is_lost_draws_a_warning)
{
    write_app();
    g_autoptr(TestRun) run = test_run("analyze -sort name -metrics samples app.folded");
    ck_assert_int_eq(run->status, 0);
    assert_contains(run->err, "put it after -metrics");
}
END_TEST

START_TEST(help_and_version_need_no_experiment)
{
    test_write_file(".analyzerc", "nonsense\n");
    g_autofree char *help = test_output("analyze --help"), *version = test_output("analyze --version");
    assert_contains(help, "-printmode MODE");
    ck_assert(g_regex_match_simple("^analyze \\(Reckon\\) \\d+\\.\\d+", version, 0, 0));
    assert_prints("analyze -h | awk 'length > 80'", "");
    assert_refused("analyze -norc", "collect PROGRAM");
}
END_TEST

START_TEST(a_definition_is_explained_with_no_experiment)
{
    g_autofree char *out = test_output("analyze -explain e.user");
    assert_contains(out, "clock > total > totalcpu > user");
    assert_contains(out, "user = state(MSTATE.USER)");
    assert_contains(out, "sum(clock: NTICK_USEC where condition)");
}
END_TEST

START_TEST(a_closed_pipe_ends_quietly)
{
    g_autoptr(TestRun) run = test_run("seq -f 'main;function%%g 1' 20000 >big.folded && analyze big.folded | head -1");
    ck_assert_int_eq(run->status, 0);
    ck_assert_str_eq(run->err, "");
}
END_TEST

START_TEST(a_failed_write_is_an_error)
{
    write_app();
    assert_refused("analyze app.folded >/dev/full", "No space left");
    assert_refused("analyze --help >/dev/full", "No space left");
}
END_TEST

void add_command_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "commands");
    tcase_add_test(tests, a_table_without_metrics_says_why);
    tcase_add_loop_test(tests, a_mistake_is_explained_and_nothing_is_printed, 0, G_N_ELEMENTS(mistakes));
    tcase_add_loop_test(tests, commands_have_several_spellings, 0, G_N_ELEMENTS(spellings));
    tcase_add_test(tests, a_setting_changes_only_later_reports);
    tcase_add_test(tests, a_sort_that_is_lost_draws_a_warning);
    tcase_add_test(tests, help_and_version_need_no_experiment);
    tcase_add_test(tests, a_definition_is_explained_with_no_experiment);
    tcase_add_test(tests, a_closed_pipe_ends_quietly);
    tcase_add_test(tests, a_failed_write_is_an_error);
}
