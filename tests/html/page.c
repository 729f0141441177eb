// Makes the experiments on which scenarios.js drives the page in a browser.
#include "html/suite.h"

static const char *const browsers[] = {"chromium", "firefox-esr"};

static bool has_browser(const char *browser)
{
    return has_program(browser) && has_program("node");
}

static void drive(const char *browser, const char *scenarios)
{
    g_autoptr(TestRun) run = test_run("node \"$RK_SOURCE_DIR/tests/html/scenarios.js\" %s %s", browser, scenarios);
    ck_assert_msg(run->status == 0, "%s: %.1800s", browser, run->err);
}

START_TEST(the_page_shows_what_the_text_reports_show)
{
    if (!has_browser(browsers[_i]) || !build_program("gcc -g -O0", "html/programs/phases.c"))
        return;
    g_free(test_output("collect -o old.er -p hi -H on -i on ./program && collect -o again.er -p hi ./program && "
                       "collect -o new.er -p hi -H on -i on ./program 3"));
    test_write_file("runs.erg", "#analyzer experiment group\nold.er\nagain.er\n");
    write_awkward_names();
    // The sums are plain arithmetic, and slow to check, so one browser does most of them.
    drive(browsers[_i], _i == 0 ? "explore compare noise lacking awkward" : "noise awkward");
}
END_TEST

START_TEST(the_panes_and_the_timeline_answer_a_reader)
{
    if (!has_browser(browsers[_i]) || !build_program("gcc -g -O0", "html/programs/phases.c"))
        return;
    g_free(test_output("collect -o old.er -p hi -H on ./program && "
                       "collect -o family.er -p hi sh -c './program 1; ./program 3; :'"));
    if (!build_program("gcc -g -O0", "html/programs/waits.c"))
        return;
    g_free(test_output("collect -o waits.er -H on ./program >waits.json && collect -o crowd.er ./program 1050"));
    if (!build_program("gcc -g -O0 -Wl,--no-as-needed "
                       "$(PKG_CONFIG_PATH=$(dirname \"$(command -v collect)\")/../lib/pkgconfig "
                       "pkg-config --cflags --libs reckon)",
                       "html/programs/relay.c"))
        return;
    g_free(test_output("collect -o relay.er -w on ./program"));
    if (!build_program("gcc -g -O2", "report/programs/idlers.c"))
        return;
    g_free(test_output("collect -o idlers.er ./program"));
    drive(browsers[_i], "handling links waits processes crowd relay idlers");
}
END_TEST

START_TEST(what_is_merged_is_labelled_and_totals_stay_exact)
{
    if (!has_browser(browsers[0]))
        return;
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL), *folder = g_path_get_dirname(self);
    g_free(test_output("'%s/../../bench/make-clock' large.er 650000 100000 3000", folder));
    drive(browsers[0], "merged deep");
}
END_TEST

START_TEST(a_failure_leaves_no_file)
{
    write_awkward_names();
    g_autoptr(TestRun) run = test_run("analyze -norc -html report.html -metrics nonesuch -functions awkward.folded");
    ck_assert_int_eq(run->status, 2);
    ck_assert(!g_file_test("report.html", G_FILE_TEST_EXISTS));
}
END_TEST

START_TEST(a_recording_is_not_taken_for_the_name_of_the_report)
{
    test_write_file("old.folded", "main 1\n");
    test_write_file("new.folded", "main 2\n");
    g_autoptr(TestRun) run = test_run("analyze -norc -html old.folded new.folded");
    ck_assert_int_eq(run->status, 2);
    assert_contains(run->err, "would replace old.folded");
    g_free(test_output("grep -x 'main 1' old.folded && analyze -norc -html report old.folded && "
                       "analyze -norc -html report new.folded"));
}
END_TEST

START_TEST(a_report_is_the_same_each_time)
{
    write_awkward_names();
    g_free(test_output("analyze -norc -html a.html awkward.folded && analyze -norc -export html:- awkward.folded | "
                       "cmp - a.html"));
}
END_TEST

void add_page_tests(Suite *suite)
{
    int count = G_N_ELEMENTS(browsers);
    tcase_add_loop_test(test_case_new(suite, "page"), the_page_shows_what_the_text_reports_show, 0, count);
    tcase_add_loop_test(test_case_new(suite, "handling"), the_panes_and_the_timeline_answer_a_reader, 0, count);
    tcase_add_test(test_case_new(suite, "merging"), what_is_merged_is_labelled_and_totals_stay_exact);
    TCase *file = test_case_new(suite, "file");
    tcase_add_test(file, a_failure_leaves_no_file);
    tcase_add_test(file, a_recording_is_not_taken_for_the_name_of_the_report);
    tcase_add_test(file, a_report_is_the_same_each_time);
}
