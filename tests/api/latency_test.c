#include "api/suite.h"

START_TEST(the_long_turns_of_a_loop_are_found_without_markers)
{
    if (!build_program("gcc -O2 -g -fno-inline-functions", "api/programs/event_loop.c"))
        return;
    g_autofree char *out = test_output("collect -O a.er %s ./program", _i ? "-w on" : "");
    char *rest = out;
    double scan = g_ascii_strtod(rest, &rest), save = g_ascii_strtod(rest, NULL);
    g_autoptr(json_object) scans = test_report("-filters 'FNAME(\"scan_all_keys\") IN STACK' -stalls a.er");
    json_object *longest = json_object_array_get_idx(json_object_object_get(scans, "rows"), 0);
    // The thread may be preempted between a wait and its own reading of the clock.
    ck_assert_double_eq_tol(json_object_get_double(json_object_object_get(longest, "length")), scan, 0.1 * scan);
    assert_contains(json_object_to_json_string(longest), "scan_all_keys");
    ck_assert_str_eq(json_object_get_string(json_object_object_get(longest, "idle_wait")), "main");

    g_autoptr(json_object) saves = test_report("-filters 'FNAME(\"save\") IN STACK' -stalls a.er");
    ck_assert_double_eq_tol(test_cell(saves, "read_disk", "length"), save, 0.1 * save);
    ck_assert_double_eq_tol(test_cell(saves, "read_disk", "blocked"), 0.25, 0.025);

    g_autoptr(json_object) both = test_report("-compare on -stalls a.er a.er");
    json_object *lengths = json_object_object_get(test_row(both, "read_disk"), "longest");
    ck_assert_double_eq(json_object_get_double(json_object_array_get_idx(lengths, 1)),
                        test_cell(saves, "read_disk", "length"));
}
END_TEST

START_TEST(processes_have_titles_times_and_parents)
{
    if (!build_program("gcc -O2 -g", "api/programs/titled.c"))
        return;
    g_free(test_output("{ " UNTIL(
        "analyze -processes a.er 2>&1 | grep -q 'server: writer'") "} | "
                                                                   "collect -O a.er ./program with long arguments"));
    g_autofree char *text = test_output("analyze -processes a.er");
    ck_assert_msg(g_regex_match_simple(
                      "s  \\./program with long arguments\\n.*s    server: writer\\n.*s      true last\\n", text, 0, 0),
                  "%s", text);
    g_autoptr(json_object) titled = test_report("-filters 'PROCTITLE == \"server: writer\"' -processes a.er");
    g_autoptr(json_object) all = test_report("-processes a.er");
    const char *name = "./program with long arguments";
    ck_assert_double_eq(test_cell(titled, name, "parent"), 1);
    ck_assert_double_eq(test_cell(all, "true last", "parent"), test_cell(titled, name, "process"));
    ck_assert_double_eq_tol(test_cell(all, "true last", "start"), test_cell(titled, name, "end"), 1e-3);
    ck_assert_double_eq_tol(test_cell(titled, name, "end") - test_cell(titled, name, "start"),
                            test_cell(titled, name, "e.walltime"), 1e-6);
}
END_TEST

static bool has_text(json_object *event, const char *key, const char *text)
{
    return g_strcmp0(json_object_get_string(json_object_object_get(event, key)), text) == 0;
}

static double number_of(json_object *event, const char *key)
{
    return json_object_get_double(json_object_object_get(event, key));
}

START_TEST(a_trace_has_regions_and_arrows)
{
    if (!build_with_library("gcc -O2 -g -pthread", "regions.c"))
        return;
    g_free(test_output(
        "collect -O a.er -w on ./program && analyze -filters 'REGION != \"empty\"' -export trace:a.json a.er"));
    g_autoptr(json_object) trace = json_object_from_file("a.json");
    json_object *events = json_object_object_get(trace, "traceEvents");
    size_t requests = 0, joins = 0;
    for (size_t i = 0; i < json_object_array_length(events); i++) {
        json_object *event = json_object_array_get_idx(events, i), *next = json_object_array_get_idx(events, i + 1);
        requests +=
            has_text(event, "cat", "region") && has_text(event, "name", "request") && has_text(event, "ph", "X");
        if (!has_text(event, "flow_out", "true") || !has_text(event, "name", "WAKE_JOIN"))
            continue;
        joins++;
        ck_assert(has_text(next, "flow_in", "true") && has_text(next, "dur", "0") && has_text(event, "dur", "0"));
        ck_assert(json_object_equal(json_object_object_get(next, "bind_id"), json_object_object_get(event, "bind_id")));
        ck_assert(number_of(event, "tid") != number_of(event, "pid") &&
                  number_of(next, "tid") == number_of(next, "pid"));
        ck_assert_double_le(number_of(event, "ts"), number_of(next, "ts"));
    }
    ck_assert_uint_eq(requests, 300);
    ck_assert_uint_eq(joins, 1);
}
END_TEST

void add_latency_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "latency");
    tcase_add_loop_test(tests, the_long_turns_of_a_loop_are_found_without_markers, 0, 2);
    tcase_add_test(tests, processes_have_titles_times_and_parents);
    tcase_add_test(tests, a_trace_has_regions_and_arrows);
}
