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
    {"/usr/bin/python3", "-I -S -c 'x = [str(i) * 300 for i in range(5000)]'", 0.01},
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

START_TEST(totals_are_valgrinds)
{
    g_autofree char *valgrind = g_find_program_in_path("valgrind");
    if (!valgrind || !g_file_test(runs[_i].program, G_FILE_TEST_EXISTS)) {
        test_skip("valgrind, sqlite3 or python3 is not installed");
        return;
    }
    g_autofree char *summary = test_output("valgrind --undef-value-errors=no %s %s 2>&1 </dev/null | tr -d ,",
                                           runs[_i].program, runs[_i].arguments);
    g_free(test_output("collect -o x.er -p off -H on %s %s </dev/null", runs[_i].program, runs[_i].arguments));
    g_autoptr(json_object) report = test_report("-metrics e.heapalloccnt:e.heapallocbytes:e.heapleakbytes x.er");
    assert_total(report, "e.heapalloccnt", figure(summary, "total heap usage:", "allocs"), runs[_i].tolerance);
    assert_total(report, "e.heapallocbytes", figure(summary, "total heap usage:", "bytes"), runs[_i].tolerance);
    assert_total(report, "e.heapleakbytes", figure(summary, "in use at exit:", "bytes"), runs[_i].tolerance);
}
END_TEST

void add_peer_tests(Suite *suite)
{
    tcase_add_loop_test(test_case_new(suite, "peers"), totals_are_valgrinds, 0, G_N_ELEMENTS(runs));
}
