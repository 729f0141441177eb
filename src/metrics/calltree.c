#include "metrics/calltree.h"

// Parents are numbered before their children, so one pass each way orders the tree.
static void lay_out(RkCallTree *tree)
{
    tree->size = g_new0(uint32_t, tree->stack_count);
    tree->position = g_new0(uint32_t, tree->stack_count);
    for (size_t stack = tree->stack_count - 1; stack > 0; stack--)
        tree->size[tree->stacks[stack].parent] += ++tree->size[stack];
    tree->size[0]++;

    g_autofree uint32_t *placed_below = g_new0(uint32_t, tree->stack_count);
    for (size_t stack = 1; stack < tree->stack_count; stack++) {
        uint32_t parent = tree->stacks[stack].parent;
        tree->position[stack] = tree->position[parent] + 1 + placed_below[parent];
        placed_below[parent] += tree->size[stack];
    }
}

static void find_entries(RkCallTree *tree)
{
    g_autofree uint32_t *stack_at = g_new0(uint32_t, tree->stack_count);
    for (size_t stack = 0; stack < tree->stack_count; stack++)
        stack_at[tree->position[stack]] = stack;

    // For each function, the position at which the subtree of its latest entry ends.
    g_autofree uint32_t *active_until = g_new0(uint32_t, tree->function_count);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(RkEntryPoint));
    for (size_t position = 1; position < tree->stack_count; position++) {
        size_t count;
        const RkFrame *frames = rk_call_tree_frames(tree, stack_at[position], &count);
        for (size_t i = 0; i < count; i++) {
            RkEntryPoint entry = {stack_at[position], frames[i].function};
            if (position >= active_until[entry.function]) {
                active_until[entry.function] = position + tree->size[entry.stack];
                g_array_append_val(entries, entry);
            }
        }
    }
    tree->entries = g_array_steal(entries, &tree->entry_count);
}

RkCallTree *rk_call_tree_new(const RkCatalog *catalog, bool fold_inlined)
{
    size_t unused;
    RkCallTree *tree = g_new0(RkCallTree, 1);
    tree->catalog = catalog;
    tree->stacks = rk_catalog_stacks(catalog, &tree->stack_count);
    tree->sites = rk_catalog_sites(catalog, &unused);
    tree->frames = rk_catalog_frames(catalog, &unused);
    tree->fold_inlined = fold_inlined;
    rk_catalog_functions(catalog, &tree->function_count);
    lay_out(tree);
    find_entries(tree);
    return tree;
}

void rk_call_tree_free(RkCallTree *tree)
{
    g_free(tree->position);
    g_free(tree->size);
    g_free(tree->entries);
    g_free(tree);
}
