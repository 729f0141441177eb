// Real programs, beside valgrind.
#include "heap/heap_tests.h"

static const struct {
    const char *program;
    const char *arguments;
    double tolerance; // an interpreter's start depends on its environment, to which valgrind adds
} runs[] = {
    {"/usr/bin/sqlite3",
     ":memory: 'create table t as with recursive n(i) as (select 1 union all select i + 1 from n where i < 5000) "
     "select i, hex(i) s from n; create index x on t(s); select count(*) from t'",
     0},
    {"/usr/bin/python3", "-s -S -c 'x = [str(i) * 300 for i in range(5000)]'", 0.01},
};

// The number before `word`, in the line that has `label`.
static double figure(const char *summary, const char *label, const char *word)
{
    g_autofree char *pattern = g_strdup_printf("%s.*? ([0-9]+) %s", label, word);
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    ck_assert_msg(g_regex_match(regex, summary, 0, &match), "no %s in %.1000s", label, summary);
    g_autofree char *number = g_match_info_fetch(match, 1);
    return g_ascii_strtod(number, NULL);
}

static void assert_total(json_object *report, const char *column, double expected, double tolerance)
{
    ck_assert_double_eq_tol(test_cell(report, "<Total>", column), expected, 0.5 + expected * tolerance);
}

// valgrind sees Python's small objects only if they come from malloc.
START_TEST(totals_are_valgrinds)
{
    g_autofree char *valgrind = g_find_program_in_path("valgrind");
    if (!valgrind || !g_file_test(runs[_i].program, G_FILE_TEST_EXISTS)) {
        test_skip("valgrind, sqlite3 or python3 is not installed");
        return;
    }
    g_autofree char *summary =
        test_output("PYTHONMALLOC=malloc valgrind --undef-value-errors=no %s %s 2>&1 </dev/null | tr -d ,",
                    runs[_i].program, runs[_i].arguments);
    g_free(test_output("PYTHONMALLOC=malloc collect -o x.er -p off -H on %s %s </dev/null", runs[_i].program,
                       runs[_i].arguments));
    g_autoptr(json_object) report = test_report("-metrics e.heapalloccnt:e.heapallocbytes:e.heapleakbytes x.er");
    assert_total(report, "e.heapalloccnt", figure(summary, "total heap usage:", "allocs"), runs[_i].tolerance);
    assert_total(report, "e.heapallocbytes", figure(summary, "total heap usage:", "bytes"), runs[_i].tolerance);
    assert_total(report, "e.heapleakbytes", figure(summary, "in use at exit:", "bytes"), runs[_i].tolerance);
}
END_TEST

// runtime.c knows its leaks exactly, so the rest of what valgrind finds in use is what libc holds.
START_TEST(held_bytes_are_the_rest_of_what_is_in_use)
{
    if (!has_program("valgrind") || !build_program("cc -O2", "heap/programs/runtime.c"))
        return;
    g_autofree char *in_use = test_output("valgrind --run-libc-freeres=no ./program </dev/null 2>&1 | tr -d , | "
                                          "sed -n 's/.*in use at exit://p'; collect -H on ./program </dev/null >lines");
    g_autoptr(json_object) report = test_report("-metrics i.heapheldbytes:i.heapleakbytes");
    double held = g_ascii_strtod(in_use, NULL) - test_cell(report, "<Total>", "i.heapleakbytes");
    ck_assert_double_eq_tol(test_cell(report, "<Total>", "i.heapheldbytes"), held, held / 100);
    ck_assert_double_gt(test_cell(report, "kept", "i.heapheldbytes"), 0.9 * held);
}
END_TEST

void add_peer_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "peers");
    tcase_add_loop_test(tests, totals_are_valgrinds, 0, G_N_ELEMENTS(runs));
    tcase_add_test(tests, held_bytes_are_the_rest_of_what_is_in_use);
}
