// A traced call's packet and a clock packet in that call meet in the row of the function that was called.
#include "language/suite.h"

static bool record_store(void)
{
    if (!build_program("cc -O2 -g -pthread", "language/programs/store.c"))
        return false;
    g_free(test_output("collect -H on -i on -s on -o x.er ./program"));
    return true;
}

START_TEST(the_called_function_has_inclusive_values_and_its_caller_the_exclusive_ones)
{
    static const struct {
        const char *metric, *caller, *callee;
        double own, inclusive;
    } calls[] = {
        {"iowritecnt", "append_log", "write", 50, 52},         {"iowritebytes", "print_receipt", "write", 7, 408},
        {"ioothercnt", "flush_with", "fsync", 5, 2},           {"ioothercnt", "flush_with", "fdatasync", 5, 3},
        {"ioreadcnt", "read_cache", "read", 999, 1000},        {"heapalloccnt", "parse_request", "malloc", 40, 43},
        {"syncn", "update_table", "pthread_mutex_lock", 1, 1},
    };
    if (!record_store())
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
        g_autoptr(json_object) report =
            test_report("-define 'x = %s' -metrics e.x:i.x -functions x.er", calls[i].metric);
        ck_assert_double_eq(test_cell(report, calls[i].caller, "e.x"), calls[i].own);
        ck_assert_double_eq(test_cell(report, calls[i].callee, "e.x"), 0);
        ck_assert_double_eq(test_cell(report, calls[i].callee, "i.x"), calls[i].inclusive);
        ck_assert_ptr_null(test_row(report, "<Traced-call>"));
    }

    // The program waits 0.1 s for the lock, and about 0.4 s in a read.
    g_autoptr(json_object) times = test_report("-metrics i.total:i.iotime:i.sync -functions x.er");
    ck_assert_double_gt(MIN(test_cell(times, "read", "i.total"), test_cell(times, "read", "i.iotime")), 0.1);
    ck_assert_double_gt(
        MIN(test_cell(times, "pthread_mutex_lock", "i.total"), test_cell(times, "pthread_mutex_lock", "i.sync")), 0.09);

    g_autoptr(json_object) panel = test_report("-metrics i.iowritecnt -csingle write x.er");
    ck_assert_double_eq(test_cell(panel, "append_log", "a.iowritecnt"), 50);
}
END_TEST

START_TEST(tests_of_the_stack_see_the_called_function_and_those_of_the_leaf_its_caller)
{
    static const char *const checks[] = {
        "sum(io: IONBYTE where FNAME(\"write\") SOME IN STACK) == 408",
        "count(io where (FNAME(\"flush_with\"), FNAME(\"fsync\")) ORDERED IN STACK) == 2",
        "count(io where CALLS(FNAME(\"main\"), FNAME(\"fdatasync\"))) == 3",
        "count(io where LEAF IN FNAME(\"flush_with\")) == 5",
        "count(io where LEAF IN FNAME(\"write\")) == 0",
        "count(heap where CALLS(FNAME(\"load_index\"), FNAME(\"calloc\"))) == 3",
        "count(heap where CALLS(FNAME(\"parse_request\"), FNAME(\"c?free\"))) == 40",
    };
    if (!record_store())
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        g_autoptr(json_object) report = test_report("-define 'x = %s' -metrics e.x -functions x.er", checks[i]);
        ck_assert_msg(test_cell(report, "<Total>", "e.x") == 1, "%s", checks[i]);
    }
}
END_TEST

void add_callee_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "callees");
    tcase_add_test(tests, the_called_function_has_inclusive_values_and_its_caller_the_exclusive_ones);
    tcase_add_test(tests, tests_of_the_stack_see_the_called_function_and_those_of_the_leaf_its_caller);
}
