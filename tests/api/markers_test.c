#include "api/suite.h"

#include <math.h>

// Which of marked.c's blocks pass the filter and stand under the function: their sizes, less 1000.
static void assert_blocks(const char *options, const char *filter, const char *function, const char *sizes)
{
    g_autoptr(json_object) report = test_report("%s -filters 'ALLOCATED && HSIZE > 1000 && HSIZE < 1040 && %s' "
                                                "-define 'bits = sum(heap: 1 << (HSIZE - 1000))' -metrics i.bits a.er",
                                                options, filter);
    uint64_t bits = (uint64_t)test_cell_or_zero(report, function, "i.bits");
    g_autoptr(GString) found = g_string_new(NULL);
    for (int size = 0; size < 64; size++)
        if (bits >> size & 1)
            g_string_append_printf(found, found->len ? " %d" : "%d", size);
    ck_assert_msg(g_str_equal(found->str, sizes), "%s %s under %s: %s, not %s", options, filter, function, found->str,
                  sizes);
}

START_TEST(traced_calls_are_marked_exactly)
{
    if (!build_with_library(_i ? "gcc -O0 -g" : "gcc -O2 -g", "marked.c"))
        return;
    g_free(test_output("./program && ./lockdown install/bin/collect -O a.er -H on -i on -s all ./program"));
    assert_blocks("", "1", "allocate", "1 2 3 4 5 6 10 11 12 13 20 21");
    assert_blocks("", "REGION == \"outer\"", "allocate", "10 12 21");
    assert_blocks("", "REGION == \"inner\"", "allocate", "11 20");
    assert_blocks("", "SNAPNAME == \"first\" && SAMPLE == 1", "allocate", "10 11");
    ck_assert_double_eq(inclusive("main", "iowritebytes", "REGION == \"inner\""), 6);
    ck_assert_double_eq(inclusive("main", "syncn", "REGION == \"joining\""), 1);

    assert_blocks("", "TICKET == 1", "request", "1 3");
    assert_blocks("", "1", "request", "1 3 5 6");
    assert_blocks("", "1", "follow_up", "5 6");
    assert_blocks("", "1", "worker", "1 2 3 4 5 6");
    assert_blocks("-async off", "1", "request", "");
    assert_blocks("-async off", "1", "worker", "1 2 3 4 5 6");
    assert_blocks("-async off", "1", "main", "10 11 12 13 20 21");

    g_autoptr(json_object) report =
        test_report("-define 'tickets = count(submit)' -define 'stacks = max(submit: STACKID)' "
                    "-metrics i.tickets:i.stacks:i.total:i.heapalloccnt a.er");
    ck_assert_double_eq(test_cell(report, "<Total>", "i.tickets"), 5002);
    ck_assert_double_lt(test_cell(report, "<Total>", "i.stacks"), 5000);
    ck_assert(!strstr(json_object_to_json_string(report), "libreckon"));
}
END_TEST

START_TEST(time_falls_in_its_region_without_bias)
{
    if (!build_with_library("gcc -O2 -g", "timed.c"))
        return;
    g_autofree char *out = test_output("collect -O a.er -p hi ./program");
    g_auto(GStrv) lines = g_strsplit(g_strchomp(out), "\n", -1);
    ck_assert_uint_eq(g_strv_length(lines), 6);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, " ", 3);
        g_autofree char *filter = g_strdup_printf("REGION == \"%s\"", fields[0]);
        double truth = g_ascii_strtod(fields[2], NULL), value = inclusive("<Total>", fields[1], filter);
        // Four deviations, should samples come only once in a tick of 4 ms.
        double tolerance = g_str_equal(fields[1], "sleep") ? 0.04 : 4 * sqrt(truth * 0.004);
        ck_assert_msg(fabs(value - truth) <= tolerance, "%s, but the profile says %f", *line, value);
    }
    g_autoptr(json_object) functions = test_report("-metrics i.totalcpu a.er");
    ck_assert_double_eq(test_cell_or_zero(functions, "hidden", "i.totalcpu"), 0);
    ck_assert_double_eq_tol(inclusive("request", "totalcpu", "1"), 0.2, 0.07);
}
END_TEST

START_TEST(a_loaded_library_serves_threads_and_handlers)
{
    if (!build_program("g++ -O2 -g -I\"$RK_SOURCE_DIR/include\"", "api/programs/loader.cc"))
        return;
    g_free(test_output("collect -O a.er -H on ./program \"$(dirname \"$(command -v collect)\")/../lib/libreckon.so\""));
    ck_assert_double_eq(inclusive("<Total>", "heapallocbytes", "REGION == \"main\""), 20000 * 99);
    ck_assert_double_eq(inclusive("<Total>", "heapallocbytes", "REGION == \"other\""), 20000 * 77);
}
END_TEST

void add_markers_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "markers");
    tcase_add_loop_test(tests, traced_calls_are_marked_exactly, 0, 2);
    tcase_add_test(tests, time_falls_in_its_region_without_bias);
    tcase_add_test(tests, a_loaded_library_serves_threads_and_handlers);
}
