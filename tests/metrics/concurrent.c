// Different queries at once on one dataset. `scripts/sanitize queries` runs this under ThreadSanitizer.

#include "experiment/match/matching.h"
#include "metrics/suite.h"

#include <pthread.h>

enum { RECORDINGS = 8, PACKETS = 200, ROUNDS = 20, METRICS = 3 };

#define DEFINITIONS                     \
    "define bytes = sum(io: IONBYTE)\n" \
    "define most = max(io: IONBYTE)\n"  \
    "define middle = percentile(io: IONBYTE, 50)\n"

typedef struct {
    const RkDataset *dataset;
    const RkMetrics *metrics;
    const RkMetric *list[METRICS];
    RkQuery query;
    const RkGrouping *grouping; // NULL for functions
    pthread_barrier_t *start;
    char *alone;
    int differences;
} Asker;

static RkDataset *random_dataset(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) text = g_string_new("features io\n");
    for (int i = 0; i < RECORDINGS * PACKETS; i++) {
        if (i % PACKETS == 0)
            g_string_append_printf(text, "%spackets io IONBYTE\n", i > 0 ? "recording\n" : "");
        g_string_append(text, "main");
        for (int depth = g_rand_int_range(random, 1, 5); depth > 0; depth--)
            g_string_append_printf(text, "%c%c%s", ";;+"[g_rand_int_range(random, 0, 3)],
                                   'a' + g_rand_int_range(random, 0, 5), g_rand_boolean(random) ? ".part.0" : "");
        g_string_append_printf(text, " %d\n", g_rand_int_range(random, 1, 250));
    }
    return dataset_from_text(text->str);
}

// Every value, exactly, as text. NULL if the query fails.
static char *ask(const Asker *asker)
{
    g_autoptr(RkValues) values = asker->grouping ? rk_query_groups(asker->metrics, &asker->query, asker->grouping, NULL)
                                                 : rk_query_functions(asker->metrics, &asker->query, NULL);
    if (!values)
        return NULL;
    GString *text = g_string_new(NULL);
    for (size_t row = 0; row < rk_values_row_count(values); row++)
        for (size_t i = 0; i < METRICS; i++)
            g_string_append_printf(text, "%a %a\n", rk_values_get(values, row, i, RK_EXCLUSIVE),
                                   rk_values_get(values, row, i, RK_INCLUSIVE));
    return g_string_free(text, FALSE);
}

// Matching, which joins `a` and `a.part.0`, must not show in the other thread's rows either.
static void *keep_asking(void *data)
{
    Asker *asker = data;
    pthread_barrier_wait(asker->start);
    for (int round = 0; round < ROUNDS; round++) {
        RkMatching *matching = rk_matching_new(asker->dataset);
        g_autofree char *answer = ask(asker);
        asker->differences += g_strcmp0(answer, asker->alone) != 0;
        rk_matching_free(matching);
    }
    return NULL;
}

START_TEST(queries_at_once_give_what_they_give_alone)
{
    static const char *const names[METRICS] = {"bytes", "most", "middle"};
    static const RkGrouping by_size = {RK_PACKET_IO, .keys = {"IONBYTE / 16", "STACKID"}};
    g_autoptr(RkDataset) dataset = random_dataset();
    g_autoptr(RkFilter) filter =
        rk_filter_new(dataset, NULL, "filter", "IONBYTE > 40 && FNAME(\"[ab]\") SOME IN STACK", NULL);
    ck_assert_ptr_nonnull(filter);
    g_autoptr(RkMetrics) metrics = bind_rc(dataset, DEFINITIONS, NULL);
    pthread_barrier_t start;
    Asker askers[] = {{.query = {.filter = filter}},
                      {.query = {.fold_inlined = true, .unspliced_stacks = true}, .grouping = &by_size}};
    pthread_barrier_init(&start, NULL, G_N_ELEMENTS(askers));
    for (Asker *asker = askers; asker < askers + G_N_ELEMENTS(askers); asker++) {
        asker->dataset = dataset;
        asker->start = &start;
        asker->metrics = metrics;
        for (size_t i = 0; i < METRICS; i++)
            ck_assert_ptr_nonnull(asker->list[i] = rk_metrics_find(metrics, names[i], NULL));
        asker->query.metrics = asker->list;
        asker->query.metric_count = METRICS;
        asker->query.threads = 2;
        asker->alone = ask(asker);
        ck_assert(asker->alone && strstr(asker->alone, "0x1."));
    }
    ck_assert(!g_str_equal(askers[0].alone, askers[1].alone));

    pthread_t other;
    ck_assert_int_eq(pthread_create(&other, NULL, keep_asking, &askers[1]), 0);
    keep_asking(&askers[0]);
    pthread_join(other, NULL);
    for (Asker *asker = askers; asker < askers + G_N_ELEMENTS(askers); asker++) {
        ck_assert_int_eq(asker->differences, 0);
        g_free(asker->alone);
    }
    pthread_barrier_destroy(&start);
}
END_TEST

void add_concurrent_tests(Suite *suite)
{
    tcase_add_test(test_case_new(suite, "concurrent"), queries_at_once_give_what_they_give_alone);
}
