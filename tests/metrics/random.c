// Holds aggregation to a naive walk over random recursive stacks.
#include "metrics/suite.h"

#include <inttypes.h>
#include <math.h>

// Functions are the letters from `a`, so a stack is a word. The packets fill several chunks.
enum { FUNCTIONS = 7, STACKS = 150, MAX_SITES = 9, PACKETS = 50000, SEEDS = 12, MANY_THREADS = 3 };

typedef enum { SUM, REAL_SUM, COUNT, MINIMUM, MAXIMUM, MEAN, MEDIAN, HIGH_PERCENTILE, METRICS } Metric;

static const char rc[] = "define m0 = sum(hwc: HWCINT where CPUID != 0)\n"
                         "define m1 = sum(hwc: HWCINT / 7.0 where CPUID != 0)\n"
                         "define m2 = count(hwc where CPUID != 0)\n"
                         "define m3 = min(hwc: HWCINT where CPUID != 0)\n"
                         "define m4 = max(hwc: HWCINT where CPUID != 0)\n"
                         "define m5 = mean(hwc: HWCINT where CPUID != 0)\n"
                         "define m6 = percentile(hwc: HWCINT, 50 where CPUID != 0)\n"
                         "define m7 = percentile(hwc: HWCINT, 99 where CPUID != 0)\n";

// Each filter, and a regular expression for the words that it keeps.
static const char *const filters[][2] = {
    {"", ""},
    {"FNAME(\"a|b\") SOME IN STACK", "[ab]"},
    {"FNAME(\"a|b\") IN STACK", "a.*b|b.*a"},
    {"(FNAME(\"a|b\"), FNAME(\"a|c|d\"), FNAME(\"[a-e]\")) ORDERED IN STACK", "[ab][acd][a-e]"},
    {"!(LEAF IN FNAME(\"a|c\"))", "(^|[^ac])$"},
    {"STACK IN FNAME(\"[a-e]\")", "^[a-e]+$"},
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

static void check_row(const RkValues *values, size_t row, char function, RkFlavor flavor)
{
    static double taken[PACKETS];
    size_t count = 0;
    __int128 sum = 0;
    long double real_sum = 0;
    bool has_packets = false;
    for (size_t i = 0; i < PACKETS; i++) {
        has_packets = has_packets || counts_for(packets[i].stack, function, RK_INCLUSIVE);
        if (packets[i].cpu != 0 && counts_for(packets[i].stack, function, flavor)) {
            taken[count++] = (double)packets[i].value;
            sum += packets[i].value;
            real_sum += (double)packets[i].value / 7.0;
        }
    }
    ck_assert(rk_values_has_packets(values, row) == has_packets);
    static const double tolerances[METRICS] = {
        [SUM] = 3e-16, [REAL_SUM] = 1e-12, [MEAN] = 1e-15, [MEDIAN] = 0.004, [HIGH_PERCENTILE] = 0.004};
    double expected[METRICS] = {(double)sum, (double)real_sum, (double)count, NAN, NAN, NAN, NAN, NAN};
    if (count) {
        expected[MINIMUM] = taken[0];
        expected[MAXIMUM] = taken[count - 1];
        expected[MEAN] = (double)sum / (double)count;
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

static void check_same(const RkValues *one, const RkValues *other, size_t row, RkFlavor flavor)
{
    for (Metric metric = 0; metric < METRICS; metric++) {
        double a = rk_values_get(one, row, metric, flavor), b = rk_values_get(other, row, metric, flavor);
        ck_assert_msg(a == b || (isnan(a) && isnan(b)), "m%d depends on the threads: %a, %a", metric, a, b);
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
    for (Metric metric = 0; metric < METRICS; metric++)
        list[metric] = rk_metrics_find(metrics, (char[]){'m', (char)('0' + metric), '\0'}, NULL);
    g_autoptr(RkFilter) filter = rk_filter_new(dataset, NULL, "-filters", filter_texts[0], NULL);
    g_autoptr(RkValues) alone =
        rk_query_functions(metrics, &(RkQuery){list, METRICS, filter, _i % 2, .threads = 1}, NULL);
    g_autoptr(RkValues) shared =
        rk_query_functions(metrics, &(RkQuery){list, METRICS, filter, _i % 2, .threads = MANY_THREADS}, NULL);

    for (int i = 0; i <= FUNCTIONS; i++) {
        char name[] = {(char)(i < FUNCTIONS ? 'a' + i : '\0'), '\0'};
        size_t row = *name ? row_named(dataset, name) : RK_ROW_TOTAL;
        for (RkFlavor flavor = 0; flavor < RK_FLAVORS; flavor++) {
            check_row(alone, row, *name, flavor);
            check_same(alone, shared, row, flavor);
        }
    }
}
END_TEST

void add_random_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "random");
    tcase_add_loop_test(tests, aggregation_agrees_with_a_naive_walk_on_any_number_of_threads, 0, SEEDS);
}
