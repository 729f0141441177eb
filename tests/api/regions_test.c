#include "api/suite.h"

static double total_of(const char *definition)
{
    g_autoptr(json_object) report = test_report("-define 'x = %s' -metrics e.x a.er", definition);
    return test_cell(report, "<Total>", "e.x");
}

// The recording's clock is the processor's counter, scaled to the one that the program reads.
#define CLOCK_ERROR 1e-4

static void assert_lengths(const char *tallies)
{
    g_autoptr(json_object) report = test_report("-regions a.er");
    g_auto(GStrv) lines = g_strsplit(tallies, "\n", -1);
    ck_assert_uint_eq(g_strv_length(lines), 5);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, " ", 4);
        double time = test_cell(report, fields[0], "regiontime");
        ck_assert_double_eq(test_cell(report, fields[0], "regioncnt"), g_ascii_strtod(fields[1], NULL));
        ck_assert_msg(time >= g_ascii_strtod(fields[2], NULL) - CLOCK_ERROR &&
                          time <= g_ascii_strtod(fields[3], NULL) + CLOCK_ERROR,
                      "%s, but the profile says %.9f", *line, time);
    }
    ck_assert_double_eq(test_cell(report, "child", "regioncnt"), 1);
    ck_assert_double_eq(test_cell_or_zero(report, "unrecorded", "regioncnt"), 0);
    ck_assert(test_cell(report, "request", "regionmedian") < 0.1 && test_cell(report, "request", "regionmax") >= 0.2);
    // The sleep is in `reply`, and so in `request`.
    ck_assert_double_ge(test_cell(report, "request", "sleep"), 0.55);
    ck_assert_double_eq(test_cell(report, "request", "sleep"), test_cell(report, "reply", "sleep"));
}

START_TEST(every_region_is_a_packet_and_gives_its_length_to_others)
{
    if (!build_with_library("gcc -O2 -g -pthread", "regions.c"))
        return;
    g_autofree char *out = test_output("collect -O a.er -H on ./program");
    assert_lengths(g_strchomp(out));
    ck_assert_double_eq(total_of("count(region where REGION_UNFINISHED)"), 3);
    ck_assert_double_eq(total_of("count(region where REGION_UNFINISHED && REGION == \"left\")"), 3);
    ck_assert_double_eq(total_of("count(region where REGION_PARENT && REGION_PARENT == REGION_ID - 1)"), 301);
    ck_assert_double_eq(total_of("count(region where REGION_TIME != EVT_TIME)"), 0);
    ck_assert_double_eq(inclusive("serve", "regioncnt", "1"), 600);

    const char *slow = "REGION_TIME(\"request\") >= 200ms";
    ck_assert_double_eq(inclusive("serve", "heapallocbytes", slow), 3 * (4321 + 1234));
    ck_assert_double_eq(inclusive("<Total>", "heapallocbytes", "REGION_TIME(\"reply\") >= 0"), 3 * 4321);
    ck_assert_double_eq(inclusive("<Total>", "heapallocbytes", "REGION_TIME(\"request\") < 200ms"), 297 * 1234);
    ck_assert_double_eq(inclusive("<Total>", "heapallocbytes", "REGION_TIME(\"forking\") > 0 && DESCENDANT"), 5555);
    ck_assert_double_eq(inclusive("<Total>", "heapalloccnt", "REGION_TIME(\"no such name\") >= 0"), 0);
    ck_assert_double_ge(inclusive("miss_the_cache", "total", slow), 0.599);

    g_autoptr(json_object) parts = test_report("-compare_by '%s' -metrics heapallocbytes -regions a.er", slow);
    assert_contains(json_object_to_json_string_ext(parts, JSON_C_TO_STRING_PLAIN), "\"regioncnt\":[297,3]");
    assert_contains(json_object_to_json_string_ext(parts, JSON_C_TO_STRING_PLAIN), "\"heapallocbytes\":[366498,16665]");
}
END_TEST

START_TEST(a_preemption_is_in_the_short_region_that_it_made_slow)
{
    if (!build_with_library("gcc -O2 -g", "crowded.c"))
        return;
    g_autofree char *out = test_output("%scollect -O a.er ./program", _i ? "./lockdown install/bin/" : "");
    char *rest = out;
    double waited = g_ascii_strtod(rest, &rest), ran = g_ascii_strtod(rest, NULL);
    // A hypervisor's time is `unplaced`. One that falls in the agent's few instructions goes to the next region.
    ck_assert_double_eq_tol(
        total_of("sum(clock: NTICK_USEC where MSTATE IN (WAIT_CPU, UNPLACED) && REGION_TIME > 1ms)"), waited,
        0.2 * waited + 0.01);
    // A sample counts wholly, and stands for up to one and a half periods.
    ck_assert_double_le(total_of("totalcpu where REGION_TIME > 1ms"), ran + 0.015);
}
END_TEST

START_TEST(the_path_of_slow_requests_leads_into_the_process_that_they_waited_for)
{
    if (!build_with_library("gcc -O2 -g", "served.c"))
        return;
    g_autofree char *out = test_output("collect -w on -O a.er ./program");
    char *rest = out;
    double slow = g_ascii_strtod(rest, &rest), missed = g_ascii_strtod(rest, NULL);
    g_autoptr(json_object) report =
        test_report("-path_of 'REGION == \"request\" && EVT_TIME >= 150ms' -metrics i.critical a.er");
    ck_assert_double_eq_tol(test_cell(report, "<Total>", "i.critical"), slow, 0.01 * slow);
    ck_assert_double_eq_tol(test_cell(report, "miss_the_cache", "i.critical"), missed, 0.01 * slow);
    ck_assert_double_eq(test_cell_or_zero(report, "think", "i.critical"), 0);

    // What lies inside a region that is explained counts once, and '' is the run again.
    g_autoptr(json_object) nested = test_report("-path_of 'EVT_TIME >= 150ms' -metrics i.critical a.er");
    ck_assert_double_eq(test_cell(nested, "<Total>", "i.critical"), test_cell(report, "<Total>", "i.critical"));
    g_autoptr(json_object) run = test_report("-path_of 'EVT_TIME >= 150ms' -path_of '' -metrics i.critical a.er");
    ck_assert_double_ge(test_cell(run, "think", "i.critical"), 0.04);
}
END_TEST

START_TEST(a_run_without_regions_says_how_to_mark_them)
{
    g_autoptr(TestRun) run = test_run("collect -O a.er true && analyze -regions a.er");
    ck_assert_int_eq(run->status, 2);
    assert_contains(run->err, "reckon_region_begin");
}
END_TEST

void add_regions_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "regions");
    tcase_add_test(tests, every_region_is_a_packet_and_gives_its_length_to_others);
    tcase_add_loop_test(tests, a_preemption_is_in_the_short_region_that_it_made_slow, 0, 2);
    tcase_add_test(tests, the_path_of_slow_requests_leads_into_the_process_that_they_waited_for);
    tcase_add_test(tests, a_run_without_regions_says_how_to_mark_them);
}
