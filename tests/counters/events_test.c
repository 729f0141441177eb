// What needs no counters to be tested: names, hybrid processors, scaling, and the picture of a process's mappings.
#include "config.h"

#include "collect/perf/clock_period.h"
#include "collect/perf/counts.h"
#include "collect/shared/process_event.h"
#include "collect/shared/syscall.h"
#include "counters/suite.h"

#include <unistd.h>

static GArray *parse(const char *text)
{
    GArray *events = rk_events_new();
    g_autoptr(GError) error = NULL;
    ck_assert_msg(rk_events_parse(events, text, &error), "%s", error ? error->message : "");
    return events;
}

START_TEST(names_and_periods_are_understood)
{
    static const struct {
        const char *text, *metric;
        uint32_t type;
        uint64_t config, period;
    } cases[] = {
        {" Page_Faults , 10 ", "page_faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 10},
        {"insts:u,2M", "instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 2000000},
        {"cs,,cycles", "context_switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, 7},
        {"cpu-clock,hi", "cpu_clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, 1000000},
        {"task-clock,500us", "task_clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, 500000},
        {"LLC-load-misses,1e3", "LLC_load_misses", PERF_TYPE_HW_CACHE, 0x10002, 1000},
        {"r01C2:pp,5k", "r01c2", PERF_TYPE_RAW, 0x1c2, 5000},
        {"mem:0x4040/8:w:u", "mem_0x4040", PERF_TYPE_BREAKPOINT, 0, 1},
    };
    g_autoptr(GArray) events = parse(cases[_i].text);
    const RkEvent *event = &g_array_index(events, RkEvent, 0);
    ck_assert_str_eq(event->metric, cases[_i].metric);
    ck_assert_uint_eq(event->attr.type, cases[_i].type);
    ck_assert_uint_eq(event->attr.config, cases[_i].config);
    ck_assert_uint_eq(event->attr.sample_period, cases[_i].period);
    ck_assert_int_eq(event->attr.exclude_kernel, strstr(cases[_i].text, ":u") != NULL);
}

START_TEST(a_native_name_gets_the_makers_code)
{
#if HAVE_LIBPFM
    g_setenv("LIBPFM_FORCE_PMU", "skl", true);
    g_autoptr(GArray) events = parse("MEM_LOAD_RETIRED:L3_MISS:u");
    const RkEvent *event = &g_array_index(events, RkEvent, 0);
    ck_assert_str_eq(event->metric, "mem_load_retired_l3_miss");
    ck_assert_uint_eq(event->attr.config & 0xffff, 0x20d1);
    ck_assert(event->attr.exclude_kernel && !event->attr.exclude_user);
#else
    test_skip("built without libpfm4");
#endif
}

START_TEST(a_bad_request_is_refused_before_the_program_starts)
{
    static const struct {
        const char *options, *message;
    } cases[] = {
        {"-h nonsense", "collect -h alone"}, {"-h page-faults,0", "from 1 up"}, {"-h cpu-clock,10", "10us"},
        {"-h faults,page-faults", "twice"},  {"-h 100", "must come first"},     {"-h mem:0x1001/8", "multiple"},
        {"-h cs:u", "count nothing"},        {"-P 1 -H on", "leave out"},       {"-P one", "pgrep"},
    };
    g_autoptr(TestRun) run = test_run("collect %s touch ran; s=$?; ls; exit $s", cases[_i].options);
    ck_assert_int_eq(run->status, 125);
    assert_contains(run->err, cases[_i].message);
    ck_assert_str_eq(run->out, "");
}

// The config with which each processor would open the event, with "-" for none.
static char *configs_of(const char *name, const GArray *cpus)
{
    g_autoptr(GArray) events = parse(name);
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < cpus->len; i++) {
        struct perf_event_attr attr;
        if (rk_event_on_cpu(&g_array_index(events, RkEvent, 0), cpus, &g_array_index(cpus, RkCpu, i), &attr))
            g_string_append_printf(text, "%u:%llx ", attr.type, attr.config);
        else
            g_string_append(text, "- ");
    }
    return g_string_free(text, false);
}

START_TEST(each_kind_of_core_gets_its_own_event)
{
    static const char *const cases[][2] = {
        {"instructions", "0:400000001 0:400000001 0:a00000001 "},
        {"page-faults", "1:2 1:2 1:2 "},
        {"rc4", "4:c4 4:c4 - "},
        {"cpu_atom/rc4/", "- - 10:c4 "},
    };
    g_free(test_output("d=sys/bus/event_source/devices c=sys/devices/system/cpu; "
                       "mkdir -p proc $d/{cpu_core,cpu_atom,software} $c/cpu5/cpufreq; echo 0-1,5 >$c/online; "
                       "echo 4 >$d/cpu_core/type; echo 0-3 >$d/cpu_core/cpus; echo 1 >$d/software/type; "
                       "echo 10 >$d/cpu_atom/type; echo 4,5 >$d/cpu_atom/cpus; "
                       "echo 1600000 >$c/cpu5/cpufreq/base_frequency; printf 'cpu MHz\\t: 2100.5\\n' >proc/cpuinfo"));
    g_autoptr(GArray) cpus = rk_cpus_read(".");
    ck_assert_uint_eq(cpus->len, 3);
    ck_assert_int_eq(g_array_index(cpus, RkCpu, 0).megahertz, 2100);
    ck_assert_int_eq(g_array_index(cpus, RkCpu, 2).megahertz, 1600);
    g_autofree char *configs = configs_of(cases[_i][0], cpus);
    ck_assert_str_eq(configs, cases[_i][1]);
    uint32_t types[RK_MAX_CORE_TYPES];
    ck_assert_uint_eq(rk_core_types("sys/bus/event_source/devices", types), 2);
    ck_assert_uint_eq(1U << types[0] | 1U << types[1], 1U << 4 | 1U << 10);
}

START_TEST(arm_cores_that_are_alike_are_not_hybrid)
{
    g_free(test_output("d=sys/bus/event_source/devices/armv8_pmuv3 c=sys/devices/system/cpu; mkdir -p $d $c; "
                       "echo 0-1 | tee $c/online >$d/cpus; echo 8 >$d/type"));
    g_autoptr(GArray) cpus = rk_cpus_read(".");
    g_autofree char *configs = configs_of("instructions", cpus);
    ck_assert_str_eq(configs, "0:1 0:1 ");
    ck_assert_uint_eq(rk_core_types("sys/bus/event_source/devices", (uint32_t[RK_MAX_CORE_TYPES]){0}), 0);
}

// A pipe stands in for each event of one thread: its count, its time enabled and its time on a counter.
START_TEST(a_process_is_counted_on_both_kinds_of_core)
{
    static const struct {
        uint64_t events[2][3];
        int64_t count;
    } cases[] = {
        {{{900, 100, 30}, {700, 100, 70}}, 1600},
        {{{0, 100, 0}, {700, 100, 100}}, 700},
        {{{450, 100, 15}, {350, 100, 35}}, 1600},
        {{{0, 100, 0}, {0, 100, 0}}, RK_SNAP_MISSING},
    };
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    ck_assert_int_eq(write(ends[1], cases[_i].events, sizeof cases[_i].events), sizeof cases[_i].events);
    RkProcessEvent event = {.fds = (int[]){ends[0], ends[0]}, .count = 2, .kinds = 2};
    ck_assert_int_eq(rk_process_event_read(&event, &(RkReading){0}), cases[_i].count);
}

// A thread makes one event a nanosecond, and the counter is its own for a changing part of each step.
START_TEST(a_shared_counter_is_scaled_to_the_whole)
{
    enum { STEPS = 200, STEP = 50000000, PERIOD = 1000003 };
    RkMultiplexing scaling = {.period = PERIOD, .is_shared = true};
    RkEventTotals reading = {0};
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    int64_t samples = 0, halves[2] = {0};
    for (int step = 0; step < STEPS; step++) {
        int half = step >= STEPS / 2;
        reading.wanted += STEP;
        reading.count = reading.counting += (int64_t)(STEP * g_rand_double_range(random, 0.3, 0.5));
        rk_multiplexing_read(&scaling, reading);
        for (; samples < reading.count / PERIOD; samples++)
            halves[half] += rk_multiplexing_sample(&scaling, true);
        rk_multiplexing_settle(&scaling, true);
    }
    double whole = (double)STEPS * STEP;
    ck_assert_double_eq_tol(halves[0], whole / 2, whole / 100);
    ck_assert_double_eq_tol(halves[0] + halves[1] + scaling.unsampled, whole, whole / 100);
    ck_assert_double_eq_tol(rk_multiplexing_coverage(&scaling), 0.4, 0.01);
}

START_TEST(cycles_give_time_and_ratios)
{
    static const int64_t weights[] = {6000000, 9000000, 1000, 250};
    g_autoptr(GArray) events = parse("cycles,instructions,cache-references,cache-misses");
    g_autoptr(GArray) cpus =
        g_array_append_vals(g_array_new(false, false, sizeof(RkCpu)), &(RkCpu){.megahertz = 3000}, 1);
    g_autofree char *path = rk_experiment_create(NULL, false, NULL);
    g_autoptr(RkWriter) writer = rk_writer_new(path, 0, RK_ARCHIVE_OFF, NULL);
    uint32_t thread =
        rk_writer_add_thread(writer, rk_writer_add_process(writer, &(RkProcessInfo){1, 0, "p", "p", 0}), 1, "p", 0);
    uint32_t stack = rk_writer_stack(writer, 0, rk_writer_named_site(writer, "work"));
    RkTagger *tagger = rk_tagger_new(writer);
    RkEventCounts *counts = rk_counts_new(writer, tagger, events, cpus);
    for (unsigned role = 0; role < events->len; role++)
        rk_counts_write(counts, thread, &(RkOverflow){1, role, weights[role], .stack = stack});
    rk_counts_free(counts);
    rk_tagger_free(tagger);
    ck_assert(rk_writer_finish(writer, RK_SECOND, NULL, NULL));
    g_autoptr(json_object) report = test_report("-metrics e.cycles_time:e.ipc:e.cpi:e.cache_miss_rate");
    ck_assert_double_eq_tol(test_cell(report, "work", "e.cycles_time"), 0.002, 1e-9);
    ck_assert_double_eq_tol(test_cell(report, "work", "e.ipc"), 1.5, 1e-9);
    ck_assert_double_eq_tol(test_cell(report, "work", "e.cpi"), 1 / 1.5, 1e-9);
    ck_assert_double_eq_tol(test_cell(report, "work", "e.cache_miss_rate"), 0.25, 1e-9);
}

START_TEST(a_mapping_replaces_what_it_covers)
{
    enum { SPACE = 200 };
    uint64_t offsets[SPACE] = {0}; // of each address in its file, or 0
    RkProcessMap *map = rk_process_map_new(NULL, 0, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (uint64_t round = 1; round <= 300; round++) {
        uint64_t start = g_rand_int_range(random, 0, SPACE - 30), end = start + g_rand_int_range(random, 1, 30);
        rk_process_map_add(map, (RkRegion){start, end, round * SPACE, .path = ""});
        for (uint64_t address = 0; address < SPACE; address++) {
            if (address >= start && address < end)
                offsets[address] = round * SPACE + address - start;
            const RkRegion *region = rk_process_map_at_or_above(map, address);
            if ((region && address >= region->start ? region->offset + address - region->start : 0) != offsets[address])
                ck_abort_msg("round %d, address %d", (int)round, (int)address);
        }
    }
    rk_process_map_free(map);
}

// A function takes the first 3/10 of each round. One standard error of independent samples is 6.5.
START_TEST(the_clock_keeps_step_with_no_round_loop)
{
    static const int microseconds[] = {100, 500, 1000, 2000, 4000, 5000, 10000, 16667, 20000, 50000, 100000};
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    int64_t wanted = _i % 2 ? 10 * RK_MILLISECOND : 3 * RK_MILLISECOND, period = rk_draw_clock_period(wanted, random);
    ck_assert(period <= wanted && period >= wanted / 10 * 9);
    for (size_t i = 0; i < G_N_ELEMENTS(microseconds) && microseconds[i] * RK_MICROSECOND <= 10 * wanted; i++) {
        int64_t loop = microseconds[i] * RK_MICROSECOND, time = g_rand_int_range(random, 0, (int)loop);
        int hits = 0;
        for (int sample = 0; sample < 200; sample++, time += period)
            hits += time % loop < loop / 10 * 3;
        ck_assert_double_eq_tol(hits, 60, 6.5);
    }
}

void add_event_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "events");
    tcase_add_loop_test(tests, names_and_periods_are_understood, 0, 8);
    tcase_add_test(tests, a_native_name_gets_the_makers_code);
    tcase_add_loop_test(tests, a_bad_request_is_refused_before_the_program_starts, 0, 9);
    tcase_add_loop_test(tests, each_kind_of_core_gets_its_own_event, 0, 4);
    tcase_add_test(tests, arm_cores_that_are_alike_are_not_hybrid);
    tcase_add_loop_test(tests, a_process_is_counted_on_both_kinds_of_core, 0, 4);
    tcase_add_test(tests, a_shared_counter_is_scaled_to_the_whole);
    tcase_add_test(tests, cycles_give_time_and_ratios);
    tcase_add_test(tests, a_mapping_replaces_what_it_covers);
    tcase_add_loop_test(tests, the_clock_keeps_step_with_no_round_loop, 0, 20);
}
