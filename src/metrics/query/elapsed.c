#include "metrics/query/elapsed.h"

#include "experiment/dataset/recordings.h"
#include "metrics/define/binding.h"
#include "metrics/packets/spans.h"
#include "metrics/query/overall_pass.h"
#include "metrics/scan/chunks.h"

// Spans are whole microseconds, so neighbours may miss each other by one or two.
enum { NS_PER_US = 1000, ROUNDING_NS = 2 * NS_PER_US, LEAST_JOINED = 1 << 12 };

// After the usual outputs of a plan.
enum { OUTPUT_END = RK_OUTPUT_GROUPS, OUTPUT_LENGTH, OUTPUT_KEYS };

typedef struct {
    uint32_t cover; // 0 for the total; otherwise 1 more than the number of its keys
    uint32_t experiment;
    double start, end; // nanoseconds
} Stretch;

typedef struct {
    size_t key_count;
    size_t places[RK_MAX_KEYS]; // in a group's tuple, of the keys that mark out stretches
    RkKeySet *covers;           // the values of those keys
    GArray *stretches;
    size_t joined_length;
} Union;

static bool is_alike(const Stretch *a, const Stretch *b)
{
    return a->cover == b->cover && a->experiment == b->experiment;
}

static int compare_stretches(const void *left, const void *right)
{
    const Stretch *a = left, *b = right;
    if (a->cover != b->cover)
        return a->cover < b->cover ? -1 : 1;
    if (a->experiment != b->experiment)
        return a->experiment < b->experiment ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

static bool absorb(Stretch *into, const Stretch *other)
{
    if (!is_alike(into, other) || other->start > into->end + ROUNDING_NS || into->start > other->end + ROUNDING_NS)
        return false;
    into->start = MIN(into->start, other->start);
    into->end = MAX(into->end, other->end);
    return true;
}

static void join(Union *all)
{
    g_array_sort(all->stretches, compare_stretches);
    Stretch *stretches = (Stretch *)all->stretches->data;
    size_t kept = 0;
    for (size_t i = 0; i < all->stretches->len; i++)
        if (kept == 0 || !absorb(&stretches[kept - 1], &stretches[i]))
            stretches[kept++] = stretches[i];
    all->joined_length = g_array_set_size(all->stretches, kept)->len;
}

static void add_stretch(Union *all, Stretch stretch)
{
    size_t length = all->stretches->len;
    for (size_t back = 1; back <= MIN(length, 2); back++)
        if (absorb(&g_array_index(all->stretches, Stretch, length - back), &stretch))
            return;
    if (g_array_append_val(all->stretches, stretch)->len > 2 * all->joined_length + LEAST_JOINED)
        join(all);
}

static void add_batch(Union *all, const RkMachine *machine, size_t count, size_t experiment)
{
    const RkInteger *keep = rk_machine_output(machine, RK_OUTPUT_KEEP), *ends = rk_machine_output(machine, OUTPUT_END),
                    *lengths = rk_machine_output(machine, OUTPUT_LENGTH);
    const RkInteger *keys[RK_MAX_KEYS];
    RkInteger covers[RK_BATCH_ROWS] = {0};
    for (size_t key = 0; key < all->key_count; key++)
        keys[key] = rk_machine_output(machine, OUTPUT_KEYS + key);
    if (all->key_count > 0)
        rk_key_set_index(all->covers, (RkKeyBatch){keys, keep, count}, covers);
    for (size_t i = 0; i < count; i++) {
        if (!keep[i] || lengths[i] <= 0)
            continue;
        Stretch stretch = {0, experiment, (double)ends[i] - (double)lengths[i] * NS_PER_US, (double)ends[i]};
        add_stretch(all, stretch);
        stretch.cover = covers[i];
        if (stretch.cover)
            add_stretch(all, stretch);
    }
}

static bool add_recording(Union *all, const RkScan *scan, const GArray *chunks, size_t experiment, GError **error)
{
    g_autoptr(GPtrArray) properties = g_ptr_array_new();
    g_autoptr(GArray) cuts = rk_plan_cuts(scan->plan, scan->dataset), damage = rk_damage_list_new();
    g_auto(RkChunkQueue) queue = {scan, chunks, cuts, damage, .properties = properties};
    rk_chunk_queue_init(&queue);
    g_auto(RkChunkIterator) pieces = rk_chunk_iterator(&queue);
    GError *problem = NULL;
    while (rk_chunk_iterator_next(&pieces, &problem)) {
        do {
            for (size_t first = 0, count; (count = rk_chunk_iterator_run(&pieces, first)); first += count)
                add_batch(all, pieces.machine, count, experiment);
        } while (rk_chunk_iterator_next_pieces(&pieces));
    }
    if (problem) {
        g_propagate_error(error, problem);
        return false;
    }
    rk_damage_list_describe(damage, scan->dataset, scan->damage_warnings);
    return true;
}

static RkPlan *plan_union(RkScanResult *scanned, RkRef condition, const RkGrouping *grouping, Union *all,
                          GError **error)
{
    RkPackets *packets = scanned->packets;
    RkGraph *graph = packets->graphs[RK_PACKET_CLOCK];
    const RkFilter *filter = scanned->query->filter;
    RkGroupNodes nodes = {.where = RK_TRUE};
    RkRef keep;
    if (!rk_packets_compile_filter(packets, RK_PACKET_CLOCK, filter ? filter->statement : NULL, &keep, error) ||
        !rk_overall_pass_apply(scanned, RK_PACKET_CLOCK, &condition, 1, error) ||
        (grouping && !rk_grouping_compile(grouping, packets, RK_PACKET_CLOCK, &nodes, error)))
        return NULL;
    keep = rk_spans_may_hold(packets, rk_graph_binary(graph, RK_OP_AND, keep, condition));
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    RkPlan *plan = rk_plan_new(packets, RK_PACKET_CLOCK, none, &keep, 1, false);
    g_array_index(plan->outputs, RkRef, RK_OUTPUT_STACK) = RK_FALSE;
    RkRef span[] = {rk_packets_column(packets, RK_PACKET_CLOCK, "TSTAMP"),
                    rk_graph_column(graph, rk_piece_column(packets->dataset), RK_TYPE_Integer)};
    g_array_append_vals(plan->outputs, span, G_N_ELEMENTS(span));
    for (size_t place = 1; place < nodes.width; place++) {
        if (!rk_graph_is_constant(graph, nodes.tuple[place]) && rk_spans_is_of_stretch(packets, nodes.tuple[place])) {
            all->places[all->key_count++] = place;
            g_array_append_val(plan->outputs, nodes.tuple[place]);
        }
    }
    return plan;
}

static void measure(Union *all, const RkKeySet *groups, RkAccumulator *result)
{
    join(all);
    g_autofree double *lengths = g_new0(double, rk_key_set_count(all->covers) + result->stack_count);
    for (size_t i = 0; i < all->stretches->len; i++) {
        const Stretch *stretch = &g_array_index(all->stretches, Stretch, i);
        lengths[stretch->cover] += stretch->end - stretch->start;
    }
    g_autoptr(GArray) tuples = g_array_new(false, false, sizeof(int64_t));
    size_t group_count = all->key_count > 0 ? result->stack_count - 1 : 0;
    for (size_t group = 0; group < group_count; group++)
        for (size_t key = 0; key < all->key_count; key++)
            g_array_append_vals(tuples, &rk_key_set_tuple(groups, group)[all->places[key]], 1);
    g_autofree uint32_t *covers = rk_key_set_add_all(all->covers, (const int64_t *)tuples->data, group_count);
    for (size_t index = 0; index < result->stack_count; index++)
        result->elapsed[index] = ceil(lengths[group_count ? covers[index] : 0] / NS_PER_US) / G_USEC_PER_SEC;
}

static RkAccumulator *find_elapsed(RkScanResult *scanned, RkRef condition, const RkGrouping *grouping,
                                   const RkKeySet *groups, GError **error)
{
    g_autoptr(GArray) stretches = g_array_new(false, false, sizeof(Stretch));
    Union all = {.stretches = stretches};
    g_autoptr(RkPlan) plan = plan_union(scanned, condition, grouping, &all, error);
    RkScan scan;
    g_autofree bool *columns = plan ? rk_scan_result_prepare(scanned, plan, NULL, &scan, error) : NULL;
    if (!columns)
        return NULL;
    g_autoptr(RkKeySet) covers = all.covers = rk_key_set_new(MAX(all.key_count, 1));
    g_autoptr(GPtrArray) chunks = rk_recordings_chunks(scan.dataset, RK_PACKET_CLOCK);
    for (size_t i = 0; i < chunks->len; i++)
        if (!add_recording(&all, &scan, chunks->pdata[i], rk_recordings_info(scan.dataset, i).experiment, error))
            return NULL;
    RkAccumulator *result = rk_accumulator_new(RK_ACCUMULATOR_ELAPSED, groups ? rk_key_set_count(groups) + 1 : 1);
    measure(&all, groups, result);
    return result;
}

static bool hint_at_elapsed(RkScanResult *scanned, const RkGrouping *grouping, const RkKeySet *groups, GError **error)
{
    // Starting and ending a run take a little time that no thread has.
    const double share = 0.05, slack_seconds = 0.05;
    const RkMetric *rate = NULL;
    for (size_t i = 0; !rate && i < scanned->query->metric_count; i++)
        if (((const RkEntry *)scanned->query->metrics[i])->traits.is_per_duration)
            rate = scanned->query->metrics[i];
    if (!rate || !rk_spans_cover_all_time(scanned->metrics->dataset))
        return true;
    RkAccumulator *found = find_elapsed(scanned, RK_TRUE, grouping, groups, error);
    if (!found)
        return false;
    double duration = rk_dataset_summary(scanned->metrics->dataset).duration, least = duration;
    for (size_t i = 0; i < found->stack_count; i++)
        least = MIN(least, found->elapsed[i]);
    rk_accumulator_free(found);
    if (duration - least > MAX(duration * share, slack_seconds))
        g_ptr_array_add(
            scanned->warnings,
            g_strdup_printf("`%s` divides by `duration`, the whole run, but what is shown covers only a part "
                            "of that; for a rate, divide by `elapsed`",
                            rate->name));
    return true;
}

bool rk_elapsed_add(RkScanResult *scanned, const RkGrouping *grouping, const RkKeySet *groups, GError **error)
{
    for (size_t i = 0; i < scanned->elapsed->len; i++) {
        const RkAggregate *aggregate = scanned->elapsed->pdata[i];
        RkAccumulator *found = find_elapsed(scanned, aggregate->condition, grouping, groups, error);
        if (!found)
            return false;
        scanned->accumulators->pdata[rk_aggregate_number(scanned->metrics, aggregate)] = found;
    }
    return hint_at_elapsed(scanned, grouping, groups, error);
}

static RkRef fold_column(RkGraph *formulas, RkRef leaf, void *accumulators)
{
    const RkOperation *operation = rk_graph_operation(formulas, leaf);
    if (operation->opcode != RK_OP_COLUMN || operation->immediate.integer < RK_COLUMN_AGGREGATES)
        return leaf;
    const RkAccumulator *accumulator =
        ((GPtrArray *)accumulators)->pdata[(operation->immediate.integer - RK_COLUMN_AGGREGATES) / RK_READINGS];
    return accumulator && accumulator->elapsed ? rk_graph_real(formulas, accumulator->elapsed[0]) : leaf;
}

RkRef rk_elapsed_fold(const RkScanResult *scanned, RkRef formula)
{
    return rk_graph_replace_leaves(scanned->formulas, formula, fold_column, scanned->accumulators);
}
