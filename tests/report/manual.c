// The examples in the manual print what it shows.

#include "report/suite.h"

// An example is "$ COMMAND" in a `console` block, and then its output. `cat` shows a file that later ones use.
static void run_example(const char *example)
{
    const char *expected = strchr(example, '\n') + 1;
    g_autofree char *command = g_strndup(example, expected - 1 - example);
    if (g_str_has_prefix(command, "cat ")) {
        test_write_file(command + strlen("cat "), expected);
        return;
    }
    g_autoptr(TestRun) run = test_run("%s 2>&1 | tr -d '\\r'", command);
    ck_assert_msg(strcmp(run->out, expected) == 0, "%s prints:\n%.2000s", command, run->out);
}

START_TEST(the_examples_are_real)
{
    g_autofree char *path = test_source_path("docs/analyze.md"), *manual = NULL;
    ck_assert(g_file_get_contents(path, &manual, NULL, NULL));
    g_auto(GStrv) blocks = g_strsplit(manual, "```console\n", -1);
    ck_assert_int_gt(g_strv_length(blocks), 1);
    for (char **block = blocks + 1; *block; block++) {
        *strstr(*block, "```") = '\0';
        g_auto(GStrv) examples = g_regex_split_simple("^\\$ ", *block, G_REGEX_MULTILINE, 0);
        for (char **example = examples + 1; *example; example++)
            run_example(*example);
    }
}
END_TEST

void add_manual_tests(Suite *suite)
{
    tcase_add_test(test_case_new(suite, "manual"), the_examples_are_real);
}
