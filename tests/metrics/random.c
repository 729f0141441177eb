// Holds aggregation to a naive walk over random recursive stacks.
#include "experiment/format/chunk.h"
#include "metrics/suite.h"

#include <inttypes.h>
#include <math.h>

// Functions are the letters from `a`, so a stack is a word. The packets fill several chunks.
enum { FUNCTIONS = 7, STACKS = 150, MAX_SITES = 9, PACKETS = 50000, SEEDS = 16, MANY_THREADS = 3 };

typedef enum {
    SUM,
    REAL_SUM,
    COUNT,
    MINIMUM,
    MAXIMUM,
    MEAN,
    MEDIAN,
    HIGH_PERCENTILE,
    DEVIATION,
    DISTINCT,
    NARROWED_MEAN,
    ABOVE_MEAN,
    METRICS
} Metric;

static const char rc[] = "define m0 = sum(hwc: HWCINT where CPUID != 0)\n"
                         "define m1 = sum(hwc: HWCINT / 7.0 where CPUID != 0)\n"
                         "define m2 = count(hwc where CPUID != 0)\n"
                         "define m3 = min(hwc: HWCINT where CPUID != 0)\n"
                         "define m4 = max(hwc: HWCINT where CPUID != 0)\n"
                         "define m5 = mean(hwc: HWCINT where CPUID != 0)\n"
                         "define m6 = percentile(hwc: HWCINT, 50 where CPUID != 0)\n"
                         "define m7 = percentile(hwc: HWCINT, 99 where CPUID != 0)\n"
                         "define m8 = stddev(hwc: HWCINT where CPUID != 0)\n"
                         "define m9 = distinct(hwc: HWCINT where CPUID != 0)\n"
                         "let BUSY(cpu) = cpu != 0\n"
                         "define on(m, test) = (m where test)\n"
                         "define m10 = on(sum(hwc: HWCINT) / count(hwc), BUSY(CPUID))\n"
                         "define m11 = on(count(hwc where HWCINT > overall(mean(hwc: HWCINT))), BUSY(CPUID))\n";

// Each filter, and a regular expression for the words that it keeps.
static const char *const filters[][2] = {
    {"", ""},
    {"FNAME(\"a|b\") SOME IN STACK", "[ab]"},
    {"FNAME(\"a|b\") IN STACK", "a.*b|b.*a"},
    {"(FNAME(\"a|b\"), FNAME(\"a|c|d\"), FNAME(\"[a-e]\")) ORDERED IN STACK", "[ab][acd][a-e]"},
    {"!(LEAF IN FNAME(\"a|c\"))", "(^|[^ac])$"},
    {"STACK IN FNAME(\"[a-e]\")", "^[a-e]+$"},
    {"CALLS(FNAME(\"a\"), (FNAME(\"a\"), FNAME(\"b\")), FNAME(\"c|d\"))", "a.*[ab].*[cd]"},
    {"LEAF IN OBJECT(\"app\")", "."},
};

typedef struct {
    char text[4 * MAX_SITES + 2];
    char word[2 * MAX_SITES + 1];
    bool kept;
} Stack;

typedef struct {
    const Stack *stack;
    int64_t value;
    int cpu;
} Packet;

static Stack stacks[STACKS];
static Packet packets[PACKETS];

static void make_stack(GRand *random, bool fold_inlined, const char *filter, Stack *stack)
{
    char *text = stack->text, *word = stack->word;
    for (int sites = g_rand_int_range(random, 0, MAX_SITES + 1); sites > 0; sites--) {
        *text++ = *word++ = (char)('a' + g_rand_int_range(random, 0, FUNCTIONS));
        if (g_rand_int_range(random, 0, 4) == 0) {
            *text++ = '+';
            *text++ = (char)('a' + g_rand_int_range(random, 0, FUNCTIONS));
            if (!fold_inlined)
                *word++ = text[-1];
        }
        *text++ = sites > 1 ? ';' : '\0';
    }
    stack->kept = g_regex_match_simple(filter, stack->word, 0, 0);
}

static int compare_values(const void *left, const void *right)
{
    const Packet *a = left, *b = right;
    return (a->value > b->value) - (a->value < b->value);
}

// Leaves the packets sorted by value.
static RkDataset *make_dataset(GRand *random, bool fold_inlined, const char *filter)
{
    for (size_t i = 0; i < STACKS; i++)
        make_stack(random, fold_inlined, filter, &stacks[i]);
    int lowest_shift = g_rand_boolean(random) ? 0 : 45;
    g_autoptr(GString) text = g_string_new("packets hwc HWCINT CPUID\n");
    for (size_t i = 0; i < PACKETS; i++) {
        int64_t bits = (int64_t)((uint64_t)g_rand_int(random) << 32 | g_rand_int(random));
        Packet packet = {&stacks[g_rand_int_range(random, 0, g_rand_int_range(random, 0, STACKS) + 1)],
                         bits >> g_rand_int_range(random, lowest_shift, 60), g_rand_int_range(random, 0, 4)};
        g_string_append_printf(text, "%s %" PRId64 " %d\n", *packet.stack->text ? packet.stack->text : "-",
                               packet.value, packet.cpu);
        packets[i] = packet;
    }
    qsort(packets, PACKETS, sizeof *packets, compare_values);
    return dataset_from_text(text->str);
}

// `function` is 0 for the total.
static bool counts_for(const Stack *stack, char function, RkFlavor flavor)
{
    if (!function || flavor == RK_INCLUSIVE)
        return stack->kept && strchr(stack->word, function);
    return stack->kept && *stack->word && stack->word[strlen(stack->word) - 1] == function;
}

static double overall_mean(void)
{
    __int128 sum = 0;
    size_t count = 0;
    for (size_t i = 0; i < PACKETS; i++) {
        if (packets[i].cpu != 0 && packets[i].stack->kept) {
            sum += packets[i].value;
            count++;
        }
    }
    return (double)sum / (double)count;
}

static double deviation_of(const double *values, size_t count, double mean)
{
    long double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (long double)(values[i] - mean) * (values[i] - mean);
    return sqrt((double)(squares / count));
}

static void check_row(const RkValues *values, size_t row, char function, RkFlavor flavor)
{
    static double taken[PACKETS];
    size_t count = 0, distinct = 0, above = 0;
    int64_t last = 0;
    double threshold = overall_mean();
    __int128 sum = 0;
    long double real_sum = 0;
    bool has_packets = false;
    for (size_t i = 0; i < PACKETS; i++) {
        has_packets = has_packets || counts_for(packets[i].stack, function, RK_INCLUSIVE);
        if (packets[i].cpu != 0 && counts_for(packets[i].stack, function, flavor)) {
            distinct += count == 0 || packets[i].value != last;
            last = packets[i].value;
            above += (double)last > threshold;
            taken[count++] = (double)packets[i].value;
            sum += packets[i].value;
            real_sum += (double)packets[i].value / 7.0;
        }
    }
    ck_assert(rk_values_has_packets(values, row) == has_packets);
    static const double tolerances[METRICS] = {
        [SUM] = 3e-16,       [REAL_SUM] = 1e-12,     [MEAN] = 1e-15, [MEDIAN] = 0.004, [HIGH_PERCENTILE] = 0.004,
        [DEVIATION] = 1e-12, [NARROWED_MEAN] = 1e-15};
    double expected[METRICS] = {(double)sum, (double)real_sum, (double)count, NAN,          NAN, NAN, NAN, NAN,
                                NAN,         (double)distinct, NAN,           (double)above};
    if (count) {
        expected[MINIMUM] = taken[0];
        expected[MAXIMUM] = taken[count - 1];
        expected[MEAN] = expected[NARROWED_MEAN] = (double)sum / (double)count;
        expected[DEVIATION] = deviation_of(taken, count, expected[MEAN]);
        expected[MEDIAN] = taken[(count - 1) / 2];
        expected[HIGH_PERCENTILE] = taken[(count * 99 - 1) / 100];
    }
    for (Metric metric = 0; metric < METRICS; metric++) {
        double found = rk_values_get(values, row, metric, flavor);
        bool near = fabs(found - expected[metric]) <= fabs(expected[metric]) * tolerances[metric];
        ck_assert_msg(isnan(expected[metric]) ? isnan(found) : near, "row %zu, flavor %d, m%d: %.17g, not %.17g", row,
                      flavor, metric, found, expected[metric]);
    }
}

static void check_same(const RkValues *one, const RkValues *other, size_t row, size_t metric_count)
{
    ck_assert(rk_values_has_packets(one, row) == rk_values_has_packets(other, row));
    for (size_t i = 0; i < metric_count * RK_FLAVORS; i++) {
        double a = rk_values_get(one, row, i / RK_FLAVORS, i % RK_FLAVORS);
        double b = rk_values_get(other, row, i / RK_FLAVORS, i % RK_FLAVORS);
        ck_assert_msg(a == b || (isnan(a) && isnan(b)), "m%zu is %a, and then %a", i / RK_FLAVORS, a, b);
    }
}

static void find_metrics(RkMetrics *metrics, const RkMetric **list)
{
    for (Metric metric = 0; metric < METRICS; metric++) {
        g_autofree char *name = g_strdup_printf("m%d", metric);
        list[metric] = rk_metrics_find(metrics, name, NULL);
    }
}

START_TEST(aggregation_agrees_with_a_naive_walk_on_any_number_of_threads)
{
    const char *const *filter_texts = filters[_i / 2 % G_N_ELEMENTS(filters)];
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autoptr(RkDataset) dataset = make_dataset(random, _i % 2, filter_texts[1]);
    ck_assert_uint_ge(rk_dataset_chunk_count(dataset, RK_PACKET_HWC), MANY_THREADS);
    g_autoptr(RkMetrics) metrics = bind_rc(dataset, rc, NULL);
    const RkMetric *list[METRICS];
    find_metrics(metrics, list);
    g_autoptr(RkFilter) filter = rk_filter_new(dataset, NULL, "-filters", filter_texts[0], NULL);
    g_autoptr(RkValues) alone =
        rk_query_functions(metrics, &(RkQuery){list, METRICS, filter, _i % 2, .threads = 1}, NULL);
    g_autoptr(RkValues) shared =
        rk_query_functions(metrics, &(RkQuery){list, METRICS, filter, _i % 2, .threads = MANY_THREADS}, NULL);

    for (int i = 0; i <= FUNCTIONS; i++) {
        char name[] = {(char)(i < FUNCTIONS ? 'a' + i : '\0'), '\0'};
        size_t row = *name ? row_named(dataset, name) : RK_ROW_TOTAL;
        for (RkFlavor flavor = 0; flavor < RK_FLAVORS; flavor++)
            check_row(alone, row, *name, flavor);
        check_same(alone, shared, row, METRICS);
    }
}
END_TEST

// More parts than one scan serves, some of which overlap. The last metric reads `overall()`, and so shares nothing.
START_TEST(parts_that_share_a_scan_have_the_values_of_their_own)
{
    enum { PARTS = 10 };
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autoptr(RkDataset) dataset = make_dataset(random, false, "");
    g_autoptr(RkMetrics) metrics = bind_rc(dataset, rc, NULL);
    const RkMetric *list[METRICS];
    find_metrics(metrics, list);
    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func((GDestroyNotify)rk_filter_free);
    RkParts *parts = rk_parts_new();
    for (int part = 0; part < PARTS; part++) {
        g_autofree char *text = g_strdup_printf("(HWCINT & 7) == %d || CPUID == %d && LEAF IN FNAME(\"%c\")", part,
                                                g_rand_int_range(random, 0, 4), 'a' + part % FUNCTIONS);
        g_ptr_array_add(kept, rk_filter_new(dataset, NULL, "-filters", text, NULL));
        rk_parts_add(parts, kept->pdata[part]);
    }
    for (int i = 0; i < 2 * PARTS; i++) {
        RkQuery query = {list, i % 2 ? METRICS - _i % 2 : COUNT, .filter = kept->pdata[i / 2]};
        g_autoptr(RkValues) alone = rk_query_functions(metrics, &query, NULL);
        query.parts = parts;
        g_autoptr(RkValues) shared = rk_query_functions(metrics, &query, NULL);
        for (size_t row = 0; row <= rk_values_row_count(alone); row++)
            check_same(alone, shared, row, query.metric_count);
    }
    rk_parts_free(parts);
}
END_TEST

// The packets are in the order of their ends, so most chunks lie outside the window; a few long spans reach into it.
START_TEST(a_window_of_time_has_its_share_of_every_span)
{
    enum { SPANS = 70000, STEP_US = 100, WINDOWS = 40, KINDS = 5 };
    static int64_t lengths[SPANS];
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autoptr(GString) text = g_string_new("packets clock " RK_TIME_COLUMN " NTICK_USEC CPUID\n");
    for (int i = 0; i < SPANS; i++) {
        lengths[i] = g_rand_int_range(random, 1, STEP_US * (g_rand_int_range(random, 0, SPANS / 2) ? 1 : i + 1));
        g_string_append_printf(text, "a %d000 %" PRId64 " %d\n", (i + 1) * STEP_US, lengths[i], i * KINDS / SPANS);
    }
    g_autoptr(RkDataset) dataset = dataset_from_text(text->str);
    g_autoptr(RkMetrics) metrics = bind_rc(dataset, "define x = sum(clock: NTICK_USEC where CPUID != 2)", NULL);
    const RkMetric *metric = rk_metrics_find(metrics, "x", NULL);
    for (int window = 0; window < WINDOWS; window++) {
        // Every other one starts at the very end of a chunk.
        int64_t from =
            window % 2 ? g_rand_int_range(random, 0, SPANS * STEP_US) : window % 8 / 2 * RK_CHUNK_ROWS * STEP_US;
        int64_t until = from + (1 << g_rand_int_range(random, 0, 23)), expected = 0;
        for (int64_t i = 0, end = STEP_US; i < SPANS; i++, end += STEP_US)
            expected += i * KINDS / SPANS == 2 ? 0 : MAX(MIN(end, until) - MAX(end - lengths[i], from), 0);
        g_autofree char *test = g_strdup_printf("TSTAMP >= %" PRId64 "us && TSTAMP < %" PRId64 "us", from, until);
        g_autoptr(RkFilter) filter = rk_filter_new(dataset, NULL, "-filters", test, NULL);
        g_autoptr(RkValues) values = rk_query_functions(metrics, &(RkQuery){&metric, 1, .filter = filter}, NULL);
        ck_assert_int_eq(llround(1e6 * rk_values_get(values, RK_ROW_TOTAL, 0, RK_EXCLUSIVE)), expected);
    }
    g_autoptr(RkValues) kinds = rk_query_groups(
        metrics, &(RkQuery){0}, &(RkGrouping){RK_PACKET_CLOCK, .keys = {"CPUID", "NTICK_USEC & 1"}}, NULL);
    ck_assert_uint_eq(rk_values_row_count(kinds), (size_t)KINDS * 2);
}
END_TEST

START_TEST(very_many_distinct_values_are_counted_within_a_hundredth)
{
    enum { VALUES = 400000, FEW = 10000 };
    g_autoptr(GString) text = g_string_new("packets hwc HWCINT\n");
    for (int i = 0; i < VALUES + FEW; i++)
        g_string_append_printf(text, i < VALUES ? "a %d\n" : "a;b %d\n", i % VALUES * 16);
    g_autoptr(RkDataset) dataset = dataset_from_text(text->str);
    g_autoptr(RkMetrics) metrics = bind_rc(dataset, "define x = distinct(hwc: HWCINT)", NULL);
    const RkMetric *metric = rk_metrics_find(metrics, "x", NULL);
    g_autoptr(RkValues) values = rk_query_functions(metrics, &(RkQuery){.metrics = &metric, .metric_count = 1}, NULL);
    ck_assert_double_eq_tol(rk_values_get(values, row_named(dataset, "a"), 0, RK_INCLUSIVE), VALUES, VALUES / 100.0);
    ck_assert_double_eq(rk_values_get(values, row_named(dataset, "b"), 0, RK_INCLUSIVE), FEW);
}
END_TEST

// The spans overlap, and leave pauses. Each millisecond is marked one by one.
START_TEST(elapsed_agrees_with_marking_each_millisecond)
{
    enum { RUN_MS = 5000, SPANS = 60, LONGEST_MS = 200, FROM_MS = 1300, UNTIL_MS = 4100, MS_PER_S = 1000 };
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    bool recorded[RUN_MS] = {false};
    g_autoptr(GString) text =
        g_string_new("features MSTATE.SLEEP\npackets clock " RK_TIME_COLUMN " NTICK_USEC MSTATE\n");
    for (int i = 0; i < SPANS; i++) {
        int length = g_rand_int_range(random, 1, LONGEST_MS), end = g_rand_int_range(random, length, RUN_MS);
        g_string_append_printf(text, "a %d000000 %d000 %d\n", end, length, i % 2);
        memset(&recorded[end - length], true, length);
    }
    g_autoptr(RkDataset) dataset = dataset_from_text(text->str);
    g_autoptr(RkMetrics) metrics = bind_rc(dataset, "define x = (elapsed where TSTAMP < 4100ms && IONBYTE > 0)", NULL);
    const RkMetric *metric = rk_metrics_find(metrics, "x", NULL);
    g_autoptr(RkFilter) filter = rk_filter_new(dataset, NULL, "-filters", "TSTAMP >= 1300ms && MSTATE == USER", NULL);
    RkGrouping grouping = {RK_PACKET_CLOCK, .keys = {"MSTATE", "floor(TSTAMP / 1e9)", "TSTAMP / 1s", "TSTAMP / 2s",
                                                     "TSTAMP / 3s", "TSTAMP / 4s"}};
    g_autoptr(RkValues) values = rk_query_groups(metrics, &(RkQuery){&metric, 1, .filter = filter}, &grouping, NULL);
    ck_assert_uint_gt(rk_values_row_count(values), 1);
    for (size_t row = 0; row <= rk_values_row_count(values); row++) {
        int expected = 0;
        for (int ms = FROM_MS; ms < UNTIL_MS; ms++)
            expected +=
                recorded[ms] && (row == rk_values_row_count(values) || ms / MS_PER_S == rk_values_key(values, row, 1));
        ck_assert_double_eq_tol(rk_values_get(values, row, 0, RK_EXCLUSIVE) * MS_PER_S, expected, 0.002);
    }
}
END_TEST

void add_random_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "random");
    tcase_add_loop_test(tests, aggregation_agrees_with_a_naive_walk_on_any_number_of_threads, 0, SEEDS);
    tcase_add_loop_test(tests, parts_that_share_a_scan_have_the_values_of_their_own, 0, 4);
    tcase_add_loop_test(tests, a_window_of_time_has_its_share_of_every_span, 0, 4);
    tcase_add_test(tests, very_many_distinct_values_are_counted_within_a_hundredth);
    tcase_add_loop_test(tests, elapsed_agrees_with_marking_each_millisecond, 0, SEEDS);
}
