// Numbers and users' text in each print mode.

#include "report/suite.h"

static const struct {
    const char *value;
    const char *unit;
    const char *shown;
} figures[] = {
    {"1.5", "seconds", "1.500 s"},
    {"0.25", "seconds", "0.250 s"},
    {"4250", "us", "4.25 ms"},
    {"40", "us", "40 us"},
    {"999.7", "us", "1 ms"},
    {"12", "ns", "12 ns"},
    {"-40", "us", "-40 us"},
    {"0", "seconds", "0"},
    {"1000", "bytes", "1000 B"},
    {"1536", "bytes", "1.50 KiB"},
    {"1048575", "bytes", "1.00 MiB"},
    {"300 * 1024 * 1024", "bytes", "300.0 MiB"},
    {"12345678901", "count", "12345678901"},
    {"2.5", "count", "2.500"},
    {"2", "ratio", "2.000"},
    {"0.00004", "ratio", "4e-05"},
    {"0.125", "percent", "12.50%"},
    {"0.00002", "percent", "0.002%"},
    {"1 / 0", "count", "-"},
};

START_TEST(a_value_is_readable_and_keeps_its_digits)
{
    test_write_file("one.folded", "f 1\n");
    g_autofree char *out = test_output("analyze -define 'x = samples * (%s) unit %s' -metrics e.x one.folded | tail -1",
                                       figures[_i].value, figures[_i].unit);
    g_autofree char *expected = g_strconcat(figures[_i].shown, "  f", NULL);
    ck_assert_str_eq(g_strstrip(out), expected);
}
END_TEST

START_TEST(json_is_exact_and_unrounded)
{
    test_write_file("one.folded", "f 1\n");
    assert_prints(
        "analyze -printmode json -define 'a = samples / 10 unit seconds' -define 'b = samples / 3 unit percent' "
        "-define 'c = samples / 0 unit bytes' -metrics e+%a:i.b:e.c one.folded",
        "{\"schema\":1,\"view\":\"functions\","
        "\"units\":{\"e.a\":\"seconds\",\"e%a\":\"percent\",\"i.b\":\"fraction\",\"e.c\":\"bytes\"},"
        "\"warnings\":[],\"rows\":["
        "{\"name\":\"<Total>\",\"e.a\":0.1,\"e%a\":100,\"i.b\":0.3333333333333333,\"e.c\":null},"
        "{\"name\":\"f\",\"symbol\":\"f\",\"object\":\"\",\"file\":\"\","
        "\"e.a\":0.1,\"e%a\":100,\"i.b\":0.3333333333333333,\"e.c\":null}]}\n");
}
END_TEST

START_TEST(every_report_is_one_line_of_json)
{
    static const char *const views[] = {"functions", "overview", "metric_list", "explain", "header", "describe"};
    write_app();
    g_autofree char *out = test_output("analyze -printmode json -metrics samples -sort name -limit 3 -functions "
                                       "-overview -metric_list -explain samples -header -describe app.folded");
    g_auto(GStrv) lines = g_strsplit(out, "\n", -1);
    ck_assert_int_eq(g_strv_length(lines), G_N_ELEMENTS(views) + 1);
    static const char *const a_row[] = {"add", "samples", "size", "bytecode", "format", "HWCINT"};
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        g_autoptr(json_object) report = json_tokener_parse(lines[i]);
        ck_assert_str_eq(json_object_get_string(json_object_object_get(report, "view")), views[i]);
        ck_assert_ptr_nonnull(test_row(report, a_row[i]));
    }
}
END_TEST

START_TEST(csv_quotes_what_needs_it)
{
    test_write_file("odd.folded", "f(a, \"b\") 3\n=cmd() 2\nplain 1\n");
    assert_prints("analyze -printmode csv -metrics e.samples:size odd.folded", "e.samples,size,name\r\n"
                                                                               "6,,<Total>\r\n"
                                                                               "3,,\"f(a, \"\"b\"\")\"\r\n"
                                                                               "2,,'=cmd()\r\n"
                                                                               "1,,plain\r\n");
    assert_prints("analyze -printmode csv -limit 1 -metrics 'size:!name' odd.folded", "size\r\n\"\"\r\n");
}
END_TEST

// An escape, a delete, a one-character control sequence introducer, and a byte that is not UTF-8.
#define HOSTILE "a\033[2J\177\302\233\377z"

static void assert_harmless(const char *text)
{
    ck_assert(g_utf8_validate(text, -1, NULL));
    for (const char *at = text; *at; at = g_utf8_next_char(at))
        ck_assert_msg(strchr("\r\n", *at) || !g_unichar_iscntrl(g_utf8_get_char(at)), "a control in %.500s", text);
}

static const char *const modes[] = {"text", "csv", "json", ":"};

START_TEST(control_characters_reach_no_terminal)
{
    test_write_file(HOSTILE, HOSTILE " 1\n");
    g_autoptr(TestRun) run = test_run("analyze -printmode %s -define 'x = samples title \"\033[2J\"' -metrics x "
                                      "-functions -overview -header -explain x -metric_list '" HOSTILE "'",
                                      modes[_i]);
    ck_assert_msg(run->status == 0, "%s", run->err);
    assert_harmless(run->out);
    assert_contains(run->out, strcmp(modes[_i], "json") == 0 ? "\"a\\u001b[2J\\u007f\\u009b\\\\xffz\""
                                                             : "a\\x1b[2J\\x7f\\u009b\\xffz");
}
END_TEST

static const char *const before_bad_text[] = {"", "-", "-metrics ", "-filters ", "-define ", "-rc ", "-limit "};

START_TEST(messages_are_harmless_too)
{
    write_app();
    g_autoptr(TestRun) run = test_run("analyze app.folded %s'" HOSTILE "'", before_bad_text[_i]);
    ck_assert_int_eq(run->status, 2);
    assert_harmless(run->err);
}
END_TEST

void add_format_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "formats");
    tcase_add_loop_test(tests, a_value_is_readable_and_keeps_its_digits, 0, G_N_ELEMENTS(figures));
    tcase_add_test(tests, json_is_exact_and_unrounded);
    tcase_add_test(tests, every_report_is_one_line_of_json);
    tcase_add_test(tests, csv_quotes_what_needs_it);
    tcase_add_loop_test(tests, control_characters_reach_no_terminal, 0, G_N_ELEMENTS(modes));
    tcase_add_loop_test(tests, messages_are_harmless_too, 0, G_N_ELEMENTS(before_bad_text));
}
