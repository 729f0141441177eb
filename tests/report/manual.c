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
    g_autoptr(TestRun) run = test_run("{ %s; } 2>&1 | tr -d '\\r'", command);
    ck_assert_msg(strcmp(run->out, expected) == 0, "%s prints:\n%.2000s", command, run->out);
}

static GPtrArray *pages; // the texts of those that have examples

// Each page's examples run in order, in a folder of their own.
START_TEST(the_examples_are_real)
{
    ck_assert_int_gt(pages->len, 0);
    g_auto(GStrv) blocks = g_strsplit(pages->pdata[_i], "```console\n", -1);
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
    // No test is running yet, so nothing here may use Check's assertions.
    g_autofree char *folder = g_build_filename(g_getenv("RK_SOURCE_DIR"), "docs", NULL);
    g_autoptr(GDir) docs = g_dir_open(folder, 0, NULL);
    pages = g_ptr_array_new();
    for (const char *name; docs && (name = g_dir_read_name(docs));) {
        g_autofree char *path = g_build_filename(folder, name, NULL), *text = NULL;
        if (g_file_get_contents(path, &text, NULL, NULL) && strstr(text, "```console\n"))
            g_ptr_array_add(pages, g_steal_pointer(&text));
    }
    tcase_add_loop_test(test_case_new(suite, "manual"), the_examples_are_real, 0, MAX((int)pages->len, 1));
}
