// Callers, trees, hidden frames and the summary, as users see them. tests/metrics checks the arithmetic.

#include "report/suite.h"
#include "support/programs.h"

static void assert_column(const char *arguments, const char *key, const char *expected)
{
    g_autoptr(json_object) report = test_report("%s", arguments);
    g_autofree char *column = column_of(report, key);
    ck_assert_msg(strcmp(column, expected) == 0, "%s: %s is\n%.1000s\nand not\n%s", arguments, key, column, expected);
}

START_TEST(a_fragment_grows_and_shrinks_at_both_ends)
{
    write_app();
    assert_prints(
        "analyze -printmode csv -metrics e.samples -csingle add -cprepend run -cappend run -crmfirst -crmlast "
        "-crmlast app.folded 2>/dev/null | grep ,self, | tr -d '\\r'",
        "50,1,add,self,add\n50,1,run > add,self,add\n0,1,run > add > run,self,run\n"
        "0,1,add > run,self,run\n50,1,add,self,add\n50,1,add,self,add\n");
    assert_refused("analyze -crmfirst app.folded", "-csingle FUNCTION starts one");
    g_autoptr(TestRun) run = test_run("analyze -csingle scan -cappend main app.folded");
    assert_contains(run->err, "scan > main is on no stack");
}
END_TEST

START_TEST(panels_follow_the_order_and_limit_of_functions)
{
    write_app();
    assert_column("-limit 2 -callers-callees app.folded", "function", "<Total> <Total> scan scan scan");
    assert_column("-sort i.samples -limit 2 -gprof app.folded", "name", "<Total> main <Total> main read run");
}
END_TEST

START_TEST(a_name_that_is_not_one_function_lists_candidates)
{
    test_write_file("a.folded", "main;_ZN3app4findEi 1\nmain;_ZN3app4findEd 2\n");
    assert_refused("analyze -csingle app::find a.folded", "1  app::find(double)\n  2  app::find(int)");
    assert_refused("analyze -fsingle find a.folded", "did you mean\n  app::find(double)\n  app::find(int)");
    assert_refused("analyze -csingle mian a.folded", "did you mean\n  main");
    assert_refused("analyze -csingle app::find 3 a.folded", "`3` is not the number");
    assert_column("-fsingle app::find 2 a.folded", "e.samples", "1");
    assert_column("-fsingle 'app::find( double )' a.folded", "e.samples", "2");
    assert_column("-fsingle _ZN3app4findEi a.folded", "e.samples", "1");
}
END_TEST

START_TEST(skips_add_up_and_an_rc_file_may_hold_them)
{
    write_app();
    test_write_file("a.rc", "skip ^scan$\nskip nothing_here\nobject_hide libnone.so\n");
    assert_column("-rc a.rc -skip add app.folded", "name", "<Total> read run main");
    assert_column("-rc a.rc -skip '' app.folded", "name", "<Total> scan add read main run");
    g_autoptr(TestRun) run = test_run("analyze -rc a.rc -skip absent app.folded");
    ck_assert_str_eq(run->err, "analyze: warning: -skip 'absent' matches no function\n");
    assert_refused("analyze -skip '(' app.folded", "regular expression");
}
END_TEST

START_TEST(a_branch_that_any_run_keeps_has_a_value_in_all)
{
    test_write_file("old.folded", "main;big 999\nmain;grown 1\n");
    test_write_file("new.folded", "main;big 999\nmain;grown 500\n");
    assert_column("-compare on -calltree old.folded new.folded", "a.samples",
                  "[ 1000, 1499 ] [ 1000, 1499 ] [ 999, 999 ] [ 1, 500 ]");
}
END_TEST

START_TEST(a_limit_takes_the_smallest_branches_of_a_tree)
{
    test_write_file("a.folded", "main;a;x 50\nmain;a;y 5\nmain;b 40\n");
    assert_column("-limit 5 -calltree a.folded", "name", "<Total> main a x b");
    assert_column("-define 'most = max(hwc: HWCINT)' -metrics most -tree_depth 2 -calltree a.folded", "a.most",
                  "50 50 50 50 40");
}
END_TEST

START_TEST(template_arguments_may_be_left_out_of_a_name)
{
    test_write_file("a.folded", "main;sort<int> 1\nmain;sort<long> 2\nmain;heap<int> 4\nmain;heap<int>::top<a> 8\n");
    assert_column("-csingle heap a.folded", "a.samples", "4 4");
    assert_column("-csingle sort 2 a.folded", "a.samples", "2 2");
    assert_refused("analyze -csingle sort a.folded", "2 functions are called `sort`");
}
END_TEST

START_TEST(deep_recursion_is_pruned)
{
    g_autoptr(GString) text = g_string_new("main");
    for (int i = 0; i < 20000; i++)
        g_string_append(text, ";f;g");
    test_write_file("a.folded", g_string_append(text, " 7\n")->str);
    assert_column("-csingle f a.folded", "a.samples", "7 0 0 7");
    assert_column("-calltree bottom-up a.folded", "name", "<Total> g f g f g f g f");
}
END_TEST

static void assert_finding(json_object *summary, const char *section, const char *metric, const char *function)
{
    json_object *rows = json_object_object_get(summary, "rows");
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        json_object *row = json_object_array_get_idx(rows, i);
        if (g_strcmp0(json_object_get_string(json_object_object_get(row, "section")), section) == 0 &&
            g_strcmp0(json_object_get_string(json_object_object_get(row, "metric")), metric) == 0) {
            ck_assert_str_eq(json_object_get_string(json_object_object_get(row, "function")), function);
            return;
        }
    }
    ck_abort_msg("the summary has no %s for %s", section, metric);
}

static void assert_summary(void)
{
    g_autoptr(json_object) summary = test_report("-summary a.er");
    assert_finding(summary, "function", "user", "compare");
    assert_finding(summary, "function", "sleep", "nap");
    assert_finding(summary, "function", "mutexwait", "queue_up");
    assert_finding(summary, "lock", "sync", "queue_up");
    assert_finding(summary, "file", "iotime", "save");
    assert_finding(summary, "leak", "heapleakbytes", "forget");
    g_autofree char *page = test_output("analyze -printmode html -summary a.er");
    assert_contains(page, "ledger_lock: 1 wait");
    g_autofree char *text = test_output("analyze -summary a.er");
    assert_contains(text, "ledger_lock: 1 wait");
    assert_contains(text, "saved.txt");
}

static void assert_objects(void)
{
    g_autoptr(json_object) whole = test_report("-metrics total -objects a.er");
    g_autoptr(json_object) hidden = test_report("-metrics total -object_hide libc a.er");
    ck_assert_double_gt(test_cell(whole, "<libc.so.6>", "e.total"), 0.3);
    ck_assert_double_eq(test_cell(hidden, "<libc.so.6>", "e.total"), test_cell(whole, "<libc.so.6>", "e.total"));
    ck_assert_double_eq(test_cell(hidden, "<libc.so.6>", "i.total"), test_cell(whole, "<libc.so.6>", "i.total"));
    g_autoptr(json_object) callers = test_report("-metrics total -object_hide libc.so.6 -csingle compare a.er");
    ck_assert_double_eq(test_cell(callers, "<libc.so.6>", "a.total"), test_cell(hidden, "compare", "i.total"));

    g_autoptr(json_object) cut = test_report("-metrics total -object_api '<libc.so.6>' a.er");
    g_autofree char *names = column_of(cut, "name");
    ck_assert_ptr_null(strstr(names, " compare"));
    ck_assert_double_eq(test_cell(cut, "arrange", "i.total"), test_cell(hidden, "arrange", "i.total"));
    assert_prints("analyze -object_select all -object_hide all -objects_default -object_list a.er | grep -c ^hide || :",
                  "0\n");
}

START_TEST(costs_behind_libraries_come_home_to_the_program)
{
    if (!build_program("g++ -O0 -g -pthread", "report/programs/plumbed.cc"))
        return;
    g_free(test_output("collect -p hi -H on -i on -s on -o a.er ./program 2>&1"));
    assert_summary();
    assert_objects();
    assert_prints("analyze -leaks a.er | grep -c new_allocator || :", "0\n");
    assert_prints("analyze -plumbing off -leaks a.er | grep -c 'new_allocator<char>::allocate'", "1\n");
    // The vector and its bytes differ only in frames of the library.
    assert_column("-plumbing on -leaks a.er", "heapleakcnt", "2 2");
}
END_TEST

void add_caller_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "callers");
    tcase_add_test(tests, a_fragment_grows_and_shrinks_at_both_ends);
    tcase_add_test(tests, panels_follow_the_order_and_limit_of_functions);
    tcase_add_test(tests, a_name_that_is_not_one_function_lists_candidates);
    tcase_add_test(tests, skips_add_up_and_an_rc_file_may_hold_them);
    tcase_add_test(tests, a_branch_that_any_run_keeps_has_a_value_in_all);
    tcase_add_test(tests, a_limit_takes_the_smallest_branches_of_a_tree);
    tcase_add_test(tests, template_arguments_may_be_left_out_of_a_name);
    tcase_add_test(tests, deep_recursion_is_pruned);
    tcase_add_test(tests, costs_behind_libraries_come_home_to_the_program);
}
