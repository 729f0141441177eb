// The leader writes the whole task into a request, and every process, itself too, works from that.
#include "metrics/imbalance/imbalance_scan.h"

#include "experiment/base/parallel.h"
#include "experiment/dataset/recordings.h"
#include "metrics/query/elapsed.h"
#include "metrics/query/overall_pass.h"
#include "metrics/query/row_formulas.h"
#include "metrics/scan/shared_scan.h"

#include <stdatomic.h>

enum { NO_ENTRY = UINT32_MAX };

// The call tree, as it is walked from a stack outwards.
typedef struct {
    uint32_t position;
    uint32_t leaf;  // its innermost row, or RK_NO_ROW
    uint32_t entry; // the innermost at or above it, or NO_ENTRY
} Stack;

// An RkEntryPoint. The stacks under it lie before the position `end`.
typedef struct {
    uint32_t row;
    uint32_t end;
    uint32_t outer; // the next one out, or NO_ENTRY
} Entry;

// The request

static void put_tree(const RkCallTree *tree, RkMessage *request)
{
    g_autoptr(GArray) points = rk_call_tree_entries(tree);
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(Entry));
    g_autoptr(GArray) all = g_array_set_size(g_array_new(false, false, sizeof(Stack)), tree->stack_count);
    g_autofree uint32_t *stack_at = g_new0(uint32_t, tree->stack_count);
    for (size_t stack = 0; stack < tree->stack_count; stack++)
        stack_at[tree->position[stack]] = stack;

    Stack *stacks = (Stack *)all->data;
    stacks[0] = (Stack){0, RK_NO_ROW, NO_ENTRY};
    for (size_t position = 1, next = 0; position < tree->stack_count; position++) {
        uint32_t stack = stack_at[position], entry = stacks[tree->stacks[stack].parent].entry;
        for (; next < points->len && g_array_index(points, RkEntryPoint, next).stack == stack; next++) {
            Entry added = {g_array_index(points, RkEntryPoint, next).row, position + tree->size[stack], entry};
            entry = g_array_append_val(entries, added)->len - 1;
        }
        stacks[stack] = (Stack){position, rk_call_tree_leaf(tree, stack), entry};
    }
    rk_message_put_number(request, (int64_t)tree->row_count);
    rk_message_put_array(request, all);
    rk_message_put_array(request, entries);
}

static void put_formulas(const RkScanResult *scanned, RkMessage *request)
{
    g_autoptr(GArray) outputs = g_array_new(false, false, sizeof(RkRef));
    for (size_t i = 0; i < scanned->query->metric_count * RK_FLAVORS; i++) {
        RkRef output = rk_metric_output(scanned->formulas, scanned->query->metrics[i / RK_FLAVORS], i % RK_FLAVORS);
        output = rk_elapsed_fold(scanned, output);
        g_array_append_val(outputs, output);
    }
    rk_message_put_array(request, outputs);
    rk_graph_put(scanned->formulas, request);
    rk_message_put_number(request, scanned->accumulators->len);
}

// Followers have no functions in their catalog. The total's row comes last.
static void put_static_values(const RkCatalog *catalog, RkMessage *request)
{
    size_t count = 0;
    const RkFunction *functions = rk_catalog_functions(catalog, &count);
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
    for (size_t row = 0; row <= count; row++)
        for (size_t column = 0; column < RK_COLUMN_AGGREGATES; column++)
            g_array_append_vals(values, &(double){rk_static_value(row < count ? &functions[row] : NULL, column)}, 1);
    rk_message_put_array(request, values);
}

// Puts the number of the type's aggregates and, unless that is 0, their numbers and the scan that would accumulate
// them.
static bool put_scan(RkScanResult *scanned, RkPacketType type, const RkScanKeys *keys, RkMessage *message,
                     GError **error)
{
    g_autoptr(RkPlan) plan = rk_scan_result_plan(scanned, type, keys, error);
    if (!plan)
        return false;
    rk_message_put_number(message, plan->aggregates->len);
    if (plan->aggregates->len == 0)
        return true;
    for (size_t i = 0; i < plan->aggregates->len; i++)
        rk_message_put_number(message, (int64_t)rk_aggregate_number(scanned->metrics, plan->aggregates->pdata[i]));
    RkScan scan;
    g_autofree bool *columns = rk_scan_result_prepare(scanned, plan, keys, &scan, error);
    if (columns)
        rk_scan_put(&scan, message);
    return columns != NULL;
}

static bool put_task(RkScanResult *scanned, RkImbalanceOver kind, RkMessage *request, GError **error)
{
    static const RkGrouping groupings[] = {
        [RK_OVER_RANKS] = {.keys = {"STACKID"}}, [RK_OVER_THREADS] = {.keys = {"STACKID", "EXPID", "THRID"}}};
    const RkQuery *query = scanned->query;
    g_autoptr(RkCallTree) tree = rk_call_tree_new(rk_dataset_catalog(scanned->metrics->dataset),
                                                  (RkRowRules){query->fold_inlined, query->visibility, NULL, NULL});
    rk_message_put_number(request, kind);
    put_tree(tree, request);
    put_static_values(tree->catalog, request);
    put_formulas(scanned, request);
    rk_scan_result_fit_groups(scanned, 0);
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++) {
        RkScanKeys keys = {0};
        if (!rk_grouping_compile(&groupings[kind], scanned->packets, type, &keys.nodes, error) ||
            !put_scan(scanned, type, &keys, request, error))
            return false;
    }
    return true;
}

// The fields of a group's tuple.
enum { KEY_STACK = 1, KEY_PROCESS, KEY_THREAD };

typedef struct {
    const RkDataset *dataset;
    const atomic_bool *cancel;
    RkImbalanceOver kind;
    size_t total_row;
    GArray *stacks, *entries;
    GArray *static_values; // by row, then column
    RkRowFormulas *formulas;
    size_t output_count, aggregate_count;
    struct {
        RkTakenScan *taken;     // NULL if no metric reads the type
        const int64_t *numbers; // of its aggregates
        GPtrArray *chunks;      // by participant
    } scans[RK_PACKET_TYPES];

    GArray *participants; // those to do here
    unsigned threads_each;
    atomic_size_t next;
} Task;

static void take_task(Task *task, RkMessage *request)
{
    task->kind = rk_message_take_number(request);
    task->total_row = rk_message_take_number(request);
    task->stacks = rk_message_take_array(request);
    task->entries = rk_message_take_array(request);
    task->static_values = rk_message_take_array(request);
    g_autoptr(GArray) outputs = rk_message_take_array(request);
    g_autoptr(RkGraph) formulas = rk_graph_take(request);
    task->output_count = outputs->len;
    task->aggregate_count = rk_message_take_number(request);
    task->formulas = rk_row_formulas_new(formulas, (RkRef *)outputs->data, outputs->len, task->aggregate_count);
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++) {
        size_t count = rk_message_take_number(request);
        if (count == 0)
            continue;
        task->scans[type].numbers = rk_message_take(request, count * sizeof(int64_t));
        task->scans[type].taken = rk_scan_take(request, task->dataset);
        task->scans[type].chunks = rk_recordings_chunks(task->dataset, type);
    }
    task->participants = g_array_new(false, false, sizeof(size_t));
    for (size_t i = 0; i < rk_recordings_count(task->dataset); i++) {
        RkRecordingInfo participant = rk_recordings_info(task->dataset, i);
        if (participant.is_own && participant.thread_count > 0 &&
            (task->kind == RK_OVER_THREADS || participant.rank >= 0))
            g_array_append_val(task->participants, i);
    }
}

static void task_clear(Task *task)
{
    g_array_unref(task->stacks);
    g_array_unref(task->entries);
    g_array_unref(task->static_values);
    rk_row_formulas_free(task->formulas);
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++) {
        g_clear_pointer(&task->scans[type].taken, rk_taken_scan_free);
        g_clear_pointer(&task->scans[type].chunks, g_ptr_array_unref);
    }
    g_array_unref(task->participants);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Task, task_clear)

// One recording

// Its packets are accumulated by owner and stack. In the order of owners, and then of the tree, the groups under an
// entry are one range.
typedef struct {
    uint64_t owner;
    uint32_t position; // of the stack in the tree
    uint32_t stack;
    uint32_t index; // in the accumulators
} Group;

// A function of one owner.
typedef struct {
    uint64_t owner;
    uint32_t row;
} Cell;

// What one thread works with.
typedef struct {
    Task *task;
    RkReduction *reduction;
    GArray *damage;
    GError *error;
    uint64_t *entered_by; // for each entry, the last owner that was seen under it
    uint32_t *cell_of;    // for each row, its latest cell

    GPtrArray *accumulators; // by aggregate's number
    double *percents;
    GArray *groups, *cells;
    GArray *ranges[RK_READINGS]; // of RkStackRange, whose rows are cells
} Worker;

static bool scan_recording(Worker *worker, size_t participant, RkKeySet *set)
{
    const Task *task = worker->task;
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++) {
        if (!task->scans[type].taken)
            continue;
        RkScan scan = task->scans[type].taken->scan;
        RkScanKeys keys = {scan.keys->nodes, set};
        scan.keys = &keys;
        scan.chunks = task->scans[type].chunks->pdata[participant];
        scan.threads = task->threads_each;
        scan.cancel = task->cancel;
        RkPartSet seen = 0;
        g_autoptr(GPtrArray) accumulators = rk_scan_run(&scan, &seen, worker->damage, &worker->error);
        if (!accumulators)
            return false;
        g_ptr_array_set_free_func(accumulators, NULL);
        for (size_t i = 0; i < accumulators->len; i++) {
            worker->accumulators->pdata[task->scans[type].numbers[i]] = accumulators->pdata[i];
            worker->percents[task->scans[type].numbers[i]] = ((RkAggregate *)scan.plan->aggregates->pdata[i])->percent;
        }
    }
    return true;
}

static int compare_groups(const void *left, const void *right)
{
    const Group *a = left, *b = right;
    return RK_COMPARE(a->owner, b->owner) ?: RK_COMPARE(a->position, b->position);
}

static void order_groups(Worker *worker, size_t participant, const RkKeySet *set)
{
    const Task *task = worker->task;
    uint64_t rank = rk_owner_id(rk_recordings_value(task->dataset, participant, 0, rk_schema_find("EXPID")), 0);
    Group *groups = (Group *)g_array_set_size(worker->groups, rk_key_set_count(set))->data;
    for (size_t i = 0; i < worker->groups->len; i++) {
        const int64_t *tuple = rk_key_set_tuple(set, i);
        groups[i] = (Group){task->kind == RK_OVER_RANKS ? rank : rk_owner_id(tuple[KEY_PROCESS], tuple[KEY_THREAD]),
                            g_array_index(task->stacks, Stack, tuple[KEY_STACK]).position, tuple[KEY_STACK], i + 1};
    }
    g_array_sort(worker->groups, compare_groups);
}

// The first group after `first` that is not the same owner's at a position before `end`.
static size_t end_of_range(const GArray *all, size_t first, uint32_t end)
{
    const Group *groups = (const Group *)all->data, bound = {.owner = groups[first].owner, .position = end};
    size_t low = first + 1, step = 1;
    // Most ranges are short.
    for (; low + step <= all->len && compare_groups(&groups[low + step - 1], &bound) < 0; step *= 2)
        low += step;
    for (step /= 2; step > 0; step /= 2)
        if (low + step <= all->len && compare_groups(&groups[low + step - 1], &bound) < 0)
            low += step;
    return low;
}

// Group N is at position N + 1, since position 0 is that of the accumulators' index 0, which no group has.
static void add_range(Worker *worker, RkAggregateReading reading, size_t cell, size_t first, size_t end)
{
    g_array_append_vals(worker->ranges[reading], &(RkStackRange){cell, first + 1, end + 1}, 1);
}

// The owner's groups are those from `first` to `end`.
static size_t cell_of(Worker *worker, uint32_t row, size_t first, size_t end)
{
    Cell cell = {g_array_index(worker->groups, Group, first).owner, row};
    size_t number = worker->cell_of[row];
    if (number < worker->cells->len && g_array_index(worker->cells, Cell, number).owner == cell.owner &&
        g_array_index(worker->cells, Cell, number).row == row)
        return number;
    number = worker->cell_of[row] = worker->cells->len;
    g_array_append_val(worker->cells, cell);
    add_range(worker, RK_READ_OVERALL, number, first, end);
    worker->reduction->presence[row]++;
    return number;
}

static void add_owner_ranges(Worker *worker, size_t first, size_t end)
{
    const Task *task = worker->task;
    size_t total = cell_of(worker, task->total_row, first, end);
    add_range(worker, RK_READ_EXCLUSIVE, total, first, end);
    add_range(worker, RK_READ_INCLUSIVE, total, first, end);
    for (size_t i = first; i < end; i++) {
        const Group *group = &g_array_index(worker->groups, Group, i);
        const Stack *stack = &g_array_index(task->stacks, Stack, group->stack);
        if (stack->leaf == RK_NO_ROW)
            continue;
        add_range(worker, RK_READ_EXCLUSIVE, cell_of(worker, stack->leaf, first, end), i, i + 1);
        // All its frames are skipped, so it is shown as its leaf alone.
        if (stack->entry == NO_ENTRY)
            add_range(worker, RK_READ_INCLUSIVE, cell_of(worker, stack->leaf, first, end), i, i + 1);
        for (uint32_t at = stack->entry; at != NO_ENTRY && worker->entered_by[at] != group->owner;) {
            const Entry *entry = &g_array_index(task->entries, Entry, at);
            worker->entered_by[at] = group->owner;
            add_range(worker, RK_READ_INCLUSIVE, cell_of(worker, entry->row, first, end), i,
                      end_of_range(worker->groups, i, entry->end));
            at = entry->outer;
        }
    }
}

static double static_value(const void *data, size_t cell, size_t column)
{
    const Worker *worker = data;
    size_t row = g_array_index(worker->cells, Cell, cell).row;
    return g_array_index(worker->task->static_values, double, row *RK_COLUMN_AGGREGATES + column);
}

static void reduce_values(void *data, size_t output, size_t first, size_t count, const RkReal *values)
{
    Worker *worker = data;
    const Cell *cells = &g_array_index(worker->cells, Cell, first);
    for (size_t i = 0; i < count; i++)
        rk_reduction_add(worker->reduction, output, cells[i].row, cells[i].owner, values[i]);
}

static void reduce_cells(Worker *worker)
{
    g_autofree uint32_t *position = g_new0(uint32_t, worker->groups->len + 1);
    for (size_t i = 0; i < worker->groups->len; i++)
        position[g_array_index(worker->groups, Group, i).index] = i + 1;
    for (size_t i = 0; i < worker->accumulators->len; i++)
        if (worker->accumulators->pdata[i])
            rk_accumulator_resize(worker->accumulators->pdata[i], worker->groups->len + 1);
    RkRowInputs inputs = {worker->cells->len, (RkAccumulator *const *)worker->accumulators->pdata, worker->percents,
                          .static_value = static_value, .data = worker};
    for (RkAggregateReading reading = 0; reading < RK_READINGS; reading++) {
        const GArray *ranges = worker->ranges[reading];
        inputs.rows[reading] =
            (RkRowRanges){position, (const RkStackRange *)ranges->data, ranges->len, worker->cells->len};
    }
    rk_row_formulas_run(worker->task->formulas, &inputs, reduce_values, worker);
}

static void do_recording(Worker *worker, size_t participant)
{
    g_autoptr(RkKeySet) set = rk_key_set_new((worker->task->kind == RK_OVER_RANKS ? KEY_STACK : KEY_THREAD) + 1);
    g_ptr_array_set_size(worker->accumulators, 0);
    g_ptr_array_set_size(worker->accumulators, (int)worker->task->aggregate_count);
    if (!scan_recording(worker, participant, set))
        return;
    order_groups(worker, participant, set);
    g_array_set_size(worker->cells, 0);
    for (RkAggregateReading reading = 0; reading < RK_READINGS; reading++)
        g_array_set_size(worker->ranges[reading], 0);
    for (size_t first = 0, end; first < worker->groups->len; first = end) {
        end = end_of_range(worker->groups, first, UINT32_MAX);
        if (g_array_index(worker->groups, Group, first).owner != 0)
            add_owner_ranges(worker, first, end);
    }
    if (worker->cells->len > 0)
        reduce_cells(worker);
}

// All recordings

// Frees all of the worker but its `reduction`, `damage` and `error`.
static void work(void *data, G_GNUC_UNUSED void *unused)
{
    Worker *worker = data;
    Task *task = worker->task;
    g_autofree uint64_t *entered_by = worker->entered_by = g_new0(uint64_t, task->entries->len);
    g_autofree uint32_t *cell_of = worker->cell_of = g_new0(uint32_t, task->total_row + 1);
    g_autofree double *percents = worker->percents = g_new0(double, task->aggregate_count);
    g_autoptr(GPtrArray) accumulators = worker->accumulators =
        g_ptr_array_new_with_free_func((GDestroyNotify)rk_accumulator_free);
    g_autoptr(GArray) groups = worker->groups = g_array_new(false, false, sizeof(Group));
    g_autoptr(GArray) cells = worker->cells = g_array_new(false, false, sizeof(Cell));
    for (RkAggregateReading reading = 0; reading < RK_READINGS; reading++)
        worker->ranges[reading] = g_array_new(false, false, sizeof(RkStackRange));
    for (size_t next; !worker->error && (next = task->next++) < task->participants->len;)
        do_recording(worker, g_array_index(task->participants, size_t, next));
    for (RkAggregateReading reading = 0; reading < RK_READINGS; reading++)
        g_array_unref(worker->ranges[reading]);
}

// Takes over what `from` has found.
static void merge_workers(Worker *into, Worker *from)
{
    rk_reduction_merge(into->reduction, from->reduction);
    rk_reduction_free(from->reduction);
    g_array_append_vals(into->damage, from->damage->data, from->damage->len);
    g_array_set_clear_func(from->damage, NULL);
    g_array_unref(from->damage);
    if (!into->error)
        into->error = g_steal_pointer(&from->error);
    g_clear_error(&from->error);
}

// Adds to `damage`. The reduction is of no use after an error.
static RkReduction *run(const RkDataset *dataset, const atomic_bool *cancel, RkMessage *request, const RkCluster *team,
                        GArray *damage, GError **error)
{
    g_auto(Task) task = {.dataset = dataset, .cancel = cancel};
    take_task(&task, request);
    size_t count = CLAMP(task.participants->len, 1, rk_usable_cpus());
    task.threads_each = rk_usable_cpus() / count;
    g_autofree Worker *workers = g_new0(Worker, count);
    for (size_t i = 0; i < count; i++)
        workers[i] = (Worker){&task, rk_reduction_new(task.total_row + 1, task.output_count),
                              .damage = i == 0 ? damage : rk_damage_list_new()};
    rk_run_at_once(work, workers, count, sizeof *workers);
    for (size_t i = 1; i < count; i++)
        merge_workers(&workers[0], &workers[i]);

    *error = workers[0].error;
    g_autoptr(GPtrArray) answers = team ? rk_cluster_gather(team) : NULL;
    for (size_t i = 0; answers && i < answers->len; i++)
        if (rk_errors_take(damage, error, answers->pdata[i]))
            rk_reduction_merge_message(workers[0].reduction, answers->pdata[i]);
    return workers[0].reduction;
}

RkReduction *rk_imbalance_run(RkScanResult *scanned, RkImbalanceOver kind, GError **error)
{
    const RkDataset *dataset = scanned->metrics->dataset;
    g_autoptr(RkMessage) request = rk_request_new(RK_REQUEST_IMBALANCE);
    // These passes make requests of their own.
    if (!rk_overall_pass_run(scanned, error) || !rk_elapsed_add(scanned, NULL, NULL, error))
        return NULL;
    const RkCluster *team = rk_dataset_begin_request(dataset, request);
    request->taken = request->bytes->len;
    if (!put_task(scanned, kind, request, error))
        return NULL;
    if (team)
        rk_cluster_pass_down(team, request);
    g_autoptr(GArray) damage = rk_damage_list_new();
    GError *problem = NULL;
    g_autoptr(RkReduction) reduction = run(dataset, scanned->query->cancel, request, team, damage, &problem);
    if (problem) {
        g_propagate_error(error, problem);
        return NULL;
    }
    rk_damage_list_describe(damage, dataset, scanned->query->damage);
    return g_steal_pointer(&reduction);
}

void rk_imbalance_answer(const RkCluster *team, const RkDataset *dataset, RkMessage *request)
{
    g_autoptr(GArray) damage = rk_damage_list_new();
    g_autoptr(GError) error = NULL;
    g_autoptr(RkReduction) reduction = run(dataset, NULL, request, team, damage, &error);
    g_autoptr(RkMessage) answer = rk_message_new();
    rk_errors_put(damage, error, answer);
    rk_reduction_put(reduction, answer);
    rk_cluster_pass_up(team, answer);
}
