// -lines, -pcs and -source, held to what the program is known to do at each line.
#include "code/suite.h"

static const char *const compilers[] = {"gcc -g -O2", "gcc -gdwarf-4 -O0", "clang -g -O1"};

START_TEST(the_hot_line_is_found_and_marked)
{
    ck_assert(build_hot("gcc -g -O2"));
    g_free(test_output("collect -O a.er -p hi ./hot 250"));
    g_autoptr(json_object) lines = test_report("-metrics e.%%totalcpu:i.totalcpu -lines a.er");
    ck_assert_ptr_eq(row_at(lines, 1), line_row(lines, "spin", marked_line("hot.c", "HOT")));
    ck_assert_double_gt(number_of(row_at(lines, 1), "e%totalcpu"), 50);
    ck_assert_double_eq_tol(column_sum(lines, "e.totalcpu"), test_cell(lines, "<Total>", "e.totalcpu"), 1e-9);
    g_autoptr(json_object) pcs = test_report("-metrics e.totalcpu -pcs a.er");
    ck_assert_double_eq_tol(column_sum(pcs, "e.totalcpu"), test_cell(lines, "<Total>", "e.totalcpu"), 1e-9);

    g_autofree char *marked = test_output("analyze -metrics e.totalcpu -source hot.c a.er | grep '^##'");
    ck_assert_msg(g_regex_match_simple("\\A[^\n]*// HOT\n\\z", marked, 0, 0), "%s", marked);
    g_autofree char *all = test_output("analyze -metrics i.totalcpu -sthresh 0 -source hot.c a.er | grep '^##'");
    assert_contains(all, "CALLS_MIX");

    // A function's listing holds what is inlined in it.
    g_autoptr(json_object) folded = test_report("-metrics e.totalcpu -inline off a.er");
    g_autoptr(json_object) blend = test_report("-metrics e.totalcpu -source blend a.er");
    ck_assert_double_gt(column_sum(blend, "e.totalcpu"), 0);
    ck_assert_double_eq_tol(column_sum(blend, "e.totalcpu"), test_cell(folded, "blend", "e.totalcpu"), 1e-9);
}
END_TEST

static void assert_bytes(json_object *report, const char *function, const char *file, const char *mark,
                         double exclusive, double inclusive)
{
    json_object *row = line_row(report, function, marked_line(file, mark));
    ck_assert_msg(number_of(row, "e.heapallocbytes") == exclusive && number_of(row, "i.heapallocbytes") == inclusive,
                  "%s: %s", mark, json_object_get_string(row));
}

START_TEST(each_line_has_what_it_allocates_and_calls)
{
    if (!build_hot(compilers[_i]))
        return;
    record_heap("");
    g_autoptr(json_object) lines = test_report("-metrics heapallocbytes -lines a.er");
    assert_bytes(lines, "descend", "hot.c", "AFTER_RECURSION", 5000, 5000);
    assert_bytes(lines, "descend", "hot.c", "RECURS", 0, 4000); // once, however deep
    assert_bytes(lines, "main", "hot.c", "CALLS_DESCEND", 0, 5000);
    assert_bytes(lines, "main", "hot.c", "CALLS_BLEND", 0, 300);
    assert_bytes(lines, "blend", "hot.c", "CALLS_GRAB", 0, 300);
    assert_bytes(lines, "grab", "mix.h", "INLINED_MALLOC", 370, 370);

    g_autoptr(json_object) folded = test_report("-metrics heapallocbytes -inline off -lines a.er");
    assert_bytes(folded, "blend", "hot.c", "CALLS_GRAB", 300, 300);
    g_autoptr(json_object) blend = test_report("-metrics heapallocbytes -source blend a.er");
    assert_bytes(blend, "blend", "hot.c", "CALLS_GRAB", 0, 300);
    assert_bytes(blend, "grab", "mix.h", "INLINED_MALLOC", 300, 300);
    ck_assert_str_eq(warnings_of(blend), "[]");

    g_autofree char *listed = test_output("analyze -metrics e.heapalloccnt -source descend a.er | sed '1,/^descend:/d'"
                                          " | sed -E 's/^(##)?( +[0-9]+)+(  |$)//'");
    g_autofree char *written = test_output("sed -n '/void descend/,/^}/p' src/hot.c");
    ck_assert_str_eq(listed, written);
}
END_TEST

START_TEST(own_metrics_and_filters_apply)
{
    ck_assert(build_hot("gcc -g -O2"));
    record_heap("");
    g_autoptr(json_object) own =
        test_report("-define 'biggest = max(heap: HSIZE)' -metrics i.biggest -source main a.er");
    json_object *descend = line_row(own, "main", marked_line("hot.c", "CALLS_DESCEND"));
    json_object *blend = line_row(own, "main", marked_line("hot.c", "CALLS_BLEND"));
    ck_assert(number_of(descend, "i.biggest") == 1000 && number_of(descend, "hot") == 1);
    ck_assert(number_of(blend, "i.biggest") == 300 && number_of(blend, "hot") == 0);
    g_autoptr(json_object) small = test_report("-filters 'HSIZE < 100' -metrics heapallocbytes -source grab a.er");
    assert_bytes(small, "grab", "mix.h", "INLINED_MALLOC", 70, 70);
}
END_TEST

static double bytes_passing(const char *filter)
{
    g_autoptr(json_object) report = test_report("-filters '%s' -metrics e.heapallocbytes a.er", filter);
    return test_cell(report, "<Total>", "e.heapallocbytes");
}

START_TEST(filters_test_lines_and_instructions)
{
    ck_assert(build_hot("gcc -g -O2"));
    record_heap("");
    int recurs = marked_line("hot.c", "RECURS"), after = marked_line("hot.c", "AFTER_RECURSION");
    int calls = marked_line("hot.c", "CALLS_DESCEND");
    g_autofree char *some = g_strdup_printf("LINE(\"hot.c:%d\") SOME IN STACKL", recurs);
    g_autofree char *ordered =
        g_strdup_printf("(LINE(\"hot.c:%d\"), LINE(\".*/src/hot.c:%d\")) ORDERED IN STACKL", calls, after);
    ck_assert_double_eq(bytes_passing(some), 4000);
    ck_assert_double_eq(bytes_passing(ordered), 1000);
    ck_assert_double_eq(bytes_passing("LEAFL IN LINE(\"mix.h:.*\")"), 370);
    ck_assert_double_eq(bytes_passing("LEAFI IN PC(\"blend\\+.*\")"), 300);

    g_autoptr(json_object) pcs = test_report("-metrics i.heapallocbytes -pcs a.er");
    g_autofree char *by_address =
        g_strdup_printf("PC(\"0x%x\") SOME IN STACKI", (unsigned)number_of(line_row(pcs, "descend", recurs), "pc"));
    ck_assert_double_eq(bytes_passing(by_address), 4000);
    g_autoptr(TestRun) mixed = test_run("analyze -filters 'FNAME(\"main\") SOME IN STACKL' a.er");
    assert_contains(mixed->err, "name them with LINE(");
}
END_TEST

START_TEST(a_comparison_has_both_runs_at_each_line)
{
    ck_assert(build_hot("gcc -g -O2"));
    record_heap("");
    g_free(test_output("sed -i 's/malloc(1000)/malloc(2000)/' src/hot.c && mv a.er old.er"));
    ck_assert(build_hot("gcc -g -O2"));
    record_heap("");
    static const char *const views[] = {"-lines", "-source descend"};
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        g_autoptr(json_object) report = test_report("-compare on -metrics e.heapallocbytes %s old.er a.er", views[i]);
        json_object *row = line_row(report, "descend", marked_line("hot.c", "AFTER_RECURSION"));
        ck_assert_str_eq(text_of(row, "e.heapallocbytes"), "[ 5000, 10000 ]");
        if (i > 0)
            assert_contains(warnings_of(report), "has changed between old.er and a.er");
    }
}
END_TEST

START_TEST(source_text_stays_text)
{
    test_write_file("odd.c", "\xef\xbb\xbf#include <stdlib.h>\r\n"
                             "void *volatile kept; // \x1b[2J \xff \xe2\x80\xae\r"
                             "int main(void) {\r\n"
                             "\tkept =\tmalloc(7);\r\n"
                             "}");
    g_free(test_output("gcc -w -g odd.c -o hot"));
    record_heap("");
    g_autofree char *text = test_output("analyze -metrics e.heapallocbytes -source odd.c a.er");
    assert_contains(text, "1  #include <stdlib.h>\n");
    assert_contains(text, "2  void *volatile kept; // \\x1b[2J \\xff \\u202e\n");
    assert_contains(text, "7 B     4          kept =  malloc(7);\n");
    assert_contains(text, "5  }\n");
    g_autoptr(json_object) report = test_report("-metrics e.heapallocbytes -source main a.er");
    ck_assert_str_eq(text_of(line_row(report, "main", 4), "text"), "\tkept =\tmalloc(7);");
}
END_TEST

START_TEST(what_cannot_be_listed_is_explained)
{
    static const char *const cases[][2] = {
        {"-source descend a.er", "descend has no line information: compile with -g"},
        {"-source descen a.er", "did you mean\n  descend"},
        {"-source other.c a.er", "nothing was recorded in a source file called `other.c`"},
        {"-disasm main a.folded", "no load object was recorded"},
        {"-sthresh 101 -source main a.er", "from 0 to 100"},
        {"-dcc colour -source main a.er", "'colour' is no class"},
        {"-debugdir nowhere a.er", "cannot read nowhere"},
    };
    ck_assert(build_hot("gcc -O2"));
    record_heap("");
    test_write_file("a.folded", "main;run 5\n");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(TestRun) run = test_run("analyze %s", cases[i][0]);
        ck_assert_msg(run->status == 2, "%s: status %d", cases[i][0], run->status);
        assert_contains(run->err, cases[i][1]);
    }
    g_autoptr(json_object) lines = test_report("-cc all -scc basic:t=50 -metrics e.samples -lines a.folded");
    ck_assert_double_eq(test_cell(lines, "<Function: run, instructions without line numbers>", "e.samples"), 5);
    assert_contains(warnings_of(lines), "no function has line information");
}
END_TEST

void add_line_tests(Suite *suite)
{
    TCase *lines = test_case_new(suite, "lines");
    tcase_add_test(lines, the_hot_line_is_found_and_marked);
    tcase_add_loop_test(lines, each_line_has_what_it_allocates_and_calls, 0, G_N_ELEMENTS(compilers));
    tcase_add_test(lines, own_metrics_and_filters_apply);
    tcase_add_test(lines, filters_test_lines_and_instructions);
    tcase_add_test(lines, a_comparison_has_both_runs_at_each_line);
    tcase_add_test(lines, source_text_stays_text);
    tcase_add_test(lines, what_cannot_be_listed_is_explained);
}
