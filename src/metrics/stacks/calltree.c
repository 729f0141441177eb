#include "metrics/stacks/calltree.h"

#include "experiment/catalog/traced_calls.h"

// Parents are numbered before their children, so one pass each way orders the tree.
static void lay_out(RkCallTree *tree, const bool *seen)
{
    tree->size = g_new0(uint32_t, tree->stack_count);
    tree->position = g_new0(uint32_t, tree->stack_count);
    for (size_t stack = tree->stack_count - 1; stack > 0; stack--)
        tree->size[tree->stacks[stack].parent] += tree->size[stack] += !seen || seen[stack];

    // A stack's size is counted up again from its own, as its children are placed.
    tree->size[0] = 1;
    for (size_t stack = 1; stack < tree->stack_count; stack++) {
        uint32_t parent = tree->stacks[stack].parent;
        tree->position[stack] = tree->position[parent] + tree->size[parent];
        tree->size[parent] += tree->size[stack];
        tree->size[stack] = !seen || seen[stack];
    }
}

static RkObjectMode mode_of(const RkRowRules *rules, const RkSite *site)
{
    return rules->visibility.objects ? rules->visibility.objects[site->object] : RK_OBJECT_SHOWN;
}

static uint32_t row_of(const RkCatalog *catalog, const RkRowRules *rules, const RkSite *site, const RkFrame *frame)
{
    RkSite whole_object = {.object = site->object};
    RkFrame stand_in = {.function = rk_catalog_objects(catalog, NULL)[site->object].stand_in};
    if (mode_of(rules, site) == RK_OBJECT_HIDDEN) {
        site = &whole_object;
        frame = &stand_in;
    }
    return rules->row_of ? rules->row_of(site, frame, rules->data) : frame->function;
}

static bool is_traced_call(const RkCatalog *catalog, const RkSite *site)
{
    if (site->object != 0 || site->frame_count == 0)
        return false;
    uint32_t function = rk_catalog_frames(catalog, NULL)[site->first_frame].function;
    return g_str_equal(rk_catalog_text(catalog, rk_catalog_functions(catalog, NULL)[function].symbol),
                       RK_TRACED_CALL_NAME);
}

uint32_t *rk_stacks_without_callees(const RkCatalog *catalog)
{
    size_t count, site_count;
    const RkStack *stacks = rk_catalog_stacks(catalog, &count);
    const RkSite *sites = rk_catalog_sites(catalog, &site_count);
    g_autofree bool *is_mark = g_new0(bool, site_count);
    for (size_t site = 0; site < site_count; site++)
        is_mark[site] = is_traced_call(catalog, &sites[site]);
    uint32_t *callers = g_new0(uint32_t, count);
    for (size_t stack = 1; stack < count; stack++) {
        uint32_t parent = stacks[stack].parent;
        callers[stack] = callers[parent] != parent || (parent && is_mark[stacks[stack].site]) ? callers[parent] : stack;
    }
    return callers;
}

static RkSiteRows map_site(const RkCatalog *catalog, const RkRowRules *rules, const RkSite *site, GArray *rows)
{
    const RkFrame *frames = &rk_catalog_frames(catalog, NULL)[site->first_frame];
    RkSiteRows mapped = {rows->len, 0};
    if (is_traced_call(catalog, site)) {
        g_array_append_vals(rows, &(uint32_t){RK_NO_ROW}, 1);
        return mapped;
    }
    size_t count = rules->fold_inlined ? 1 : site->frame_count;
    size_t most = mode_of(rules, site) == RK_OBJECT_SHOWN ? count : 1;
    const bool *skipped = rules->visibility.skipped;
    for (size_t i = 0; i < count && mapped.count < most; i++) {
        uint32_t row = skipped && skipped[frames[i].function] ? RK_NO_ROW : row_of(catalog, rules, site, &frames[i]);
        if (row != RK_NO_ROW) {
            g_array_append_val(rows, row);
            mapped.count++;
        }
    }
    if (mapped.count == 0) {
        uint32_t row = skipped && skipped[frames->function] ? row_of(catalog, rules, site, frames) : RK_NO_ROW;
        g_array_append_val(rows, row);
    }
    return mapped;
}

static void map_sites(RkCallTree *tree, const RkRowRules *rules)
{
    size_t site_count;
    const RkSite *sites = rk_catalog_sites(tree->catalog, &site_count);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    tree->sites = g_new0(RkSiteRows, site_count);
    for (size_t i = 0; i < site_count; i++)
        tree->sites[i] = map_site(tree->catalog, rules, &sites[i], rows);

    if (!rules->row_of)
        rk_catalog_functions(tree->catalog, &tree->row_count);
    for (size_t i = 0; i < rows->len; i++) {
        uint32_t row = g_array_index(rows, uint32_t, i);
        tree->row_count = MAX(tree->row_count, row == RK_NO_ROW ? 0 : row + 1);
    }
    tree->rows = g_array_steal(rows, NULL);
}

static bool is_program(const RkCallTree *tree, const RkRowRules *rules, const RkSite *site)
{
    uint32_t function = rk_catalog_frames(tree->catalog, NULL)[site->first_frame].function;
    return mode_of(rules, site) != RK_OBJECT_API &&
           !g_str_equal(rk_catalog_text(tree->catalog, rk_catalog_functions(tree->catalog, NULL)[function].symbol),
                        "_start");
}

static void find_shown(RkCallTree *tree, const RkRowRules *rules)
{
    const RkSite *sites = rk_catalog_sites(tree->catalog, NULL);
    tree->shown = g_new0(uint32_t, tree->stack_count);
    g_autofree bool *holds_program = g_new0(bool, tree->stack_count);
    for (size_t stack = 1; stack < tree->stack_count; stack++) {
        uint32_t parent = tree->stacks[stack].parent, caller = tree->shown[parent];
        const RkSite *site = &sites[tree->stacks[stack].site], *calling = &sites[tree->stacks[caller].site];
        bool is_left_out = caller && tree->sites[tree->stacks[stack].site].count == 0;
        if (rules->visibility.objects && caller && !rk_call_tree_is_bare(tree, caller)) {
            RkObjectMode mode = mode_of(rules, calling);
            is_left_out |= mode != RK_OBJECT_SHOWN && calling->object == site->object;
            is_left_out |= mode == RK_OBJECT_API && holds_program[caller];
        }
        tree->shown[stack] = is_left_out ? caller : stack;
        holds_program[stack] = holds_program[parent] || (rules->visibility.objects && is_program(tree, rules, site));
    }
}

// Only a function has a row for being called: a line or an instruction of it did not make the call.
static void set_callees_apart(RkCallTree *tree, const RkRowRules *rules)
{
    g_autofree uint32_t *callers = rk_stacks_without_callees(tree->catalog);
    for (size_t stack = 1; stack < tree->stack_count; stack++) {
        if (callers[stack] == stack)
            continue;
        if (!rules->row_of && tree->shown[stack] == stack) {
            tree->is_callee = tree->is_callee ?: g_new0(bool, tree->stack_count);
            tree->is_callee[stack] = !rk_call_tree_is_bare(tree, callers[stack]);
        }
        tree->shown[stack] = tree->shown[callers[stack]];
    }
}

RkCallTree *rk_call_tree_new_of_seen(const RkCatalog *catalog, RkRowRules rules, const bool *seen)
{
    RkCallTree *tree = g_new0(RkCallTree, 1);
    tree->catalog = catalog;
    tree->stacks = rk_catalog_stacks(catalog, &tree->stack_count);
    map_sites(tree, &rules);
    find_shown(tree, &rules);
    set_callees_apart(tree, &rules);
    lay_out(tree, seen);
    return tree;
}

RkCallTree *rk_call_tree_new(const RkCatalog *catalog, RkRowRules rules)
{
    return rk_call_tree_new_of_seen(catalog, rules, NULL);
}

void rk_call_tree_free(RkCallTree *tree)
{
    g_free(tree->sites);
    g_free(tree->rows);
    g_free(tree->shown);
    g_free(tree->is_callee);
    g_free(tree->position);
    g_free(tree->size);
    g_free(tree);
}

// The stacks that take up any position, depth first: a counting sort by position, in which a caller stays before the
// callees that share its own.
static uint32_t *list_depth_first(const RkCallTree *tree, size_t *count)
{
    g_autofree uint32_t *starts = g_new0(uint32_t, tree->size[0] + 1);
    for (size_t stack = 1; stack < tree->stack_count; stack++)
        if (tree->size[stack] > 0)
            starts[tree->position[stack] + 1]++;
    for (size_t position = 0; position < tree->size[0]; position++)
        starts[position + 1] += starts[position];
    *count = starts[tree->size[0]];
    uint32_t *stacks = g_new0(uint32_t, *count);
    for (size_t stack = 1; stack < tree->stack_count; stack++)
        if (tree->size[stack] > 0)
            stacks[starts[tree->position[stack]]++] = stack;
    return stacks;
}

void rk_call_tree_visit_entries(const RkCallTree *tree, void (*visit)(RkEntryPoint entry, void *data), void *data)
{
    size_t stack_count;
    g_autofree uint32_t *stacks = list_depth_first(tree, &stack_count);

    // For each row, the position at which the subtree of its latest entry ends.
    g_autofree uint32_t *active_until = g_new0(uint32_t, tree->row_count);
    for (const uint32_t *stack = stacks; stack < stacks + stack_count; stack++) {
        size_t count;
        const uint32_t *rows = rk_call_tree_rows_with_callees(tree, *stack, &count);
        for (size_t i = 0; i < count; i++) {
            if (tree->position[*stack] >= active_until[rows[i]]) {
                active_until[rows[i]] = tree->position[*stack] + tree->size[*stack];
                visit((RkEntryPoint){*stack, rows[i]}, data);
            }
        }
    }
}

static void append_entry(RkEntryPoint entry, void *entries)
{
    g_array_append_val(entries, entry);
}

GArray *rk_call_tree_entries(const RkCallTree *tree)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(RkEntryPoint));
    rk_call_tree_visit_entries(tree, append_entry, entries);
    return entries;
}

RkPaths *rk_call_tree_paths(const RkCallTree *tree, const bool *wanted, uint32_t *path_of)
{
    g_autofree bool *needed = g_new0(bool, tree->stack_count);
    for (size_t stack = tree->stack_count - 1; stack > 0; stack--) {
        needed[stack] |= !wanted || wanted[stack];
        needed[tree->stacks[stack].parent] |= needed[stack];
    }
    RkPaths *paths = rk_paths_new();
    path_of[0] = 0;
    for (size_t stack = 1; stack < tree->stack_count; stack++) {
        size_t count;
        const uint32_t *rows = rk_call_tree_rows(tree, stack, &count);
        path_of[stack] = path_of[tree->stacks[stack].parent];
        for (size_t i = 0; needed[stack] && i < count; i++)
            path_of[stack] = rk_paths_add(paths, path_of[stack], rows[i]);
    }
    for (size_t stack = 1; stack < tree->stack_count; stack++) {
        if ((!wanted || wanted[stack]) && rk_call_tree_is_bare(tree, stack))
            path_of[stack] = rk_paths_add(paths, 0, rk_call_tree_leaf(tree, stack));
    }
    return paths;
}

uint32_t *rk_call_tree_first_alike(const RkCallTree *tree)
{
    uint32_t *alike = g_new0(uint32_t, tree->stack_count);
    g_autoptr(RkPaths) paths = rk_call_tree_paths(tree, NULL, alike);
    g_autofree uint32_t *first = g_new0(uint32_t, rk_paths_count(paths));
    for (size_t stack = tree->stack_count; stack-- > 0;)
        first[alike[stack]] = stack;
    for (size_t stack = 0; stack < tree->stack_count; stack++)
        alike[stack] = first[alike[stack]];
    return alike;
}
