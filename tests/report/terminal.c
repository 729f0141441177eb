// Tables on a pseudo-terminal.

#include "report/suite.h"

#include <locale.h>
#include <pty.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

#define LONG_NAME                                                                                          \
    "void store::Index<std::basic_string<char, std::char_traits<char>>, std::vector<int, Pool<int>>>::put" \
    "<Key const&>(Key const&, unsigned long)"

static char *on_terminal(int width, const char *arguments)
{
    g_autofree char *command = g_strconcat("analyze ", arguments, NULL);
    int terminal = -1, status = 0;
    pid_t child = forkpty(&terminal, NULL, NULL, &(struct winsize){.ws_row = 24, .ws_col = width});
    ck_assert_int_ge(child, 0);
    if (child == 0) {
        execlp("sh", "sh", "-c", command, NULL);
        _exit(EXIT_FAILURE);
    }
    GString *screen = g_string_new(NULL);
    char buffer[4096];
    for (ssize_t length; (length = read(terminal, buffer, sizeof buffer)) > 0;)
        g_string_append_len(screen, buffer, length);
    close(terminal);
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_msg(status == 0, "%s", screen->str);
    g_string_replace(screen, "\r\n", "\n", 0);
    return g_string_free(screen, FALSE);
}

// As the C library measures it.
static int widest_line(const char *screen)
{
    ck_assert_ptr_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));
    int widest = 0, width = 0;
    for (const char *at = screen; *at; at = g_utf8_next_char(at)) {
        width = *at == '\n' ? 0 : width + wcwidth(g_utf8_get_char(at));
        widest = MAX(widest, width);
    }
    return widest;
}

// With only the name as a column, the terminal's width is the name's.
static const struct {
    const char *name;
    int width;
    const char *shown;
} shortenings[] = {
    {"a_rather_long_name(int), line 1870 in \"stl_algo.h\"", 40, "a_rather_long_name(int) stl_algo.h:1870"},
    {"fib(int) + 0x00000057, line 11 in \"p.cc\"", 30, "fib(int)+0x57 p.cc:11"},
    {"<Function: memset, instructions without line numbers>", 30, "memset <no line>"},
    {LONG_NAME, 200, LONG_NAME},
    {LONG_NAME, 110,
     "void store::Index<std::basic_string<...>, std::vector<...>>::put<Key const&>(Key const&, unsigned long)"},
    {LONG_NAME, 70, "void store::Index<...>::put<...>(Key const&, unsigned long)"},
    {LONG_NAME, 40, "void store::Index<...>::put<...>(...)"},
    {LONG_NAME, 33, "store::Index<...>::put<...>(...)"},
    {LONG_NAME, 20, "...put<...>(...)"},
    {"Box<long, long>::operator<<(Box<long, long> const&)", 40, "Box<...>::operator<<(Box<...> const&)"},
    {"Sorter<Record>::operator()(Record*, Record*) const", 36, "Sorter<...>::operator()(...) const"},
    {"<alloc::vec::Vec<Record, Global> as Drop>::drop", 40, "<alloc::vec::Vec<...> as Drop>::drop"},
    {"<static>@0xb83d0 (<libsqlite3.so.0.8.6>)", 28, "<static>@0xb83d0 (<libsql..."},
    {"a_very_long_name_of_a_plain_function", 23, "a_very_lon...n_function"},
    {"関数関数関数関数関数関数関数関数", 20, "関数関数...関数関数"},
};

START_TEST(a_long_name_loses_what_says_least)
{
    g_autofree char *stack = g_strconcat(shortenings[_i].name, " 1\n", NULL);
    test_write_file("long.folded", stack);
    g_autofree char *screen = on_terminal(shortenings[_i].width, "-metrics name long.folded");
    g_autofree char *line = g_strconcat("\n", shortenings[_i].shown, "\n", NULL);
    assert_contains(screen, line);
    g_autofree char *piped = test_output("COLUMNS=20 analyze long.folded");
    assert_contains(piped, shortenings[_i].name);
}
END_TEST

START_TEST(names_that_shortening_makes_equal_are_numbered)
{
    test_write_file("long.folded", "sort<one_very_long_argument>() 2\nsort<another_long_argument>() 1\n");
    g_autofree char *screen = on_terminal(24, "-metrics name long.folded");
    assert_contains(screen, "\nsort<...>()\nsort<...>() #2\n");
}
END_TEST

static const int widths[] = {44, 60, 80, 132};

START_TEST(every_report_fits)
{
    test_write_file("long.folded", "main;" LONG_NAME ";関数関数関数関数関数関数関数関数関数関数関数 123456789\n");
    g_autofree char *screen =
        on_terminal(widths[_i], "-define 'a = samples unit bytes title \"A title of several words\"' "
                                "-define 'b = samples unit ns' -metrics ei.%all -functions -metrics name:samples "
                                "-functions -overview -metric_list -header -describe -explain a long.folded");
    ck_assert_msg(widest_line(screen) <= widths[_i], "%.3000s", screen);
    // Columns that found no room are in a panel below.
    assert_contains(screen, "123,456,789");
    assert_contains(screen, "117.7 MiB");
    assert_contains(screen, "0.123 s");
}
END_TEST

START_TEST(columns_after_wide_characters_line_up)
{
    test_write_file("wide.folded", "関数 2\ne\u0301 1\n");
    g_autofree char *screen = on_terminal(80, "-metrics name:e.samples wide.folded");
    assert_contains(screen, "<Total>        3\n"
                            "関数           2\n"
                            "e\u0301              1\n");
}
END_TEST

START_TEST(default_columns_of_zeros_give_way)
{
    g_free(test_output("collect -p off -H on -i on -o a.er dd if=/dev/zero of=out count=3"));
    const char *reads = "-filters 'IOTYPE == READ' -limit 3 a.er";
    g_autofree char *screen = on_terminal(200, reads), *piped = test_output("analyze %s", reads);
    assert_contains(screen, "Left out, being 0 in these rows: ");
    ck_assert_ptr_null(strstr(screen, "Write"));
    assert_contains(piped, "Write");
    // A ratio to 0 is undefined, but what has appeared must show.
    g_free(test_output("collect -p off -H on -i on -o none.er dd if=/dev/zero of=out count=0 status=none"));
    g_autofree char *ratios = on_terminal(400, "-compare ratio none.er a.er");
    assert_contains(ratios, "Write");
    g_autofree char *tree = on_terminal(200, "-sort iowritebytes -calltree a.er");
    assert_contains(tree, "Write");
    ck_assert_ptr_null(strstr(tree, "Read"));
}
END_TEST

START_TEST(a_terminal_gets_thirty_rows)
{
    g_free(test_output("seq -f 'f%%03g 1' 100 >many.folded"));
    g_autofree char *screen = on_terminal(80, "-functions many.folded");
    assert_contains(screen, "f029\n... and 71 more rows");
    g_autofree char *all = on_terminal(80, "-limit 0 many.folded"),
                    *csv = on_terminal(80, "-printmode csv many.folded");
    ck_assert(g_str_has_suffix(all, "f100\n"));
    assert_contains(csv, "f100");
    assert_prints("analyze many.folded | grep -c ' f[0-9]'", "100\n");
}
END_TEST

void add_terminal_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "terminal");
    tcase_add_loop_test(tests, a_long_name_loses_what_says_least, 0, G_N_ELEMENTS(shortenings));
    tcase_add_test(tests, names_that_shortening_makes_equal_are_numbered);
    tcase_add_loop_test(tests, every_report_fits, 0, G_N_ELEMENTS(widths));
    tcase_add_test(tests, columns_after_wide_characters_line_up);
    tcase_add_test(tests, default_columns_of_zeros_give_way);
    tcase_add_test(tests, a_terminal_gets_thirty_rows);
}
