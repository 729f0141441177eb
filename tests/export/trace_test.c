// The Chrome trace, held to the rules that its viewers enforce and to the reports.
#include "export/suite.h"

#include <math.h>

// What a viewer keeps of one row.
typedef struct {
    double free_from; // the end of its last slice, or the time of its last pair's event
    GQueue open;      // of events
} Row;

static void add_to(GHashTable *sums, json_object *event, double value)
{
    char *key = g_strconcat(text_of(event, "cat"), " ", text_of(event, "name"), NULL);
    const double *before = g_hash_table_lookup(sums, key);
    value += before ? *before : 0;
    g_hash_table_replace(sums, key, g_memdup2(&value, sizeof value));
}

static void replay(GHashTable *sums, Row *row, json_object *event)
{
    double time = number_member(event, "ts");
    ck_assert_msg(time > row->free_from - 1e-4, "%s overlaps", json_object_to_json_string(event));
    row->free_from = time;
    if (*text_of(event, "ph") == 'X') {
        row->free_from += number_member(event, "dur");
        add_to(sums, event, number_member(event, "dur") / 1e6);
    } else if (*text_of(event, "ph") == 'B') {
        g_queue_push_tail(&row->open, event);
        ck_assert_uint_le(row->open.length, 255);
    } else {
        json_object *begin = g_queue_pop_tail(&row->open);
        ck_assert_str_eq(text_of(begin, "name"), text_of(event, "name"));
        add_to(sums, event, (time - number_member(begin, "ts")) / 1e6);
    }
}

static void close_row(void *row)
{
    ck_assert(g_queue_is_empty(&((Row *)row)->open));
    g_free(row);
}

// Sums the seconds of slices and the values of counters, by category and name.
static GHashTable *sum_trace(json_object *trace)
{
    GHashTable *sums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) rows = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, close_row);
    json_object *events = json_object_object_get(trace, "traceEvents");
    for (size_t i = 0; i < json_object_array_length(events); i++) {
        json_object *event = json_object_array_get_idx(events, i);
        const char *phase = text_of(event, "ph"), *tid = text_of(event, "tid");
        if (*phase == 'C')
            add_to(sums, event,
                   json_object_get_double(json_object_object_get(json_object_object_get(event, "args"), "bytes")));
        if (!strchr("XBE", *phase) || g_str_equal(text_of(event, "cat"), "sync"))
            continue;
        if (!g_hash_table_contains(rows, tid))
            g_hash_table_insert(rows, (char *)tid, g_new0(Row, 1));
        replay(sums, g_hash_table_lookup(rows, tid), event);
    }
    return sums;
}

static void assert_sum(GHashTable *sums, const char *key, double expected)
{
    const double *sum = g_hash_table_lookup(sums, key);
    ck_assert_msg(fabs((sum ? *sum : 0) - expected) < 1e-7, "%s is %f, not %f", key, sum ? *sum : 0, expected);
}

START_TEST(slices_add_up_to_the_metrics)
{
    static const char *const inputs[] = {"a.er", "a.er b.er", "-filters 'THRID == 1 && MSTATE != SYSTEM' a.er"};
    if (!record_relay())
        return;
    g_free(test_output("cp -r a.er b.er"));
    for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++) {
        g_free(test_output("analyze -define 'twice = 2 * iowritebytes' -metrics twice %s -export trace:x", inputs[i]));
        g_autoptr(json_object) trace = read_json("x");
        g_autoptr(GHashTable) sums = sum_trace(trace);
        g_autoptr(json_object) report = test_report("-metrics total:user:system:sleep:wait:iowritetime %s", inputs[i]);
        assert_sum(sums, "state user", test_cell(report, "<Total>", "e.user"));
        assert_sum(sums, "state system", test_cell(report, "<Total>", "e.system"));
        assert_sum(sums, "state sleep", test_cell(report, "<Total>", "e.sleep"));
        assert_sum(sums, "state wait", test_cell(report, "<Total>", "e.wait"));
        assert_sum(sums, "stack spin", test_cell(report, "spin", "i.total"));
        assert_sum(sums, "io WRITE", test_cell(report, "<Total>", "e.iowritetime"));
        assert_sum(sums, "metric twice per 10 ms", i == 1 ? 140 : 70);
        ck_assert_int_eq(strstr(json_object_to_json_string(trace), "w\\\"ö;rk,er'") != NULL, i < 2);
    }
}
END_TEST

START_TEST(a_counter_of_cpu_time_gives_a_flame_chart_that_perfetto_can_nest)
{
    if (!record_relay() || !has_program("perf"))
        return;
    g_autoptr(TestRun) perf = test_run("perf record -o perf.data -q --no-bpf-event -e cpu-clock:u,page-faults:u -F 200 "
                                       "--call-graph dwarf,16384 ./program 300");
    if (perf->status != 0) {
        test_skip("perf cannot record here");
        return;
    }
    g_autofree char *warnings = test_output("analyze -export trace:x perf.data 2>&1");
    assert_contains(warnings, "only the outer 255 frames");
    g_autoptr(json_object) trace = read_json("x");
    g_autoptr(GHashTable) sums = sum_trace(trace);
    g_autoptr(json_object) report = test_report("-metrics cpu_clock perf.data");
    ck_assert_double_gt(test_cell(report, "serve", "i.cpu_clock"), 0);
    assert_sum(sums, "state user", test_cell(report, "<Total>", "e.cpu_clock"));
    assert_sum(sums, "stack serve", test_cell(report, "serve", "i.cpu_clock"));
}
END_TEST

void add_trace_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "trace");
    tcase_add_test(tests, slices_add_up_to_the_metrics);
    tcase_add_test(tests, a_counter_of_cpu_time_gives_a_flame_chart_that_perfetto_can_nest);
}
