// Every metric that `include <NAME>` brings, against an answer worked out by hand.
#include "experiment/write/writer.h"
#include "language/suite.h"

#include <errno.h>
#include <math.h>
#include <sys/syscall.h>

#define MS INT64_C(1000000)

static void declare(RkWriter *writer, RkPacketType type, const char *names)
{
    g_auto(GStrv) words = g_strsplit(names, " ", -1);
    g_autoptr(GPtrArray) properties = g_ptr_array_new();
    for (char **word = words; *word; word++)
        g_ptr_array_add(properties, (void *)rk_schema_find(*word));
    rk_writer_add_feature(writer, rk_schema_packet(type)->name);
    rk_writer_declare_packets(writer, type, (const RkProperty **)properties->pdata, properties->len);
}

static void write_times(RkWriter *writer, const uint32_t threads[2], uint32_t in_main)
{
    static const struct {
        int thread, from, to; // in milliseconds
        RkThreadState state;
        bool is_contended, is_in_malloc;
    } spans[] = {
        {0, 0, 250, RK_STATE_USER, .is_in_malloc = true},
        {0, 250, 1000, .state = RK_STATE_USER},
        {0, 1000, 1500, .state = RK_STATE_SYSTEM},
        {0, 1500, 2000, .state = RK_STATE_SLEEP},
        {1, 0, 500, .state = RK_STATE_USER},
        {1, 500, 1000, .state = RK_STATE_WAIT_CPU},
        {1, 1000, 1800, RK_STATE_USER_LOCK, .is_contended = true},
        {1, 1800, 2000, .state = RK_STATE_USER_LOCK},
    };
    static const char *const features[] = {"clock",        "MSTATE.USER",     "MSTATE.SYSTEM",
                                           "MSTATE.SLEEP", "MSTATE.WAIT_CPU", "MSTATE.USER_LOCK"};
    for (size_t i = 0; i < G_N_ELEMENTS(features); i++)
        rk_writer_add_feature(writer, features[i]);
    uint32_t in_malloc = rk_writer_stack(writer, in_main, rk_writer_named_site(writer, "malloc"));
    for (size_t i = 0; i < G_N_ELEMENTS(spans); i++)
        rk_writer_add_clock(writer, &(RkClockPacket){.time = spans[i].to * MS,
                                                     .thread = threads[spans[i].thread],
                                                     .stack = spans[i].is_in_malloc ? in_malloc : in_main,
                                                     .state = spans[i].state,
                                                     .contended = spans[i].is_contended,
                                                     .syscall = -1,
                                                     .microseconds = (spans[i].to - spans[i].from) * INT64_C(1000)});
}

static void write_io(RkWriter *writer, uint32_t thread, uint32_t stack)
{
    static const struct {
        int count, type, bytes, microseconds, error, syscall;
        const char *file;
    } calls[] = {
        {97, RK_IOTYPE_READ, 511, 10, 0, SYS_read, "a"},
        {1, RK_IOTYPE_READ, 0, 10, 0, SYS_read, "a"},
        {1, RK_IOTYPE_READ, 512, 800, 0, SYS_read, "b"},
        {1, RK_IOTYPE_READ, 9921, 30000, 0, SYS_read, "b"},
        {8, RK_IOTYPE_WRITE, 100, 20, 0, SYS_write, "c"},
        {2, RK_IOTYPE_WRITE, 600, 2000, 0, SYS_write, "b"},
        {2, RK_IOTYPE_OTHER, 0, 5000, 0, SYS_fdatasync, "c"},
        {1, RK_IOTYPE_OTHER, 0, 500, 0, SYS_fsync, "c"},
        {3, RK_IOTYPE_OPEN + RK_IOTYPE_FAILED, 0, 1, ENOENT, SYS_openat, "d"},
        {9, RK_IOTYPE_READ + RK_IOTYPE_FAILED, 0, 1, EAGAIN, SYS_read, "e"},
    };
    declare(writer, RK_PACKET_IO, "STACKID IOTYPE IONBYTE EVT_TIME ERRNO SYSCALL IOFNAME");
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        for (int n = 0; n < calls[i].count; n++)
            rk_writer_add_packet(writer, RK_PACKET_IO, 1000 * MS, thread,
                                 (int64_t[]){stack, calls[i].type, calls[i].bytes,
                                             calls[i].microseconds * INT64_C(1000), calls[i].error, calls[i].syscall,
                                             rk_writer_text(writer, calls[i].file)});
}

// Two threads that live for 2 s.
static void write_experiment(const char *path)
{
    static const struct {
        const char *name;
        int64_t events;
    } counters[] = {
        {"instructions", 1000000}, {"cache_misses", 2000},     {"branch_misses", 3000}, {"L1_dcache_load_misses", 4000},
        {"LLC_load_misses", 5000}, {"dTLB_load_misses", 6000}, {"branches", 200000},    {"cycles", 8000000},
        {"page_faults", 50},       {"context_switches", 14}};
    static const int64_t waits[][3] = {{16, 100 * MS, 1}, {16, 200 * MS, 1}, {32, 600 * MS, 1}, {48, 900 * MS, 0}};
    g_autofree char *experiment = rk_experiment_create(path, false, NULL);
    g_autoptr(RkWriter) writer = rk_writer_new(experiment, 0, RK_ARCHIVE_OFF, NULL);
    uint32_t process = rk_writer_add_process(writer, &(RkProcessInfo){7, 1, "app", "app", 0}), threads[2];
    for (int i = 0; i < 2; i++)
        threads[i] = rk_writer_add_thread(writer, process, 7 + i, "app", 0);
    uint32_t stack = rk_writer_stack(writer, 0, rk_writer_named_site(writer, "main"));
    write_times(writer, threads, stack);
    write_io(writer, threads[0], stack);
    declare(writer, RK_PACKET_SYNC, "STACKID SOBJ EVT_TIME CONTENDED");
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++)
        rk_writer_add_packet(writer, RK_PACKET_SYNC, 1800 * MS, threads[1],
                             (int64_t[]){stack, waits[i][0], waits[i][1], waits[i][2]});
    declare(writer, RK_PACKET_HWC, "STACKID HWCTAG HWCINT");
    for (size_t i = 0; i < G_N_ELEMENTS(counters); i++) {
        uint32_t tag = rk_writer_add_counter(writer, counters[i].name, counters[i].name, RK_VALUE_NUMBER);
        rk_writer_add_packet(writer, RK_PACKET_HWC, 1000 * MS, threads[0], (int64_t[]){stack, tag, counters[i].events});
    }
    ck_assert(rk_writer_finish(writer, 2000 * MS, NULL, NULL));
}

typedef struct {
    const char *formula; // starts with the metric
    double value;
    double tolerance;     // as a share; 0 for rounding alone
    const char *function; // in programs/store.c; NULL for `main` of the written experiment
} Answer;

#define IS(formula, answer)        \
    {                              \
        formula, .value = (answer) \
    }
#define IN_STORE(name, formula, answer)     \
    {                                       \
        formula, answer, .function = (name) \
    }

static const Answer answers[] = {
    IS("cache_mpki", 2),
    IS("branch_mpki", 3),
    IS("L1_mpki", 4),
    IS("LLC_mpki", 5),
    IS("dTLB_mpki", 6),
    IS("branch_share", 0.2),
    IS("clock_rate", 4e6),
    IS("fault_rate", 25),
    IS("switch_rate", 7),
    IS("kernel_share", 0.25),
    IS("self_share", 0.875),

    IS("read_rate", 30000),
    IS("write_rate", 1000),
    IS("files_used", 3),
    {"read_p99", 800e-6, .tolerance = 0.004},
    {"write_p99", 2e-3, .tolerance = 0.004},
    IS("worst_io", 0.03),
    IS("slow_io_time", 0.044),
    IS("flushes", 3),
    IS("flush_time", 0.0105),
    IS("mean_read", 600),
    IS("mean_write", 200),
    IS("tiny_reads", 97),
    IS("tiny_writes", 8),
    IS("failure_share", 12 / 125.0),
    IS("not_found", 3),
    IS("would_block", 9),

    IS("parallelism", 1),
    IS("thread_count", 2),
    IS("main_thread_share", 0.75),
    IS("blocked_share", 0.375),
    IS("starved_share", 0.2),
    IS("cpu_demand", 1.25),
    IS("contention_share", 0.2),
    IS("lock_queue", 0.4),
    IS("contended_locks", 2),
    IS("mean_lock_wait", 0.3),
    IS("worst_lock_wait", 0.6),

    IS("alloc_cpu", 0.25),
    IN_STORE("parse_request", "alloc_rate * elapsed", 40),
    IN_STORE("parse_request", "alloc_byte_rate * elapsed", 2720),
    IN_STORE("parse_request", "turnover * overall(heappeakbytes)", 2720),
    IN_STORE("parse_request", "temporary_share", 1),
    IN_STORE("load_index", "temporary_share", 0),
    IN_STORE("grow_buffer", "realloc_share", 0.75),
    IN_STORE("parse_request", "short_lived_share > 0.5", 1),
    IN_STORE("grow_buffer", "short_lived_share", 0),
    IN_STORE("grow_buffer", "mean_lifetime >= 2ms && mean_lifetime * 4 < duration", 1),
    IN_STORE("load_index", "footprint >= 300000B * 0.5s && footprint < 300000B * duration", 1),
    IN_STORE("load_index", "leak_share", 1),
    IN_STORE("parse_request", "leak_share", 0),
    IN_STORE("parse_request", "mean_block", 68),
    IN_STORE("parse_request", "tiny_blocks", 30),
    IN_STORE("parse_request", "small_blocks", 10),
    IN_STORE("grow_buffer", "small_blocks", 1),
    IN_STORE("grow_buffer", "medium_blocks", 2),
    IN_STORE("grow_buffer", "large_blocks", 1),
    IN_STORE("parse_request", "heapalloccnt where SIZE_CLASS == 7", 10),
};

static const char all_files[] = "include <cpu>\ninclude <io>\ninclude <memory>\ninclude <threads>\n";

START_TEST(each_metric_gives_its_answer)
{
    bool is_of_store = _i;
    if (!is_of_store)
        write_experiment("x.er");
    else if (build_program("cc -O2 -g -pthread", "language/programs/store.c"))
        g_free(test_output("collect -H on -o x.er ./program"));
    else
        return;
    g_autoptr(GString) rc = g_string_new(all_files);
    g_autoptr(GString) list = g_string_new("name");
    for (size_t i = 0; i < G_N_ELEMENTS(answers); i++) {
        g_string_append_printf(rc, "define x%zu = %s\n", i, answers[i].formula);
        if ((answers[i].function != NULL) == is_of_store)
            g_string_append_printf(list, ":i.x%zu", i);
    }
    test_write_file("all.rc", rc->str);
    g_autoptr(json_object) report = test_report("-rc all.rc -metrics %s -functions x.er", list->str);
    for (size_t i = 0; i < G_N_ELEMENTS(answers); i++) {
        const Answer *answer = &answers[i];
        if ((answer->function != NULL) != is_of_store)
            continue;
        g_autofree char *column = g_strdup_printf("i.x%zu", i);
        double value = test_cell(report, answer->function ?: "main", column);
        ck_assert_msg(fabs(value - answer->value) <= answer->value * MAX(answer->tolerance, 1e-9), "%s is %g, not %g",
                      answer->formula, value, answer->value);
    }
}
END_TEST

START_TEST(each_metric_has_an_answer_and_a_name_of_its_own)
{
    g_autofree char *text = test_output("sed -nE 's/^define (\\w+) =.*/\\1/p' \"$RK_SOURCE_DIR\"/metrics/*.rc");
    g_autofree char *repeated = test_output("cd \"$RK_SOURCE_DIR\"; sed -nE 's/^(define|group) (\\w+) .*/\\2/p' "
                                            "metrics/*.rc src/metrics/define/builtins.rc | sort | uniq -d");
    ck_assert_str_eq(repeated, "");
    g_auto(GStrv) names = g_strsplit(g_strchomp(text), "\n", -1);
    ck_assert_int_gt(g_strv_length(names), 40);
    for (char **name = names; *name; name++) {
        g_autofree char *pattern = g_strdup_printf("^%s\\b", *name);
        size_t i = 0;
        while (i < G_N_ELEMENTS(answers) && !g_regex_match_simple(pattern, answers[i].formula, 0, 0))
            i++;
        ck_assert_msg(i < G_N_ELEMENTS(answers), "%s has no answer", *name);
    }
}
END_TEST

void add_shipped_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "shipped");
    tcase_add_loop_test(tests, each_metric_gives_its_answer, 0, 2);
    tcase_add_test(tests, each_metric_has_an_answer_and_a_name_of_its_own);
}
