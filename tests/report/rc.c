// Settings in rc files.

#include "report/suite.h"

START_TEST(later_files_win_and_the_command_line_wins_over_all)
{
    write_app();
    ck_assert_int_eq(g_mkdir_with_parents("work", 0755), 0);
    test_write_file(".analyzerc", "printmode csv\nlimit 1\ndefine x = samples\ndmetrics e.x\n");
    assert_prints("cd work; analyze ../app.folded", "e.x,name\r\n200,<Total>\r\n");
    test_write_file("work/.analyzerc", "define x = 2 * samples\n");
    assert_prints("cd work; analyze ../app.folded", "e.x,name\r\n400,<Total>\r\n");
    test_write_file("work/more.rc", "define x = 3 * samples\nlimit 2\n");
    assert_prints("cd work; analyze -rc more.rc ../app.folded", "e.x,name\r\n600,<Total>\r\n390,scan\r\n");
    assert_prints("cd work; analyze -limit 1 -rc more.rc -define 'x = 4 * samples' ../app.folded",
                  "e.x,name\r\n800,<Total>\r\n");
    assert_prints("cd work; analyze -metrics i.x -rc more.rc -norc -printmode ';' ../app.folded",
                  "\"i.x\";\"name\"\n\"600\";\"<Total>\"\n\"600\";\"main\"\n");
}
END_TEST

START_TEST(default_columns_accumulate_with_later_files_first)
{
    write_app();
    test_write_file(".analyzerc", "printmode csv\nlimit 1\ndmetrics e.samples\ndmetrics e%samples\n");
    test_write_file("more.rc", "dmetrics i.samples:e%samples:\n");
    assert_prints("analyze app.folded", "e.samples,e%samples,name\r\n200,100,<Total>\r\n");
    assert_prints("analyze -rc more.rc -metrics size -metrics default app.folded",
                  "i.samples,e%samples,e.samples,name\r\n200,100,200,<Total>\r\n");
}
END_TEST

START_TEST(defaults_that_were_not_recorded_are_passed_over)
{
    write_app();
    test_write_file("my.rc", "dmetrics e.user:i.samples:e.smaples\ndsort e.user:-name\n");
    g_autoptr(json_object) report = test_report("-rc my.rc app.folded");
    g_autofree char *values = column_of(report, "i.samples");
    ck_assert_str_eq(values, "200 130 80 120 200 80");
    json_object *warnings = json_object_object_get(report, "warnings");
    ck_assert_int_eq(json_object_array_length(warnings), 1);
    assert_contains(json_object_get_string(warnings), "my.rc:1");

    test_write_file("clock.rc", "dmetrics user:total:name\n");
    g_autoptr(json_object) fallback = test_report("-rc clock.rc app.folded");
    ck_assert_double_eq(test_cell(fallback, "scan", "e%samples"), 65);
}
END_TEST

START_TEST(a_file_may_be_saved_and_typed_loosely)
{
    write_app();
    test_write_file(".analyzerc", "\xef\xbb\xbfPrintMode  \"|\" # bars\r\n\r\n\tLIM\t1 \r\ndmetrics e.samples");
    assert_prints("analyze app.folded", "\"e.samples\"|\"name\"\n\"200\"|\"<Total>\"\n");
}
END_TEST

static const struct {
    const char *text;
    const char *message;
} mistakes[] = {
    {"\n  limit many\n", "bad.rc:2:9: limit takes a number"},
    {"limit\n", "bad.rc:1:1: limit needs a value"},
    {"-limit 3\n", "without a dash"},
    {"limit\u00a03\n", "no-break space"},
    {"defne x = 1\n", "did you mean define?"},
    {"metrics samples\n", "write dmetrics"},
    {"sort samples\n", "write dsort"},
    {"dmetrics user,total\n", "bad.rc:1:10"},
    {"functions\n", "cannot stand in an rc file"},
    {"rc bad.rc\n", "cannot stand in an rc file"},
    {"outfile written\n", "bad.rc:1:1"},
    {"define x = smaples\ndmetrics x\n", "bad.rc:1:12"},
};

START_TEST(a_wrong_line_is_located)
{
    write_app();
    test_write_file("bad.rc", mistakes[_i].text);
    assert_refused("analyze -rc bad.rc app.folded", mistakes[_i].message);
    ck_assert(!g_file_test("written", G_FILE_TEST_EXISTS));
}
END_TEST

void add_rc_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "rc");
    tcase_add_test(tests, later_files_win_and_the_command_line_wins_over_all);
    tcase_add_test(tests, default_columns_accumulate_with_later_files_first);
    tcase_add_test(tests, defaults_that_were_not_recorded_are_passed_over);
    tcase_add_test(tests, a_file_may_be_saved_and_typed_loosely);
    tcase_add_loop_test(tests, a_wrong_line_is_located, 0, G_N_ELEMENTS(mistakes));
}
