// Chooses the layers that have stacks, and merges the lightest stacks of each until the page is small enough.
#include "experiment/base/intern.h"
#include "report/html/layer.h"

#include <math.h>

enum { WHOLE_RUN_BYTES = 3400000, LEAST_SELECTION_BYTES = 450000 };

// More nodes would slow the page down, and more groups the queries.
enum { MOST_NODES = 400000, MOST_GROUPS = 600000, FEWEST_NODES = 16 };

// To make a layer smaller, its time steps are widened before its stacks are merged.
enum { COMFORTABLE_GROUPS = 250000 };

static void keep_first(RkLayer *layer, const RkStackTree *tree, size_t kept)
{
    g_autofree uint32_t *folded = rk_stack_tree_fold(tree, kept);
    layer->shape.kept = kept;
    rk_layer_renumber(layer, folded);
}

static GBytes *pack_within(RkLayer *layer, const RkPage *page, size_t budget)
{
    for (;;) {
        g_autoptr(GBytes) block = rk_layer_pack(layer, page);
        double excess = (double)g_bytes_get_size(block) / (double)budget;
        if (excess <= 1 || layer->shape.kept <= FEWEST_NODES)
            return g_steal_pointer(&block);
        keep_first(layer, page->tree, MAX((size_t)(0.9 * (double)layer->shape.kept / excess), FEWEST_NODES));
    }
}

// A node's weight is its subtree's largest share of any sum. A maximum only makes the weight more than 0.
static double *weigh_nodes(const RkLayer *layer, const RkStackTree *tree)
{
    double *weights = g_new0(double, tree->count);
    for (size_t accumulator = 0; accumulator < layer->accumulators->len; accumulator++) {
        const GArray *entries = layer->accumulators->pdata[accumulator];
        bool is_maximum = g_array_index(layer->is_maximum, bool, accumulator);
        g_autofree double *sums = g_new0(double, tree->count);
        RK_EACH (const RkLayerEntry, entry, entries)
            sums[entry->node] += is_maximum ? 1 : fabs(entry->value);
        for (size_t node = tree->count; node-- > 1;)
            sums[tree->nodes[node].parent] += sums[node];
        for (size_t node = 0; entries->len > 0 && node < tree->count; node++)
            weights[node] = fmax(weights[node], sums[node] / sums[0]);
    }
    return weights;
}

// Columns: each node's distance from its parent, and its location; each location's function, file and line; and for
// each function, the last node that is in it, which tells the layers that merged some of its nodes. The last two
// pair nodes with the functions that their traced calls went to.
static void add_tree(RkPage *page)
{
    enum { PARENTS, LOCATIONS, FUNCTIONS, FILES, LINES, LAST_NODES, CALLING_NODES, CALLEES, COLUMNS };
    const RkStackTree *tree = page->tree;
    GByteArray *columns[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++)
        columns[i] = g_byte_array_new();
    g_autoptr(GHashTable) locations = rk_narrow_pairs_new(), files = rk_narrow_pairs_new();
    json_object *paths = rk_json_set(page->model, "files", json_object_new_array());
    size_t function_count = rk_row_set_count(page->functions->rows);
    g_autofree uint32_t *last_nodes = g_new0(uint32_t, function_count);
    for (uint32_t node = 1; node < tree->count; node++) {
        const RkFrame *frame = &g_array_index(tree->locations, RkCodeLocation, tree->nodes[node].location).frame;
        size_t function = rk_page_function(page, frame->function), known = g_hash_table_size(locations);
        last_nodes[function] = node;
        for (uint32_t path = tree->nodes[node].callees; path; path = rk_paths_parent(tree->callees, path)) {
            size_t callee = rk_page_function(page, rk_paths_function(tree->callees, path));
            last_nodes[callee] = node;
            if (node < tree->kept) {
                rk_column_add(columns[CALLING_NODES], node);
                rk_column_add(columns[CALLEES], (double)callee);
            }
        }
        if (node >= tree->kept)
            continue;
        uint32_t location = rk_intern_narrow_pair(locations, 0, tree->nodes[node].location, known);
        rk_column_add(columns[PARENTS], node - tree->nodes[node].parent);
        rk_column_add(columns[LOCATIONS], location);
        if (location < known)
            continue;
        uint32_t file = rk_intern_narrow_pair(files, 0, frame->file, json_object_array_length(paths));
        if (file == json_object_array_length(paths))
            rk_json_push(paths, rk_json_text(rk_catalog_text(rk_dataset_catalog(page->session->dataset), frame->file)));
        rk_column_add(columns[FUNCTIONS], (double)function);
        rk_column_add(columns[FILES], file);
        rk_column_add(columns[LINES], frame->line);
    }
    for (size_t function = 0; function < function_count; function++)
        rk_column_add(columns[LAST_NODES], last_nodes[function]);
    g_autoptr(GByteArray) block = g_byte_array_new();
    for (size_t i = 0; i < COLUMNS; i++) {
        rk_block_take_column(block, columns[i]);
        g_byte_array_unref(columns[i]);
    }
    rk_json_set(page->model, "tree", rk_page_add_block(page, rk_block_pack(block)));
    rk_json_set(page->model, "nodeCount", json_object_new_uint64(tree->count));
}

bool rk_page_add_stacks(RkPage *page, GError **error)
{
    RkStackTree *tree = page->tree = rk_stack_tree_new(page->session);
    g_autoptr(RkLayer) layer = rk_layer_new(page, (RkLayerShape){.kept = tree->count}, NULL, error);
    if (!layer)
        return false;
    g_autofree double *weights = weigh_nodes(layer, tree);
    g_autofree uint32_t *ranks = rk_stack_tree_rank(tree, weights);
    rk_layer_renumber(layer, ranks);
    keep_first(layer, tree, MIN(tree->count, MOST_NODES));
    GBytes *block = pack_within(layer, page, WHOLE_RUN_BYTES);
    tree->kept = layer->shape.kept;
    rk_json_push(rk_json_set(page->model, "layers", json_object_new_array()), rk_layer_describe(layer, page, block));
    add_tree(page);
    return true;
}

// Selections

// How many groups a query could make at most, give or take the pieces of long spans.
static double bound_groups(const RkPage *page, RkLayerShape shape)
{
    const RkLanes *lanes = page->lanes;
    double buckets = (double)rk_page_part_count(page) * (shape.has_lanes ? lanes->lane_of->len : 1) *
                     (shape.step ? ceil((double)lanes->slice_count / (double)shape.step) : 1);
    return fmin(buckets * (double)shape.kept, (double)lanes->packet_count + buckets);
}

// Real programs fill few of the buckets, so it starts with as many nodes as are safe, and tries more while they fit.
static RkLayer *gather(const RkPage *page, RkLayerShape shape, size_t most_groups, GError **error)
{
    for (shape.kept = page->tree->kept; shape.kept > FEWEST_NODES && bound_groups(page, shape) > (double)most_groups;)
        shape.kept = shape.kept * 3 / 4;
    for (;;) {
        g_autofree uint32_t *folded = rk_stack_tree_fold(page->tree, shape.kept);
        RkLayer *layer = rk_layer_new(page, shape, folded, error);
        if (!layer || shape.kept == page->tree->kept || layer->group_count > MIN(most_groups / 2, MOST_GROUPS / 4))
            return layer;
        shape.kept = MIN(shape.kept * most_groups / MAX(layer->group_count, 1), page->tree->kept);
        rk_layer_free(layer);
    }
}

static void add_layer(RkPage *page, const RkLayer *layer, GBytes *block)
{
    rk_json_push(json_object_object_get(page->model, "layers"), rk_layer_describe(layer, page, block));
}

// One layer by lane and time serves every selection. If that had to lose stacks, one by lane alone and one by time
// alone, which lose far fewer, go before it.
bool rk_page_add_selections(RkPage *page, GError **error)
{
    bool has_lanes = page->lanes->count > 1, has_time = page->lanes->slice_count > 1;
    if (!has_lanes && !has_time)
        return true;
    RkLayerShape shape = {has_lanes, has_time, page->tree->kept};
    while (has_time && shape.step < RK_LONGEST_STEP && bound_groups(page, shape) > COMFORTABLE_GROUPS)
        shape.step *= 2;
    g_autoptr(RkLayer) both = gather(page, shape, MOST_GROUPS, error);
    if (!both)
        return false;
    size_t budget = MAX(rk_page_room(page), LEAST_SELECTION_BYTES);
    g_autoptr(GBytes) block = rk_layer_pack(both, page);
    double group_bytes = (double)g_bytes_get_size(block) / (double)MAX(both->group_count, 1);
    bool fits = both->shape.kept == page->tree->kept && g_bytes_get_size(block) <= budget;
    const RkLayerShape singles[] = {{.has_lanes = true}, {.step = shape.step}};
    for (size_t i = 0; !fits && has_lanes && has_time && i < G_N_ELEMENTS(singles); i++) {
        size_t share = budget / (G_N_ELEMENTS(singles) + 1 - i);
        // Groups that could never fit are not worth gathering.
        size_t most_groups = (size_t)fmin((double)share / group_bytes, MOST_GROUPS);
        g_autoptr(RkLayer) single = gather(page, singles[i], most_groups, error);
        if (!single)
            return false;
        GBytes *packed = pack_within(single, page, share);
        budget -= MIN(g_bytes_get_size(packed), budget / 2);
        add_layer(page, single, packed);
    }
    add_layer(page, both, fits ? g_steal_pointer(&block) : pack_within(both, page, budget));
    return true;
}
