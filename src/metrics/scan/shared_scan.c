#include "metrics/scan/shared_scan.h"

#include "base/idioms.h"
#include "experiment/dataset/recordings.h"
#include "metrics/scan/accumulator_messages.h"

// Requests

void rk_graph_put(const RkGraph *graph, RkMessage *message)
{
    G_STATIC_ASSERT(sizeof(RkOperation) % sizeof(int64_t) == 0);
    rk_message_put_number(message, (int64_t)rk_graph_size(graph));
    for (RkRef ref = 0; ref < rk_graph_size(graph); ref++)
        rk_message_put(message, rk_graph_operation(graph, ref), sizeof(RkOperation));
}

RkGraph *rk_graph_take(RkMessage *message)
{
    size_t count = rk_message_take_number(message);
    return rk_graph_copy_of(rk_message_take(message, count * sizeof(RkOperation)), count);
}

static void put_plan(const RkPlan *plan, RkMessage *message)
{
    rk_graph_put(plan->graph, message);
    rk_message_put_number(message, plan->type);
    rk_message_put_number(message, plan->aggregates->len);
    for (size_t i = 0; i < plan->aggregates->len; i++)
        rk_message_put(message, plan->aggregates->pdata[i], sizeof(RkAggregate));
    rk_message_put_array(message, plan->groups);
    rk_message_put_array(message, plan->outputs);
    rk_message_put_number(message, plan->selector);
    rk_message_put_number(message, plan->drops_the_rest);
    rk_message_put_number(message, plan->all_parts);
}

static RkPlan *take_plan(RkMessage *message, const RkGraph *graph)
{
    RkPlan *plan = g_new(RkPlan, 1);
    *plan = (RkPlan){rk_message_take_number(message), graph, .aggregates = g_ptr_array_new()};
    for (size_t count = rk_message_take_number(message); plan->aggregates->len < count;)
        g_ptr_array_add(plan->aggregates, rk_unconst(rk_message_take(message, sizeof(RkAggregate))));
    plan->groups = rk_message_take_array(message);
    plan->outputs = rk_message_take_array(message);
    plan->selector = rk_message_take_number(message);
    plan->drops_the_rest = rk_message_take_number(message);
    plan->all_parts = rk_message_take_number(message);
    return plan;
}

void rk_scan_put(const RkScan *scan, RkMessage *message)
{
    put_plan(scan->plan, message);
    size_t property_count;
    rk_dataset_properties(scan->dataset, &property_count);
    rk_message_put_number(message, (int64_t)property_count);
    rk_message_put(message, scan->columns, property_count * sizeof(bool));
    rk_message_put_array(message, scan->table_sizes);
    for (size_t i = 0; i < scan->table_sizes->len; i++)
        rk_message_put(message, scan->tables[i], g_array_index(scan->table_sizes, size_t, i) * sizeof(uint32_t));
    rk_message_put_number(message, (int64_t)scan->stack_count);
    rk_message_put_number(message, scan->unspliced_stacks);
    rk_message_put_number(message, scan->threads);
    rk_message_put_number(message, scan->keys != NULL);
    if (scan->keys)
        rk_message_put(message, &scan->keys->nodes, sizeof(RkGroupNodes));
}

RkTakenScan *rk_scan_take(RkMessage *message, const RkDataset *dataset)
{
    RkTakenScan *taken = g_new0(RkTakenScan, 1);
    RkScan *scan = &taken->scan;
    taken->graph = rk_graph_take(message);
    *scan = (RkScan){dataset, .plan = take_plan(message, taken->graph)};
    scan->columns = rk_message_take(message, rk_message_take_number(message) * sizeof(bool));
    scan->table_sizes = rk_message_take_array(message);
    const uint32_t **tables = g_new0(const uint32_t *, scan->table_sizes->len);
    for (size_t i = 0; i < scan->table_sizes->len; i++)
        tables[i] = rk_message_take(message, g_array_index(scan->table_sizes, size_t, i) * sizeof(uint32_t));
    scan->tables = tables;
    scan->stack_count = rk_message_take_number(message);
    scan->unspliced_stacks = rk_message_take_number(message);
    scan->threads = rk_message_take_number(message);
    if (rk_message_take_number(message)) {
        taken->keys.nodes = *(const RkGroupNodes *)rk_message_take(message, sizeof(RkGroupNodes));
        scan->keys = &taken->keys;
    }
    return taken;
}

void rk_taken_scan_free(RkTakenScan *taken)
{
    rk_plan_free(rk_unconst(taken->scan.plan));
    rk_graph_free(taken->graph);
    g_array_unref(rk_unconst(taken->scan.table_sizes));
    g_free(rk_unconst(taken->scan.tables));
    g_free(taken);
}

// Answers

void rk_errors_put(const GArray *damage, const GError *error, RkMessage *answer)
{
    rk_message_put_array(answer, damage);
    for (size_t i = 0; i < damage->len; i++)
        rk_message_put_text(answer, g_array_index(damage, RkDamage, i).cause);
    rk_message_put_error(answer, error);
}

bool rk_errors_take(GArray *damage, GError **error, RkMessage *answer)
{
    g_autoptr(GArray) more = rk_message_take_array(answer);
    for (size_t i = 0; i < more->len; i++)
        g_array_index(more, RkDamage, i).cause = g_strdup(rk_message_take_text(answer));
    g_array_append_vals(damage, more->data, more->len);
    g_autoptr(GError) problem = rk_message_take_error(answer);
    if (!*error)
        *error = g_steal_pointer(&problem);
    return !*error;
}

// What one process and those below it have found.
typedef struct {
    GPtrArray *accumulators; // NULL after an error of its own
    GArray *damage;
    GError *error;
} Result;

static void result_clear(Result *result)
{
    g_clear_pointer(&result->accumulators, g_ptr_array_unref);
    g_array_unref(result->damage);
    g_clear_error(&result->error);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Result, result_clear)

static void put_result(const RkScan *scan, const Result *result, const RkPartSet *seen, RkMessage *answer)
{
    rk_errors_put(result->damage, result->error, answer);
    if (result->error)
        return;
    if (scan->keys) {
        size_t count = rk_key_set_count(scan->keys->groups);
        rk_message_put_number(answer, (int64_t)count);
        rk_message_put(answer, count ? rk_key_set_tuple(scan->keys->groups, 0) : NULL,
                       count * scan->keys->nodes.width * sizeof(int64_t));
    } else {
        rk_message_put(answer, seen, scan->stack_count * sizeof *seen);
    }
    for (size_t i = 0; i < result->accumulators->len; i++)
        rk_accumulator_put(result->accumulators->pdata[i], answer);
}

// Each process numbers the groups as it meets them. Returns this one's index for each of the other's.
static uint32_t *merge_groups(const RkScanKeys *keys, const GPtrArray *accumulators, RkMessage *answer)
{
    size_t count = rk_message_take_number(answer);
    const int64_t *tuples = rk_message_take(answer, count * keys->nodes.width * sizeof *tuples);
    uint32_t *indices = rk_key_set_add_all(keys->groups, tuples, count);
    for (size_t i = 0; i < accumulators->len; i++)
        rk_accumulator_resize(accumulators->pdata[i], rk_key_set_count(keys->groups) + 1);
    return indices;
}

static void merge_result(const RkScan *scan, Result *result, RkPartSet *seen, RkMessage *answer)
{
    if (!rk_errors_take(result->damage, &result->error, answer))
        return;
    g_autofree uint32_t *indices = scan->keys ? merge_groups(scan->keys, result->accumulators, answer) : NULL;
    const RkPartSet *also_seen = scan->keys ? NULL : rk_message_take(answer, scan->stack_count * sizeof *seen);
    for (size_t stack = 0; also_seen && stack < scan->stack_count; stack++)
        seen[stack] |= also_seen[stack];
    for (size_t i = 0; i < result->accumulators->len; i++)
        rk_accumulator_merge_message(result->accumulators->pdata[i], answer, indices);
}

static Result run(const RkScan *scan, RkPartSet *seen, const RkCluster *team)
{
    Result result = {.damage = rk_damage_list_new()};
    result.accumulators = rk_scan_run(scan, seen, result.damage, &result.error);
    g_autoptr(GPtrArray) answers = team ? rk_cluster_gather(team) : NULL;
    for (size_t i = 0; answers && i < answers->len; i++)
        merge_result(scan, &result, seen, answers->pdata[i]);
    return result;
}

// Only the leader can work out PATHTIME, so it reads every chunk itself for a scan that needs it. Otherwise NULL.
static GArray *list_unshared_chunks(const RkScan *scan)
{
    const RkProperty *first = rk_dataset_properties(scan->dataset, &(size_t){0});
    if (!scan->columns[rk_dataset_find_property(scan->dataset, "PATHTIME") - first])
        return NULL;
    GArray *chunks = g_array_new(false, false, sizeof(size_t));
    for (size_t chunk = 0; chunk < rk_dataset_chunk_count(scan->dataset, scan->plan->type); chunk++)
        g_array_append_val(chunks, chunk);
    return chunks;
}

GPtrArray *rk_scan_run_shared(const RkScan *scan, RkPartSet *seen, GError **error)
{
    g_autoptr(GArray) unshared = list_unshared_chunks(scan);
    RkScan own = *scan;
    own.chunks = scan->chunks ?: unshared;
    g_autoptr(RkMessage) request = rk_request_new(RK_REQUEST_SCAN);
    const RkCluster *team = unshared ? NULL : rk_dataset_begin_request(scan->dataset, request);
    if (team) {
        rk_scan_put(scan, request);
        rk_cluster_pass_down(team, request);
    }
    g_auto(Result) result = run(&own, seen, team);
    if (result.error) {
        g_propagate_error(error, g_steal_pointer(&result.error));
        return NULL;
    }
    rk_damage_list_describe(result.damage, scan->dataset, scan->damage_warnings);
    return g_steal_pointer(&result.accumulators);
}

void rk_scan_answer(const RkCluster *team, const RkDataset *dataset, RkMessage *request)
{
    g_autoptr(RkTakenScan) taken = rk_scan_take(request, dataset);
    g_autoptr(RkKeySet) groups = taken->scan.keys ? rk_key_set_new(taken->keys.nodes.width) : NULL;
    taken->keys.groups = groups;
    g_autofree RkPartSet *seen = g_new0(RkPartSet, taken->scan.stack_count);
    g_auto(Result) result = run(&taken->scan, seen, team);
    g_autoptr(RkMessage) answer = rk_message_new();
    put_result(&taken->scan, &result, seen, answer);
    rk_cluster_pass_up(team, answer);
}
