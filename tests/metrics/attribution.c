// Callers, callees and trees of random stacks with much recursion, against a reference that looks at each packet.

#include "metrics/query/attribution.h"

#include "metrics/suite.h"

#include <math.h>

enum { SEEDS = 12, PACKETS = 150, FUNCTIONS = 5, MAX_DEPTH = 9, METRICS = 5, ROOT = '^' };

#define DEFINITIONS                                 \
    "define bytes = sum(io: IONBYTE)\n"             \
    "define most = max(io: IONBYTE)\n"              \
    "define average = mean(io: IONBYTE)\n"          \
    "define middle = percentile(io: IONBYTE, 50)\n" \
    "define own = e.bytes / i.bytes\n"

// A function is a letter, so a stack is a text: the root, then the frames that are not skipped.
typedef struct {
    char stack[MAX_DEPTH + 2];
    int bytes;
} Packet;

typedef struct {
    Packet packets[PACKETS];
    RkDataset *dataset;
    RkMetrics *metrics;
    const RkMetric *list[METRICS];
    bool skipped[FUNCTIONS];
    RkQuery query;
} Sample;

// The packets of one row.
typedef struct {
    int values[PACKETS];
    int count;
    double exclusive;
} Tally;

static char letter_of(const Sample *sample, uint32_t function)
{
    const RkCatalog *catalog = rk_dataset_catalog(sample->dataset);
    if (function == RK_ROOT_FUNCTION)
        return ROOT;
    return *rk_catalog_text(catalog, rk_catalog_functions(catalog, NULL)[function].symbol);
}

static void make_packet(Packet *packet, GRand *random, const char *skipped, GString *text)
{
    int depth = g_rand_int_range(random, 0, MAX_DEPTH), length = 1;
    char outermost = 0;
    *packet = (Packet){{ROOT}, g_rand_int_range(random, 1, 250)};
    for (int i = 0; i < depth; i++) {
        char letter = (char)('a' + g_rand_int_range(random, 0, FUNCTIONS));
        g_string_append_printf(text, "%s%c", i == 0 ? "" : g_rand_int_range(random, 0, 4) ? ";" : "+", letter);
        outermost = (char)(outermost ? outermost : letter);
        if (!strchr(skipped, letter))
            packet->stack[length++] = letter;
    }
    if (length == 1)
        packet->stack[1] = outermost;
    g_string_append_printf(text, "%s %d\n", depth ? "" : "-", packet->bytes);
}

static void sample_start(Sample *sample, int seed)
{
    static const char *const names[METRICS] = {"bytes", "most", "average", "middle", "own"};
    const char *skipped = (const char *[]){"", "b", "ace"}[seed % 3];
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GString) text = g_string_new("features io\npackets io IONBYTE\n");
    for (int i = 0; i < PACKETS; i++)
        make_packet(&sample->packets[i], random, skipped, text);
    sample->dataset = dataset_from_text(text->str);
    sample->metrics = bind_rc(sample->dataset, DEFINITIONS, NULL);
    for (int i = 0; i < METRICS; i++)
        ck_assert_ptr_nonnull(sample->list[i] = rk_metrics_find(sample->metrics, names[i], NULL));
    size_t count;
    rk_catalog_functions(rk_dataset_catalog(sample->dataset), &count);
    ck_assert_uint_ge(count, FUNCTIONS);
    for (uint32_t i = 0; i < FUNCTIONS; i++)
        sample->skipped[i] = strchr(skipped, letter_of(sample, i));
    sample->query = (RkQuery){sample->list, METRICS, .visibility.skipped = sample->skipped};
}

static void sample_clear(Sample *sample)
{
    rk_metrics_free(sample->metrics);
    rk_dataset_free(sample->dataset);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sample, sample_clear)

static void take(Tally *tally, const Packet *packet, bool is_exclusive)
{
    tally->values[tally->count++] = packet->bytes;
    tally->exclusive += is_exclusive ? packet->bytes : 0;
}

static int compare_ints(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static double sum_of(const Tally *tally)
{
    double sum = 0;
    for (int i = 0; i < tally->count; i++)
        sum += tally->values[i];
    return sum;
}

static void assert_row(const RkValues *values, size_t row, Tally *tally, const char *what)
{
    int count = tally->count;
    qsort(tally->values, count, sizeof(int), compare_ints);
    double sum = sum_of(tally);
    size_t middle = (count - 1) / 2;
    double expected[METRICS] = {sum, count ? (double)tally->values[count - 1] : NAN, sum / count,
                                count ? (double)tally->values[middle] : NAN, tally->exclusive / sum};
    for (int i = 0; i < METRICS; i++) {
        double got = rk_values_get(values, row, i, RK_INCLUSIVE);
        if (!(isnan(expected[i]) ? isnan(got) : fabs(got - expected[i]) < 1e-9))
            ck_abort_msg("%s: metric %d is %g, not %g", what, i, got, expected[i]);
    }
}

START_TEST(skipped_functions_are_charged_to_their_callers)
{
    g_auto(Sample) sample;
    sample_start(&sample, _i);
    g_autoptr(RkValues) values = rk_query_functions(sample.metrics, &sample.query, NULL);
    for (uint32_t function = 0; function < FUNCTIONS; function++) {
        Tally tally = {0};
        char letter = letter_of(&sample, function);
        for (const Packet *packet = sample.packets; packet < sample.packets + PACKETS; packet++)
            if (strchr(packet->stack, letter))
                take(&tally, packet, !strrchr(packet->stack, letter)[1]);
        assert_row(values, function, &tally, "a function");
    }
}
END_TEST

static Tally tally_panel_row(const Sample *sample, const char *fragment, RkRole role, char other)
{
    Tally tally = {0};
    for (const Packet *packet = sample->packets; packet < sample->packets + PACKETS; packet++) {
        const char *start = g_strrstr(packet->stack, fragment), *after = start ? start + strlen(fragment) : NULL;
        if (!start)
            continue;
        if (role == RK_ROLE_CALLEE && *after == other)
            take(&tally, packet, !after[1]);
        if (role == RK_ROLE_WHOLE || (role == RK_ROLE_SELF && !*after) ||
            (role == RK_ROLE_CALLER && start[-1] == other))
            take(&tally, packet, !*after);
    }
    return tally;
}

// `fragment` is NULL for a panel of each function.
static void assert_panels(Sample *sample, const char *fragment, RkPanels panels)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(RkPanelRow));
    g_autoptr(RkValues) values = rk_query_panels(sample->metrics, &sample->query, panels, rows, NULL);
    double sums[RK_ROLE_WHOLE + 1] = {0};
    for (size_t i = 0; i < rows->len; i++) {
        RkPanelRow row = g_array_index(rows, RkPanelRow, i);
        char own[] = {letter_of(sample, row.panel), '\0'};
        Tally tally = tally_panel_row(sample, fragment ? fragment : own, row.role, letter_of(sample, row.function));
        assert_row(values, i, &tally, fragment ? fragment : own);
        sums[row.role] += row.panel == RK_ROOT_FUNCTION ? 0 : sum_of(&tally);
    }
    // So no row is missing.
    ck_assert_double_eq(sums[RK_ROLE_CALLER], sums[RK_ROLE_WHOLE]);
    ck_assert_double_eq(sums[RK_ROLE_SELF] + sums[RK_ROLE_CALLEE], sums[RK_ROLE_WHOLE]);
}

START_TEST(the_innermost_occurrence_is_credited)
{
    g_auto(Sample) sample;
    sample_start(&sample, _i);
    assert_panels(&sample, NULL, (RkPanels){0});
    for (uint32_t a = 0; a < FUNCTIONS; a++) {
        for (uint32_t b = 0; b < FUNCTIONS; b++) {
            uint32_t functions[] = {a, b, a};
            size_t length = 2 + (a + b) % 2;
            char letters[] = {letter_of(&sample, a), letter_of(&sample, b), letter_of(&sample, a), '\0'};
            letters[length] = '\0';
            assert_panels(&sample, letters, (RkPanels){functions, .fragment_length = length});
        }
    }
}
END_TEST

static char *path_text(const Sample *sample, const RkPaths *paths, uint32_t path)
{
    GString *text = g_string_new(NULL);
    for (; path; path = rk_paths_parent(paths, path))
        g_string_prepend_c(text, letter_of(sample, rk_paths_function(paths, path)));
    return g_string_free(text, FALSE);
}

// Adds the packets that follow the path.
static void tally_branch(const Sample *sample, const char *path, bool is_bottom_up, Tally *tally)
{
    for (const Packet *packet = sample->packets; packet < sample->packets + PACKETS; packet++) {
        g_autofree char *stack = g_strdup(packet->stack + 1);
        if (g_str_has_prefix(is_bottom_up ? g_strreverse(stack) : stack, path))
            take(tally, packet, is_bottom_up || !*path || g_str_equal(stack, path));
    }
}

START_TEST(a_tree_keeps_exactly_its_large_branches)
{
    g_auto(Sample) sample;
    sample_start(&sample, _i);
    RkTreeShape shape = {.is_bottom_up = _i % 2, .threshold = _i % 4 < 2 ? 0.02 : 0, .max_depth = 4};
    g_autoptr(RkPaths) paths = rk_paths_new();
    g_autoptr(GArray) pruned = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    g_autoptr(RkValues) values = rk_query_tree(sample.metrics, &sample.query, shape, paths, pruned, NULL);
    double total = rk_values_get(values, RK_ROW_TOTAL, 0, RK_INCLUSIVE);
    for (size_t path = 0; path < rk_paths_count(paths); path++) {
        g_autofree char *text = path_text(&sample, paths, path);
        Tally whole = {0}, rest = {0};
        tally_branch(&sample, text, shape.is_bottom_up, &whole);
        assert_row(values, 2 * path, &whole, text);

        uint32_t lost = 0;
        for (uint32_t function = 0; function < FUNCTIONS; function++) {
            g_autofree char *longer = g_strdup_printf("%s%c", text, letter_of(&sample, function));
            Tally branch = {0};
            tally_branch(&sample, longer, shape.is_bottom_up, &branch);
            bool is_kept = branch.count && sum_of(&branch) >= shape.threshold * total && strlen(text) < shape.max_depth;
            ck_assert_int_eq(rk_paths_find(paths, path, function) != 0, is_kept);
            if (!is_kept)
                tally_branch(&sample, longer, shape.is_bottom_up, &rest);
            lost += branch.count && !is_kept;
        }
        assert_row(values, 2 * path + 1, &rest, "what was pruned");
        ck_assert_uint_eq(g_array_index(pruned, uint32_t, path), lost);
    }
}
END_TEST

void add_attribution_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "attribution");
    tcase_add_loop_test(tests, skipped_functions_are_charged_to_their_callers, 0, SEEDS);
    tcase_add_loop_test(tests, the_innermost_occurrence_is_credited, 0, SEEDS);
    tcase_add_loop_test(tests, a_tree_keeps_exactly_its_large_branches, 0, SEEDS);
}
