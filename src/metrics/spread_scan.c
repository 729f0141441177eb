// The leader writes the whole task into a request, and every process, itself too, works from that.
#include "metrics/spread_scan.h"

#include "experiment/roster.h"
#include "experiment/threads.h"
#include "metrics/row_formulas.h"
#include "metrics/shared_scan.h"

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

static void put_formulas(const RkTallied *tallied, RkMessage *request)
{
    g_autoptr(GArray) outputs = g_array_new(false, false, sizeof(RkRef));
    for (size_t i = 0; i < tallied->query->metric_count * RK_FLAVORS; i++) {
        RkRef output = rk_metric_output(tallied->metrics, tallied->query->metrics[i / RK_FLAVORS], i % RK_FLAVORS);
        g_array_append_val(outputs, output);
    }
    rk_message_put_array(request, outputs);
    rk_graph_put(tallied->metrics->formulas, request);
    rk_message_put_number(request, tallied->tallies->len);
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

static bool put_task(RkTallied *tallied, RkWorkerKind kind, RkMessage *request, GError **error)
{
    static const RkGrouping groupings[] = {
        [RK_OVER_RANKS] = {.keys = {"STACKID"}}, [RK_OVER_THREADS] = {.keys = {"STACKID", "EXPID", "THRID"}}};
    const RkQuery *query = tallied->query;
    g_autoptr(RkCallTree) tree = rk_call_tree_new(rk_dataset_catalog(tallied->metrics->dataset),
                                                  (RkRowRules){query->fold_inlined, query->visibility, NULL, NULL});
    rk_message_put_number(request, kind);
    put_tree(tree, request);
    put_static_values(tree->catalog, request);
    put_formulas(tallied, request);
    rk_tallied_fit_groups(tallied, 0);
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++) {
        RkScanKeys keys = {0};
        if (!rk_grouping_compile(&groupings[kind], tallied->metrics->packets, type, &keys.nodes, error) ||
            !rk_tallied_put_scan(tallied, type, &keys, request, error))
            return false;
    }
    return true;
}

// The places in a group's tuple.
enum { KEY_STACK = 1, KEY_PROCESS, KEY_THREAD };

typedef struct {
    const RkDataset *dataset;
    RkWorkerKind kind;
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
        task->scans[type].chunks = rk_roster_chunks(task->dataset, type);
    }
    task->participants = g_array_new(false, false, sizeof(size_t));
    for (size_t i = 0; i < rk_roster_size(task->dataset); i++) {
        RkParticipant participant = rk_roster_participant(task->dataset, i);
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

// Its packets are tallied by worker and stack. In the order of workers, and then of the tree, the groups under an entry
// are one range.
typedef struct {
    uint64_t worker;
    uint32_t position; // of the stack in the tree
    uint32_t stack;
    uint32_t place; // in the tallies
} Group;

// A function of one worker.
typedef struct {
    uint64_t worker;
    uint32_t row;
} Cell;

// What one thread works with.
typedef struct {
    Task *task;
    RkFold *fold;
    GArray *damage;
    GError *error;
    uint64_t *entered_by; // for each entry, the last worker that was seen under it
    uint32_t *cell_of;    // for each row, its latest cell

    GPtrArray *tallies; // by aggregate's number
    double *percents;
    GArray *groups, *cells;
    GArray *ranges[RK_READINGS]; // of RkStackRange, whose rows are cells
} Hand;

static bool tally_recording(Hand *hand, size_t participant, RkKeySet *set)
{
    const Task *task = hand->task;
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++) {
        if (!task->scans[type].taken)
            continue;
        RkScan scan = task->scans[type].taken->scan;
        RkScanKeys keys = {scan.keys->nodes, set};
        scan.keys = &keys;
        scan.chunks = task->scans[type].chunks->pdata[participant];
        scan.threads = task->threads_each;
        bool seen = false;
        g_autoptr(GPtrArray) tallies = rk_scan_run(&scan, &seen, hand->damage, &hand->error);
        if (!tallies)
            return false;
        g_ptr_array_set_free_func(tallies, NULL);
        for (size_t i = 0; i < tallies->len; i++) {
            hand->tallies->pdata[task->scans[type].numbers[i]] = tallies->pdata[i];
            hand->percents[task->scans[type].numbers[i]] = ((RkAggregate *)scan.plan->aggregates->pdata[i])->percent;
        }
    }
    return true;
}

static int compare_groups(const void *left, const void *right)
{
    const Group *a = left, *b = right;
    if (a->worker != b->worker)
        return a->worker < b->worker ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

static void order_groups(Hand *hand, size_t participant, const RkKeySet *set)
{
    const Task *task = hand->task;
    uint64_t rank = rk_worker_id(rk_roster_value(task->dataset, participant, 0, rk_schema_find("EXPID")), 0);
    Group *groups = (Group *)g_array_set_size(hand->groups, rk_key_set_count(set))->data;
    for (size_t i = 0; i < hand->groups->len; i++) {
        const int64_t *tuple = rk_key_set_tuple(set, i);
        groups[i] = (Group){task->kind == RK_OVER_RANKS ? rank : rk_worker_id(tuple[KEY_PROCESS], tuple[KEY_THREAD]),
                            g_array_index(task->stacks, Stack, tuple[KEY_STACK]).position, tuple[KEY_STACK], i + 1};
    }
    g_array_sort(hand->groups, compare_groups);
}

// The first group after `first` that is not the same worker's at a position before `end`.
static size_t end_of_range(const GArray *all, size_t first, uint32_t end)
{
    const Group *groups = (const Group *)all->data, bound = {.worker = groups[first].worker, .position = end};
    size_t low = first + 1, step = 1;
    // Most ranges are short.
    for (; low + step <= all->len && compare_groups(&groups[low + step - 1], &bound) < 0; step *= 2)
        low += step;
    for (step /= 2; step > 0; step /= 2)
        if (low + step <= all->len && compare_groups(&groups[low + step - 1], &bound) < 0)
            low += step;
    return low;
}

// Position 0 is that of the tallies' place 0, which has nothing.
static void add_range(Hand *hand, RkReading reading, size_t cell, size_t first, size_t end)
{
    RkStackRange range = {cell, first + 1, end + 1};
    g_array_append_val(hand->ranges[reading], range);
}

// The worker's groups are those from `first` to `end`.
static size_t cell_of(Hand *hand, uint32_t row, size_t first, size_t end)
{
    Cell cell = {g_array_index(hand->groups, Group, first).worker, row};
    size_t number = hand->cell_of[row];
    if (number < hand->cells->len && g_array_index(hand->cells, Cell, number).worker == cell.worker &&
        g_array_index(hand->cells, Cell, number).row == row)
        return number;
    number = hand->cell_of[row] = hand->cells->len;
    g_array_append_val(hand->cells, cell);
    add_range(hand, RK_READ_OVERALL, number, first, end);
    hand->fold->presence[row]++;
    return number;
}

static void add_worker_ranges(Hand *hand, size_t first, size_t end)
{
    const Task *task = hand->task;
    size_t total = cell_of(hand, task->total_row, first, end);
    add_range(hand, RK_READ_EXCLUSIVE, total, first, end);
    add_range(hand, RK_READ_INCLUSIVE, total, first, end);
    for (size_t i = first; i < end; i++) {
        const Group *group = &g_array_index(hand->groups, Group, i);
        const Stack *stack = &g_array_index(task->stacks, Stack, group->stack);
        if (stack->leaf == RK_NO_ROW)
            continue;
        add_range(hand, RK_READ_EXCLUSIVE, cell_of(hand, stack->leaf, first, end), i, i + 1);
        // All its frames are skipped, so it is shown as its leaf alone.
        if (stack->entry == NO_ENTRY)
            add_range(hand, RK_READ_INCLUSIVE, cell_of(hand, stack->leaf, first, end), i, i + 1);
        for (uint32_t at = stack->entry; at != NO_ENTRY && hand->entered_by[at] != group->worker;) {
            const Entry *entry = &g_array_index(task->entries, Entry, at);
            hand->entered_by[at] = group->worker;
            add_range(hand, RK_READ_INCLUSIVE, cell_of(hand, entry->row, first, end), i,
                      end_of_range(hand->groups, i, entry->end));
            at = entry->outer;
        }
    }
}

static double static_value(const void *data, size_t cell, size_t column)
{
    const Hand *hand = data;
    size_t row = g_array_index(hand->cells, Cell, cell).row;
    return g_array_index(hand->task->static_values, double, row *RK_COLUMN_AGGREGATES + column);
}

static void fold_values(void *data, size_t output, size_t first, size_t count, const RkReal *values)
{
    Hand *hand = data;
    const Cell *cells = &g_array_index(hand->cells, Cell, first);
    for (size_t i = 0; i < count; i++)
        rk_fold_add(hand->fold, output, cells[i].row, cells[i].worker, values[i]);
}

static void fold_cells(Hand *hand)
{
    g_autofree uint32_t *position = g_new0(uint32_t, hand->groups->len + 1);
    for (size_t i = 0; i < hand->groups->len; i++)
        position[g_array_index(hand->groups, Group, i).place] = i + 1;
    for (size_t i = 0; i < hand->tallies->len; i++)
        if (hand->tallies->pdata[i])
            rk_tally_resize(hand->tallies->pdata[i], hand->groups->len + 1);
    RkRowInputs inputs = {hand->cells->len, (RkTally *const *)hand->tallies->pdata, hand->percents,
                          .static_value = static_value, .data = hand};
    for (RkReading reading = 0; reading < RK_READINGS; reading++) {
        const GArray *ranges = hand->ranges[reading];
        inputs.rows[reading] = (RkRows){position, (const RkStackRange *)ranges->data, ranges->len, hand->cells->len};
    }
    rk_row_formulas_run(hand->task->formulas, &inputs, fold_values, hand);
}

static void do_recording(Hand *hand, size_t participant)
{
    g_autoptr(RkKeySet) set = rk_key_set_new((hand->task->kind == RK_OVER_RANKS ? KEY_STACK : KEY_THREAD) + 1);
    g_ptr_array_set_size(hand->tallies, 0);
    g_ptr_array_set_size(hand->tallies, (int)hand->task->aggregate_count);
    if (!tally_recording(hand, participant, set))
        return;
    order_groups(hand, participant, set);
    g_array_set_size(hand->cells, 0);
    for (RkReading reading = 0; reading < RK_READINGS; reading++)
        g_array_set_size(hand->ranges[reading], 0);
    for (size_t first = 0, end; first < hand->groups->len; first = end) {
        end = end_of_range(hand->groups, first, UINT32_MAX);
        if (g_array_index(hand->groups, Group, first).worker != 0)
            add_worker_ranges(hand, first, end);
    }
    if (hand->cells->len > 0)
        fold_cells(hand);
}

// All recordings

static void free_tally(void *tally)
{
    if (tally)
        rk_tally_free(tally);
}

// Leaves the hand's fold, damage and error.
static void work(void *data, G_GNUC_UNUSED void *unused)
{
    Hand *hand = data;
    Task *task = hand->task;
    g_autofree uint64_t *entered_by = hand->entered_by = g_new0(uint64_t, task->entries->len);
    g_autofree uint32_t *cell_of = hand->cell_of = g_new0(uint32_t, task->total_row + 1);
    g_autofree double *percents = hand->percents = g_new0(double, task->aggregate_count);
    g_autoptr(GPtrArray) tallies = hand->tallies = g_ptr_array_new_with_free_func(free_tally);
    g_autoptr(GArray) groups = hand->groups = g_array_new(false, false, sizeof(Group));
    g_autoptr(GArray) cells = hand->cells = g_array_new(false, false, sizeof(Cell));
    for (RkReading reading = 0; reading < RK_READINGS; reading++)
        hand->ranges[reading] = g_array_new(false, false, sizeof(RkStackRange));
    for (size_t next; !hand->error && (next = task->next++) < task->participants->len;)
        do_recording(hand, g_array_index(task->participants, size_t, next));
    for (RkReading reading = 0; reading < RK_READINGS; reading++)
        g_array_unref(hand->ranges[reading]);
}

// Takes over what `from` has found.
static void merge_hands(Hand *into, Hand *from)
{
    rk_fold_merge(into->fold, from->fold);
    rk_fold_free(from->fold);
    g_array_append_vals(into->damage, from->damage->data, from->damage->len);
    g_array_set_clear_func(from->damage, NULL);
    g_array_unref(from->damage);
    if (!into->error)
        into->error = g_steal_pointer(&from->error);
    g_clear_error(&from->error);
}

// Adds to `damage`. The fold is of no use after an error.
static RkFold *run(const RkDataset *dataset, RkMessage *request, const RkTeam *team, GArray *damage, GError **error)
{
    g_auto(Task) task = {.dataset = dataset};
    take_task(&task, request);
    size_t count = CLAMP(task.participants->len, 1, rk_usable_cpus());
    task.threads_each = rk_usable_cpus() / count;
    g_autofree Hand *hands = g_new0(Hand, count);
    for (size_t i = 0; i < count; i++)
        hands[i] = (Hand){&task, rk_fold_new(task.total_row + 1, task.output_count),
                          .damage = i == 0 ? damage : rk_damage_list_new()};
    rk_run_at_once(work, hands, count, sizeof *hands);
    for (size_t i = 1; i < count; i++)
        merge_hands(&hands[0], &hands[i]);

    *error = hands[0].error;
    g_autoptr(GPtrArray) answers = team ? rk_team_gather(team) : NULL;
    for (size_t i = 0; answers && i < answers->len; i++)
        if (rk_trouble_take(damage, error, answers->pdata[i]))
            rk_fold_merge_message(hands[0].fold, answers->pdata[i]);
    return hands[0].fold;
}

RkFold *rk_spread_run(RkTallied *tallied, RkWorkerKind kind, GError **error)
{
    const RkDataset *dataset = tallied->metrics->dataset;
    g_autoptr(RkMessage) request = rk_request_new(RK_REQUEST_SPREAD);
    const RkTeam *team = rk_dataset_begin_request(dataset, request);
    request->taken = request->bytes->len;
    if (!put_task(tallied, kind, request, error))
        return NULL;
    if (team)
        rk_team_pass_down(team, request);
    g_autoptr(GArray) damage = rk_damage_list_new();
    GError *problem = NULL;
    g_autoptr(RkFold) fold = run(dataset, request, team, damage, &problem);
    if (problem) {
        g_propagate_error(error, problem);
        return NULL;
    }
    rk_dataset_note_damage(dataset, damage);
    return g_steal_pointer(&fold);
}

void rk_spread_answer(const RkTeam *team, const RkDataset *dataset, RkMessage *request)
{
    g_autoptr(GArray) damage = rk_damage_list_new();
    g_autoptr(GError) error = NULL;
    g_autoptr(RkFold) fold = run(dataset, request, team, damage, &error);
    g_autoptr(RkMessage) answer = rk_message_new();
    rk_trouble_put(damage, error, answer);
    rk_fold_put(fold, answer);
    rk_team_pass_up(team, answer);
}
