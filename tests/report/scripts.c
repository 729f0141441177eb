// Scripts, and the commands that choose the experiments and where reports go.

#include "report/suite.h"

#define TOP "e.samples,name\r\n200,<Total>\r\n130,scan\r\n"
#define RUN "analyze -printmode csv -metrics e.samples -limit 2 "

// Each gives what `-metrics e.samples -limit 2 -functions` does.
static const char *const spellings[] = {
    "metrics e.samples\nlimit 2\nfunctions\n",
    "\xef\xbb\xbf# saved on Windows\r\n\r\n  METRICS\te.samples  \r\nlim 2 # two\r\nfunc",
    "metrics \\\n  \"e.samples\"\n-limit '2'\n--functions\nlimit 0\noutfile -\n",
    "metrics e.samples\nlimit 2\n",
    "script inner.cmd\nfunctions\nexit\nnonsense\n",
    "viewmode machine\nen_desc on\nignore_fs_warn\npreload_libdirs /lib\nifreq\nscript inner.cmd\nfu surplus\nquit\n",
    "thread_select all\nlwp_select all\ncpu_select all\nsample_select all\nscript inner.cmd\nfunctions\n",
};

START_TEST(a_script_may_be_written_in_many_ways)
{
    write_app();
    test_write_file("inner.cmd", "metrics e.samples\nlimit 2\n");
    test_write_file("a.cmd", spellings[_i]);
    assert_prints("analyze -printmode csv -script a.cmd app.folded", TOP);
    assert_prints("analyze -printmode csv -script - app.folded <a.cmd", TOP);
}
END_TEST

static const char *const filters[] = {
    "FNAME(\"add\") SOME IN STACK",
    "'FNAME(\"add\") SOME IN STACK'",
    "\"FNAME(\\\"add\\\") SOME IN STACK\" # as gprofng needs it",
    "FNAME(\"a\\w+ ?#?\") \\\n SOME IN STACK",
};

START_TEST(an_expression_takes_the_rest_of_its_line)
{
    write_app();
    g_autofree char *script = g_strconcat("filters ", filters[_i], "\n", NULL);
    test_write_file("a.cmd", script);
    g_autoptr(json_object) report = test_report("-script a.cmd app.folded");
    ck_assert_double_eq(test_cell(report, "<Total>", "e.samples"), 80);
}
END_TEST

static const struct {
    const char *script;
    const char *message;
} mistakes[] = {
    {"functions\n\nfunctoins\n", "a.cmd:3: unknown command 'functoins'; did you mean functions?"},
    {"limit \\\n 2\nli 2\n", "a.cmd:3: li is ambiguous"},
    {"functions\nmetrics smaples\nfunctions\n", "a.cmd:2: "},
    {"limit\n", "a.cmd:1: limit lacks an argument"},
    {"indxobj_define Size\n", "indxobj_define NAME EXPR"},
    {"indxobj_define threads 1\n", "threads is a command"},
    {"indxobj_define Size HSIZE +\n", "a.cmd:1: Size:1:"},
    {"script a.cmd\n", "a.cmd:1: scripts are nested more than 16 deep"},
    {"\nscript gone.cmd\n", "a.cmd:2: gone.cmd: cannot read this script"},
    {"script .\n", "Is a directory"},
    {"interactive\n", "belongs on the command line"},
    {"limit\xc2\xa0"
     "2\n",
     "no-break space"},
    {"thread_select 3-1\n", "'3-1'"},
    {"cpu_select 1,,2\n", "'1,,2'"},
    {"en_desc maybe\n", "on, off or =REGEX"},
    {"viewmode java\n", "user, expert or machine"},
    {"add_exp gone.er\n", "gone.er"},
    {"drop_exp gone.er\n", "gone.er is not open"},
    {"drop_exp app.folded\n", "no experiment is left"},
    {"outfile ./app.folded\n", "is an experiment that is being read"},
    {"outfile no/such\n", "cannot write to no/such"},
    {"outfile /dev/full\n", "cannot write to /dev/full: No space left"},
};

START_TEST(outfile_spares_a_member_of_a_group_and_may_follow_standard_input)
{
    write_app();
    test_write_file("runs.erg", "#analyzer experiment group\napp.folded\n");
    assert_refused("analyze -outfile app.folded runs.erg", "is being read");
    g_autofree char *piped = test_output("analyze -outfile - - <app.folded");
    assert_contains(piped, "<Total>");
}
END_TEST

START_TEST(a_mistake_in_a_script_names_its_place)
{
    write_app();
    test_write_file("a.cmd", mistakes[_i].script);
    assert_refused("analyze -script a.cmd app.folded", mistakes[_i].message);
}
END_TEST

START_TEST(a_script_goes_on_after_a_report_that_it_cannot_make)
{
    write_app();
    test_write_file("a.cmd", "leaks\nfunctions\n");
    g_autoptr(TestRun) run = test_run(RUN "-script a.cmd app.folded");
    ck_assert_int_eq(run->status, 2);
    ck_assert_str_eq(run->out, TOP);
    assert_contains(run->err, "a.cmd:1: -leaks needs");
}
END_TEST

START_TEST(nothing_on_the_command_line_is_passed_over_in_silence)
{
    write_app();
    test_write_file("a.cmd", "functions\n");
    assert_refused("analyze -script a.cmd -limit 2 app.folded", "\n  analyze -limit 2 -script a.cmd app.folded\n");
    assert_refused("echo exit | analyze -script - -check 'samples < 1' app.folded", "-check comes after exit");
}
END_TEST

START_TEST(reports_go_to_files)
{
    write_app();
    test_write_file("a", "old\n");
    assert_refused(RUN "-outfile a -functions -metrics smaples -functions app.folded", "smaples");
    assert_prints("cat a", "old\n");
    assert_prints(RUN "-outfile a -func -outfile b -func -appendfile a -func -outfile - -func app.folded", TOP);
    assert_prints("cat a", TOP "\r\n" TOP);
    assert_prints("cat b", TOP);
}
END_TEST

START_TEST(experiments_come_and_go)
{
    write_app();
    test_write_file("b.folded", "main;other 7\nmain;scan 1000\n");
    test_write_file("a.cmd",
                    "printmode csv\nopen_exp app.folded\nmetrics e.samples\nlimit 1\nfilters HWCINT < 1000\nfunc\n"
                    "add_exp b.folded\nadd_exp ./b.folded\nfunc\ndrop_exp app.folded\nfunc\n");
    assert_prints("analyze -script a.cmd | grep -o '^[0-9][0-9]*'", "200\n207\n7\n");
}
END_TEST

static const char *const not_in_rc[] = {"outfile x",   "appendfile x", "script x",
                                        "interactive", "add_exp x",    "functions"};

START_TEST(an_rc_file_holds_no_command_that_acts)
{
    write_app();
    test_write_file(".analyzerc", not_in_rc[_i]);
    assert_refused("analyze app.folded", "cannot stand in an rc file");
    ck_assert(!g_file_test("x", G_FILE_TEST_EXISTS));
}
END_TEST

START_TEST(names_stay_text_in_html)
{
    test_write_file("a.folded", "<script>&\x1b 1\n");
    g_autofree char *out = test_output("analyze -printmode html a.folded");
    assert_contains(out, ">&lt;script&gt;&amp;\\x1b</td>");
}
END_TEST

void add_script_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "scripts");
    tcase_add_loop_test(tests, a_script_may_be_written_in_many_ways, 0, G_N_ELEMENTS(spellings));
    tcase_add_loop_test(tests, an_expression_takes_the_rest_of_its_line, 0, G_N_ELEMENTS(filters));
    tcase_add_test(tests, outfile_spares_a_member_of_a_group_and_may_follow_standard_input);
    tcase_add_loop_test(tests, a_mistake_in_a_script_names_its_place, 0, G_N_ELEMENTS(mistakes));
    tcase_add_test(tests, a_script_goes_on_after_a_report_that_it_cannot_make);
    tcase_add_test(tests, nothing_on_the_command_line_is_passed_over_in_silence);
    tcase_add_test(tests, reports_go_to_files);
    tcase_add_test(tests, experiments_come_and_go);
    tcase_add_loop_test(tests, an_rc_file_holds_no_command_that_acts, 0, G_N_ELEMENTS(not_in_rc));
    tcase_add_test(tests, names_stay_text_in_html);
}
