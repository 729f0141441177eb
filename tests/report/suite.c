#include "report/suite.h"

void write_app(void)
{
    test_write_file("app.folded", "main;read;scan 100\n"
                                  "main;read 20\n"
                                  "main;run;run;add 50\n"
                                  "main;run;add;run;scan 30\n");
}

char *column_of(json_object *report, const char *key)
{
    json_object *rows = json_object_object_get(report, "rows");
    GString *values = g_string_new(NULL);
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        const char *value = json_object_get_string(json_object_object_get(json_object_array_get_idx(rows, i), key));
        g_string_append_printf(values, "%s%s", i > 0 ? " " : "", value ? value : "null");
    }
    return g_string_free(values, FALSE);
}

void assert_prints(const char *command, const char *expected)
{
    g_autofree char *out = test_output("%s", command);
    ck_assert_msg(strcmp(out, expected) == 0, "%s printed:\n%.1500s\nand not:\n%.1500s", command, out, expected);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("report");
    add_function_tests(suite);
    add_command_tests(suite);
    add_script_tests(suite);
    add_output_tests(suite);
    add_prompt_tests(suite);
    add_grouping_tests(suite);
    add_rc_tests(suite);
    add_format_tests(suite);
    add_terminal_tests(suite);
    add_clock_tests(suite);
    add_trace_tests(suite);
    add_caller_tests(suite);
    add_compare_tests(suite);
    add_noise_tests(suite);
    add_span_tests(suite);
    add_check_tests(suite);
    add_every_view_tests(suite);
    add_manual_tests(suite);
    return suite;
}
