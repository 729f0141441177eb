// The call tree, top-down or bottom-up. It is grown only as far as it is kept, since a whole bottom-up tree has a node
// for every frame of every stack.
#include "metrics/query/attribution.h"
#include "metrics/query/path_tree.h"
#include "metrics/query/values.h"

// Shares are floats, and a branch that is exactly at the threshold is kept.
#define ROUNDING 1e-6

// Evaluating a row takes far more memory than keeping its share, so many stacks are weighed in parts.
enum { LEAST_WEIGHED_AT_ONCE = 1 << 18 };

// The stacks of a branch are neighbours in the order of members.
typedef struct {
    uint32_t function;
    uint32_t start, end;
    uint32_t node; // top-down
    uint32_t path;
    uint32_t depth;
} Branch;

typedef struct {
    uint32_t origin; // its position in the tree of paths
    uint32_t node;   // bottom-up: the frame that decides which branch it takes next
} Member;

typedef struct {
    float *shares;  // of the total, by origin
    double *before; // the sum of the shares of the members before each
} Weight;

typedef struct {
    const RkPathTree *tree;
    RkTreeShape shape;
    size_t member_count;
    Member *members;
    GArray *weights;
    uint32_t *counts; // by function; all 0 between uses
    RkPaths *paths;
    GArray *pruned;
    RkRowSets *sets;
} Growth;

static void clear_weight(void *data)
{
    Weight *weight = data;
    g_free(weight->shares);
    g_free(weight->before);
}

static void sum_weights(Growth *growth, size_t start, size_t end)
{
    for (size_t i = 0; i < growth->weights->len; i++) {
        Weight weight = g_array_index(growth->weights, Weight, i);
        for (size_t at = start; at < end; at++)
            weight.before[at + 1] = weight.before[at] + weight.shares[growth->members[at].origin];
    }
}

// Sets `sizes` for the origins from `first` up to `end`, and returns their sum.
static double weigh(const Growth *growth, const RkScanResult *scanned, const RkMetric *metric, size_t first, size_t end,
                    double *sizes)
{
    g_autoptr(RkRowSets) sets = rk_row_sets_new(growth->tree->position);
    sets->row_count = end - first;
    sets->is_inclusive_only = true;
    bool needs_exclusive = rk_scan_result_mixes_flavors(scanned);
    for (size_t origin = first; origin < end; origin++) {
        rk_row_sets_add(sets, RK_INCLUSIVE, origin - first, origin, origin + 1);
        if (needs_exclusive)
            rk_row_sets_add(sets, RK_EXCLUSIVE, origin - first, origin, origin + 1);
    }
    g_autoptr(RkValues) values = rk_values_new(scanned, sets, &metric, 1);
    double sum = 0;
    for (size_t origin = first; origin < end; origin++)
        sum += sizes[origin] = fabs(rk_values_get(values, origin - first, 0, RK_INCLUSIVE));
    return sum;
}

static void add_weight(Growth *growth, const RkScanResult *scanned, const RkMetric *metric)
{
    size_t count = growth->member_count, step = MAX(count / 3 + 1, LEAST_WEIGHED_AT_ONCE);
    Weight weight = {g_new0(float, count + 1), g_new0(double, count + 1)};
    double total = 0;
    for (size_t first = 0; first < count; first += step)
        total += weigh(growth, scanned, metric, first, MIN(first + step, count), weight.before + 1);
    for (size_t origin = 0; total > 0 && origin < count; origin++)
        weight.shares[origin] = (float)(weight.before[origin + 1] / total);
    g_array_append_val(growth->weights, weight);
}

static bool is_worth_keeping(const Growth *growth, const Branch *branch)
{
    bool is_heavy = growth->shape.threshold == 0;
    for (size_t i = 0; i < growth->weights->len; i++) {
        const double *before = g_array_index(growth->weights, Weight, i).before;
        is_heavy |= before[branch->end] - before[branch->start] >= growth->shape.threshold * (1 - ROUNDING);
    }
    return is_heavy && branch->depth <= growth->shape.max_depth;
}

static void list_callees(const Growth *growth, const Branch *branch, GArray *children)
{
    const RkPathNode *nodes = growth->tree->nodes;
    for (uint32_t node = branch->node + 1; node < nodes[branch->node].after; node = nodes[node].after) {
        Branch child = {nodes[node].function, nodes[node].start, rk_path_tree_end(growth->tree, node), .node = node};
        g_array_append_val(children, child);
    }
}

// A counting sort of the branch's members by their next function. Those that have none come last.
static void list_callers(Growth *growth, const Branch *branch, GArray *children)
{
    const RkPathNode *nodes = growth->tree->nodes;
    size_t count = branch->end - branch->start;
    g_autofree Member *members = g_memdup2(&growth->members[branch->start], count * sizeof(Member));
    for (size_t i = 0; i < count; i++) {
        Branch child = {.function = nodes[members[i].node].function};
        if (members[i].node != 0 && growth->counts[child.function]++ == 0)
            g_array_append_val(children, child);
    }
    uint32_t next = branch->start;
    for (size_t i = 0; i < children->len; i++) {
        Branch *child = &g_array_index(children, Branch, i);
        child->start = next;
        child->end = next += growth->counts[child->function];
        growth->counts[child->function] = child->start;
    }
    for (size_t i = 0; i < count; i++) {
        const RkPathNode *node = &nodes[members[i].node];
        size_t at = members[i].node != 0 ? growth->counts[node->function]++ : next++;
        growth->members[at] = (Member){members[i].origin, node->parent};
    }
    for (size_t i = 0; i < children->len; i++)
        growth->counts[g_array_index(children, Branch, i).function] = 0;
    sum_weights(growth, branch->start, branch->end);
}

static void add_to_row(Growth *growth, size_t row, const Branch *branch)
{
    uint32_t own_end =
        growth->shape.is_bottom_up || row == 0 ? branch->end : growth->tree->nodes[branch->node + 1].start;
    rk_row_sets_add(growth->sets, RK_INCLUSIVE, row, branch->start, branch->end);
    rk_row_sets_add(growth->sets, RK_EXCLUSIVE, row, branch->start, own_end);
}

static void grow(Growth *growth)
{
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(Branch));
    g_autoptr(GArray) children = g_array_new(FALSE, FALSE, sizeof(Branch));
    g_array_append_vals(pending, &(Branch){RK_ROOT_FUNCTION, .end = growth->member_count}, 1);
    while (pending->len > 0) {
        Branch branch = g_array_index(pending, Branch, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        add_to_row(growth, 2 * (size_t)branch.path, &branch);
        g_array_set_size(children, 0);
        if (growth->shape.is_bottom_up)
            list_callers(growth, &branch, children);
        else
            list_callees(growth, &branch, children);

        uint32_t pruned = 0;
        for (size_t i = 0; i < children->len; i++) {
            Branch child = g_array_index(children, Branch, i);
            child.depth = branch.depth + 1;
            child.path = is_worth_keeping(growth, &child) ? rk_paths_add(growth->paths, branch.path, child.function)
                                                          : rk_paths_find(growth->paths, branch.path, child.function);
            if (child.path)
                g_array_append_val(pending, child);
            else
                add_to_row(growth, 2 * (size_t)branch.path + 1, &child);
            pruned += !child.path;
        }
        g_array_set_size(growth->pruned, rk_paths_count(growth->paths));
        g_array_index(growth->pruned, uint32_t, branch.path) = pruned;
    }
}

static Member *list_members(const RkPathTree *tree)
{
    Member *members = g_new0(Member, tree->nodes[tree->node_count].start + 1);
    for (uint32_t node = 0; node < tree->node_count; node++) {
        for (uint32_t origin = tree->nodes[node].start; origin < tree->nodes[node + 1].start; origin++)
            members[origin] = (Member){origin, node};
    }
    return members;
}

// Gives the stacks the positions that their members have come to.
static void follow_members(const Growth *growth, size_t stack_count)
{
    g_autofree uint32_t *moved_to = g_new0(uint32_t, growth->member_count);
    for (size_t at = 0; at < growth->member_count; at++)
        moved_to[growth->members[at].origin] = at;
    for (uint32_t *position = growth->tree->position; position < growth->tree->position + stack_count; position++)
        *position = *position < growth->member_count ? moved_to[*position] : *position;
}

static void add_tree_rows(Growth growth, const RkScanResult *scanned)
{
    g_autoptr(GArray) weights = growth.weights = g_array_new(FALSE, FALSE, sizeof(Weight));
    g_array_set_clear_func(weights, clear_weight);
    growth.member_count = growth.tree->nodes[growth.tree->node_count].start;
    for (size_t i = 0; growth.shape.threshold > 0 && i < scanned->query->metric_count; i++) {
        if (scanned->query->metrics[i]->adds_up)
            add_weight(&growth, scanned, scanned->query->metrics[i]);
    }
    g_autofree Member *members = growth.members = list_members(growth.tree);
    g_autofree uint32_t *counts = growth.counts = g_new0(uint32_t, growth.tree->function_count);
    sum_weights(&growth, 0, growth.member_count);
    grow(&growth);
    follow_members(&growth, scanned->stack_count);
}

RkValues *rk_query_tree(const RkMetrics *metrics, const RkQuery *query, RkTreeShape shape, RkPaths *paths,
                        GArray *pruned, GError **error)
{
    g_autoptr(RkScanResult) scanned = rk_scan_result_by_stack(metrics, query, error);
    if (!scanned)
        return NULL;
    g_autoptr(RkPathTree) tree = rk_path_tree_new(scanned);
    g_autoptr(RkRowSets) sets = rk_row_sets_new(tree->position);
    g_array_set_size(pruned, 0);
    add_tree_rows((Growth){tree, shape, .paths = paths, .pruned = pruned, .sets = sets}, scanned);

    sets->row_count = 2 * rk_paths_count(paths);
    g_autofree uint32_t *functions = g_new0(uint32_t, sets->row_count);
    for (size_t row = 0; row < sets->row_count; row++)
        functions[row] = row % 2 ? RK_NO_ROW : rk_paths_function(paths, row / 2);
    sets->functions = functions;
    sets->is_inclusive_only = true;
    return rk_values_new(scanned, sets, query->metrics, query->metric_count);
}
