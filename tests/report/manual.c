// The examples in the manual print what it shows.

#include "report/suite.h"
#include "support/programs.h"

// Every figure becomes "#", and the layout that follows from their widths is lost.
static char *outline(const char *text)
{
    g_autoptr(GRegex) figures = g_regex_new("[~+x-]*\\d[\\d.,]*( ([mun]?s|(.i)?B)\\b|%)?", 0, 0, NULL);
    g_autoptr(GRegex) layout = g_regex_new(" |--+", 0, 0, NULL);
    g_autofree char *plain = g_regex_replace_literal(figures, text, -1, 0, "#", 0, NULL);
    return g_regex_replace_literal(layout, plain, -1, 0, "", 0, NULL);
}

// Each line that is shown must have been printed, with any figures. "..." stands for the rest of a line.
static void assert_outline(const char *command, const char *printed, const char *shown)
{
    g_autofree char *rough = outline(printed), *all = g_strconcat("\n", rough, NULL);
    g_auto(GStrv) lines = g_strsplit(shown, "\n", -1);
    for (char **line = lines; *line; line++) {
        bool is_cut = g_str_has_suffix(*line, "...");
        (*line)[strlen(*line) - (is_cut ? strlen("...") : 0)] = '\0';
        g_autofree char *start = outline(*line), *wanted = g_strconcat("\n", start, is_cut ? "" : "\n", NULL);
        ck_assert_msg(!*start || strstr(all, wanted), "%s does not print `%s`:\n%.2000s", command, *line, printed);
    }
}

// An example is "$ COMMAND" in a `console` block, and then its output. `cat` shows a file that later ones use.
static void run_example(const char *example, bool varies)
{
    const char *expected = strchr(example, '\n') + 1;
    g_autofree char *command = g_strndup(example, expected - 1 - example);
    if (g_str_has_prefix(command, "cat ")) {
        test_write_file(command + strlen("cat "), expected);
        return;
    }
    g_autoptr(TestRun) run = test_run("{ %s; } 2>&1 | tr -d '\\r'", command);
    if (varies)
        assert_outline(command, run->out, expected);
    else
        ck_assert_msg(strcmp(run->out, expected) == 0, "%s prints:\n%.2000s", command, run->out);
}

static GPtrArray *pages; // the texts of those that have examples

// Each page's examples run in order, in a folder of their own. A block of measured times is marked `console varies`.
START_TEST(the_examples_are_real)
{
    ck_assert_int_gt(pages->len, 0);
    g_free(test_output("ln -s \"$RK_SOURCE_DIR/examples\" ."));
    g_auto(GStrv) blocks = g_strsplit(pages->pdata[_i], "```console", -1);
    for (char **block = blocks + 1; *block; block++) {
        *strstr(*block, "```") = '\0';
        g_auto(GStrv) examples = g_regex_split_simple("^\\$ ", *block, G_REGEX_MULTILINE, 0);
        for (char **example = examples + 1; *example; example++)
            run_example(*example, g_str_has_prefix(*block, " varies"));
    }
}
END_TEST

// Those that are shown without output, and name no experiment, are tried on one that has every kind of trace.
START_TEST(the_commands_without_output_work)
{
    if (!build_program("g++ -O0 -g -pthread", "report/programs/plumbed.cc"))
        return;
    g_free(test_output("collect -H on -i on -s on -r deadlock ./program 2>&1"));
    g_autofree char *text =
        test_output("cd \"$RK_SOURCE_DIR\"/docs && sed -nE '/[[\\\\]|\\.er/d; s/^( {4})?(analyze -[^#]*).*/\\2/p' "
                    "analyze.md callers.md compare.md groupings.md heap.md io.md language.md locks.md");
    g_auto(GStrv) commands = g_strsplit(g_strchomp(text), "\n", -1);
    ck_assert_int_gt(g_strv_length(commands), 10);
    for (char **command = commands; *command; command++) {
        g_autoptr(TestRun) run = test_run("%s", *command);
        ck_assert_msg(run->status <= 1, "%s: %s", *command, run->err);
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
        if (g_file_get_contents(path, &text, NULL, NULL) && strstr(text, "```console"))
            g_ptr_array_add(pages, g_steal_pointer(&text));
    }
    TCase *tests = test_case_new(suite, "manual");
    tcase_add_test(tests, the_commands_without_output_work);
    tcase_add_loop_test(tests, the_examples_are_real, 0, MAX((int)pages->len, 1));
}
