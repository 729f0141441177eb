// `collect -h` on programs that know their own counts.
#include "counters/suite.h"

static bool build_faults(const char *flags, const char *event)
{
    g_autofree char *command = g_strconcat("cc -O2 -g ", flags, NULL);
    return can_count(event) && build_program(command, "counters/programs/faults.c");
}

START_TEST(faults_are_counted_in_threads_and_descendants)
{
    if (!build_faults(_i == 1 ? "-static" : "", "page-faults"))
        return;
    g_autofree char *lines =
        test_output("%scollect -o x.er -h page-faults,5,minor-faults,5000 ./program", _i == 2 ? drop_privilege() : "");
    assert_expectations(lines, "x.er");
    double faults = total_of("i.page_faults", "");
    ck_assert_double_eq_tol(total_of("i.minor_faults", ""), faults, faults * 0.02);
    ck_assert_double_eq_tol(total_of("i.page_faults", "-filters 'CMDLINE =~ \"exec\" || EXPID == 3'"), 600, 110);
}

START_TEST(the_recording_can_be_narrowed)
{
    if (!build_faults("", "page-faults"))
        return;
    g_autofree char *lines = test_output("collect -y USR1 -o x.er -h page-faults,5 ./program pause");
    assert_expectations(lines, "x.er");
    g_free(test_output("collect -F off -h page-faults,5 ./program"));
    ck_assert_double_eq_tol(total_of("i.page_faults", ""), 3150, 150);
}

START_TEST(a_stack_is_followed_beyond_its_copy)
{
    if (!build_faults("", "page-faults"))
        return;
    g_autofree char *lines = test_output("collect -o x.er -h page-faults,5 ./program deep & " UNTIL(
        "analyze -metrics i.page_faults x.er 2>&1 | grep from_afar >&2") "touch seen; wait $!");
    assert_expectations(lines, "x.er");
}

START_TEST(switches_have_their_stacks_or_are_refused)
{
    if (!build_faults("", "context-switches"))
        return;
    g_autofree char *lines = test_output("collect -o x.er -h context-switches,1 ./program nap");
    assert_expectations(lines, "x.er");
    g_autoptr(TestRun) run = test_run("%scollect -h cs ./program nap", drop_privilege());
    if (run->status == 0)
        assert_expectations(run->out, "x.er");
    else
        assert_contains(run->err, "perf_event_paranoid");
}

START_TEST(a_breakpoint_counts_each_write)
{
    if (!build_faults("-no-pie", "mem:0x1000"))
        return;
    g_free(test_output("collect -h mem:$(nm program | sed -n 's/ . watched$//p')/8:w:u ./program watch"));
    g_autoptr(json_object) report = test_report("-define 'hits = sum(hwc: HWCINT)' -metrics e.hits");
    ck_assert_double_eq(test_cell(report, "write_watched", "e.hits"), 300);
    g_autoptr(json_object) data = test_report("-define 'hits = sum(hwc: HWCINT)' -metrics d.hits -dataobjects");
    ck_assert_double_eq(test_cell(data, "watched", "d.hits"), 300);
}

START_TEST(data_addresses_find_their_objects)
{
    if (!build_faults("", "page-faults"))
        return;
    g_free(test_output("collect -p off -H on -h cpu-clock,page-faults,1 ./program data"));
    g_autofree char *site =
        test_output("printf 'make_rows (faults.c:%%d)' "
                    "$(grep -n 'return malloc' \"$RK_SOURCE_DIR\"/tests/counters/programs/faults.c | cut -d: -f1)");
    g_autofree char *file = test_output("printf %%s \"$(realpath mapped)\"");
    g_autoptr(json_object) objects = test_report("-dataobjects");
    ck_assert_double_eq_tol(test_cell(objects, "table", "d.page_faults"), 300, 2);
    ck_assert_double_eq_tol(test_cell(objects, site, "d.page_faults"), 500, 2);
    ck_assert_double_eq_tol(test_cell(objects, "<Stack>", "d.page_faults"), 405, 15);
    ck_assert_double_eq(test_cell(objects, file, "d.page_faults"), 100);
    ck_assert_double_eq_tol(test_cell(objects, "<Anonymous>", "d.page_faults"), 750, 51);
    g_autofree char *text = test_output("analyze -norc -dataobjects 2>/dev/null");
    ck_assert_msg(!strstr(text, "Clock") && !strstr(text, "<unknown>"), "%.500s", text);
    g_autoptr(json_object) nodes = test_report("-filters 'DATAOBJ =~ \"^make_nodes\"' -dataobjects mappings");
    ck_assert_double_eq_tol(test_cell(nodes, "[heap]", "d.page_faults"), 400, 4);
    g_autoptr(json_object) pages = test_report("-filters 'DATAOBJ == \"table\"' -dataobjects pages");
    ck_assert_double_eq_tol(json_object_array_length(json_object_object_get(pages, "rows")), 301, 2);
    g_autoptr(json_object) mappings = test_report("-dataobjects mappings");
    ck_assert_double_eq(test_cell(mappings, file, "d.page_faults"), 100);
}

START_TEST(a_total_is_that_of_perf_stat)
{
    static const char *const events[] = {"page-faults", "instructions", "branches"};
    g_autoptr(TestRun) peer = test_run("perf stat -e page-faults true");
    if (peer->status != 0)
        test_skip("perf stat does not run here");
    if (peer->status != 0 || !build_faults("-static", events[_i]))
        return;
    g_autofree char *count = test_output(
        "perf stat -x, -e %s:u ./program 2>&1 >/dev/null | awk -F, '{ n += $1 } END { print n }'", events[_i]);
    g_free(test_output("collect -p off -h %s:u ./program", events[_i]));
    double expected = g_ascii_strtod(count, NULL);
    ck_assert_double_eq_tol(total_of("i.n", "-define 'n = sum(hwc: HWCINT)'"), expected, expected * 0.02);
}

START_TEST(the_list_and_the_choice_are_of_what_opens)
{
    g_autoptr(TestRun) refused = test_run("%scollect -h auto touch ran; test ! -e ran", lock_down());
    ck_assert_int_eq(refused->status, 0);
    assert_contains(refused->err, "no event to count");
    if (!can_count("page-faults"))
        return;
    g_autofree char *list = test_output("collect -h");
    assert_contains(list, "Usage");
    assert_contains(list, "  minor-faults ");
    g_free(test_output("collect -h auto true"));
    ck_assert_double_gt(total_of("i.page_faults", ""), 10);
}

void add_overflow_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "overflows");
    tcase_add_loop_test(tests, faults_are_counted_in_threads_and_descendants, 0, 3);
    tcase_add_test(tests, the_recording_can_be_narrowed);
    tcase_add_test(tests, a_stack_is_followed_beyond_its_copy);
    tcase_add_test(tests, switches_have_their_stacks_or_are_refused);
    tcase_add_test(tests, a_breakpoint_counts_each_write);
    tcase_add_test(tests, data_addresses_find_their_objects);
    tcase_add_loop_test(tests, a_total_is_that_of_perf_stat, 0, 3);
    tcase_add_test(tests, the_list_and_the_choice_are_of_what_opens);
}
