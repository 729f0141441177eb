#include "report/html/stack_tree.h"

#include "experiment/base/intern.h"
#include "metrics/stacks/calltree.h"
#include "report/code/target.h"

typedef struct {
    const RkFrame *frames;
    GHashTable *numbers;
    GArray *locations;
} Locations;

static uint32_t location_of(const RkSite *site, const RkFrame *frame, void *data)
{
    Locations *locations = data;
    RkCodeLocation location = {*site, rk_frame_has_line(frame) ? *frame : (RkFrame){.function = frame->function},
                               site->frame_count ? frame - &locations->frames[site->first_frame] : 0};
    uint32_t number =
        rk_intern_wide_pair(locations->numbers, location.frame.function,
                            (uint64_t)location.frame.file << 32 | location.frame.line, locations->locations->len);
    if (number == locations->locations->len)
        g_array_append_val(locations->locations, location);
    return number;
}

// For each stack, its path in `callees`. The caller frees it.
static uint32_t *find_callees(const RkCallTree *functions, RkPaths *callees)
{
    uint32_t *paths = g_new0(uint32_t, functions->stack_count);
    g_autoptr(GArray) entries = rk_call_tree_entries(functions);
    g_autofree uint32_t *stack_at = g_new0(uint32_t, functions->stack_count);
    for (size_t stack = 0; stack < functions->stack_count; stack++)
        stack_at[functions->position[stack]] = stack;
    for (size_t position = 1, next = 0; position < functions->stack_count; position++) {
        uint32_t stack = stack_at[position];
        paths[stack] = paths[functions->stacks[stack].parent];
        for (; next < entries->len && g_array_index(entries, RkEntryPoint, next).stack == stack; next++)
            if (functions->is_callee[stack])
                paths[stack] = rk_paths_add(callees, paths[stack], g_array_index(entries, RkEntryPoint, next).row);
    }
    return paths;
}

// Traced calls get nodes beside their caller's, at the same location, so that only the table of functions tells them
// apart.
static void add_callee_nodes(RkStackTree *tree, const RkCallTree *functions)
{
    g_autofree uint32_t *paths = find_callees(functions, tree->callees);
    g_autoptr(GHashTable) numbers = rk_narrow_pairs_new();
    g_autoptr(GArray) nodes =
        g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(RkTreeNode)), tree->nodes, tree->count);
    for (size_t stack = 1; stack < tree->stack_count; stack++) {
        if (!paths[stack])
            continue;
        RkTreeNode node = tree->nodes[tree->node_of_stack[stack]];
        node.callees = paths[stack];
        tree->node_of_stack[stack] =
            rk_intern_narrow_pair(numbers, tree->node_of_stack[stack], node.callees, nodes->len);
        if (tree->node_of_stack[stack] == nodes->len)
            g_array_append_val(nodes, node);
    }
    g_free(tree->nodes);
    tree->nodes = g_array_steal(nodes, &tree->count);
    tree->kept = tree->count;
}

RkStackTree *rk_stack_tree_new(RkSession *session)
{
    const RkCatalog *catalog = rk_dataset_catalog(session->dataset);
    g_autoptr(GHashTable) numbers = rk_wide_pairs_new();
    Locations locations = {rk_catalog_frames(catalog, NULL), numbers,
                           g_array_new(FALSE, FALSE, sizeof(RkCodeLocation))};
    RkVisibility visibility = rk_hiding_apply(session->hiding, catalog, session->warnings);
    g_autoptr(RkCallTree) calls =
        rk_call_tree_new(catalog, (RkRowRules){session->settings.fold_inlined, visibility, location_of, &locations});

    RkStackTree *tree =
        RK_NEW((RkStackTree){locations.locations, rk_paths_new(), .node_of_stack = g_new(uint32_t, calls->stack_count),
                             .stack_count = calls->stack_count});
    g_autoptr(RkPaths) paths = rk_call_tree_paths(calls, NULL, tree->node_of_stack);
    tree->kept = tree->count = rk_paths_count(paths);
    tree->nodes = g_new0(RkTreeNode, tree->count);
    for (size_t node = 1; node < tree->count; node++)
        tree->nodes[node] = (RkTreeNode){rk_paths_parent(paths, node), rk_paths_function(paths, node), 0};
    g_autoptr(RkCallTree) functions =
        rk_call_tree_new(catalog, (RkRowRules){session->settings.fold_inlined, .visibility = visibility});
    if (functions->is_callee)
        add_callee_nodes(tree, functions);
    return tree;
}

void rk_stack_tree_free(RkStackTree *tree)
{
    g_array_unref(tree->locations);
    rk_paths_free(tree->callees);
    g_free(tree->nodes);
    g_free(tree->node_of_stack);
    g_free(tree);
}

static int compare_weights(const void *left, const void *right, void *data)
{
    const double *weights = data;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return weights[a] != weights[b] ? (weights[a] > weights[b] ? -1 : 1) : (a > b) - (a < b);
}

uint32_t *rk_stack_tree_rank(RkStackTree *tree, const double *weights)
{
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t node = 0; node < tree->count; node++)
        if (node == 0 || weights[node] > 0)
            g_array_append_val(order, node);
    g_array_sort_with_data(order, compare_weights, rk_unconst(weights));

    uint32_t *ranks = g_new0(uint32_t, tree->count);
    g_autofree RkTreeNode *old = tree->nodes;
    tree->kept = tree->count = order->len;
    tree->nodes = g_new(RkTreeNode, tree->count);
    for (uint32_t rank = 0; rank < tree->count; rank++) {
        uint32_t node = g_array_index(order, uint32_t, rank);
        ranks[node] = rank;
        tree->nodes[rank] = (RkTreeNode){ranks[old[node].parent], old[node].location, old[node].callees};
    }
    for (size_t stack = 0; stack < tree->stack_count; stack++)
        tree->node_of_stack[stack] = ranks[tree->node_of_stack[stack]];
    return ranks;
}

uint32_t *rk_stack_tree_fold(const RkStackTree *tree, size_t kept)
{
    uint32_t *folded = g_new0(uint32_t, tree->count);
    g_autofree uint32_t *first_lost = g_new0(uint32_t, kept);
    for (uint32_t node = 0; node < tree->count; node++) {
        uint32_t parent = tree->nodes[node].parent;
        if (node >= kept && parent < kept && !first_lost[parent])
            first_lost[parent] = node;
        folded[node] = node < kept ? node : parent < kept ? first_lost[parent] : folded[parent];
    }
    return folded;
}
