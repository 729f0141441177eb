// The metric tree, which `under` clauses make.
#include "metrics/define/binding.h"

static bool is_group(const RkEntry *entry)
{
    return !entry->statement->expression;
}

// Checks every metric that a user can name, and returns the set of entries that the tree shows.
static GHashTable *choose_entries(RkMetrics *metrics)
{
    GHashTable *shown = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) faults = g_hash_table_new(g_str_hash, g_str_equal);
    RK_EACH_POINTER (RkEntry, entry, metrics->entries) {
        if (g_hash_table_lookup(metrics->visible, entry->metric.name) != entry)
            continue;
        rk_entry_resolve(metrics, entry);
        if (entry->fault && g_hash_table_add(faults, entry->fault->message))
            g_ptr_array_add(metrics->tree_faults, entry->fault->message);
        if (entry->fault || entry->missing || entry->metric.hidden)
            continue;
        g_hash_table_add(shown, entry);
        RkEntry *ancestors[RK_MAX_TREE_DEPTH];
        for (int j = rk_entry_ancestors(metrics, entry, ancestors, NULL); j-- > 0;)
            if (is_group(ancestors[j]))
                g_hash_table_add(shown, ancestors[j]);
    }
    g_ptr_array_add(metrics->tree_faults, NULL);
    return shown;
}

static RkEntry *nearest_shown_ancestor(const RkMetrics *metrics, const RkEntry *entry, GHashTable *shown)
{
    RkEntry *ancestors[RK_MAX_TREE_DEPTH];
    int count = rk_entry_ancestors(metrics, entry, ancestors, NULL);
    for (int i = 0; i < count; i++)
        if (g_hash_table_contains(shown, ancestors[i]))
            return ancestors[i];
    return NULL;
}

static void append_children(GArray *tree, GHashTable *children, const RkEntry *parent, int depth)
{
    const GPtrArray *list = g_hash_table_lookup(children, parent);
    for (size_t i = 0; list && i < list->len; i++) {
        const RkEntry *entry = g_ptr_array_index(list, i);
        RkMetricNode node = {depth, entry->metric.name, entry->metric.title, is_group(entry) ? NULL : &entry->metric};
        g_array_append_val(tree, node);
        append_children(tree, children, entry, depth + 1);
    }
}

static void build_tree(RkMetrics *metrics)
{
    g_autoptr(GHashTable) shown = choose_entries(metrics);
    g_autoptr(GHashTable) children = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    RK_EACH_POINTER (RkEntry, entry, metrics->entries) {
        if (!g_hash_table_contains(shown, entry))
            continue;
        RkEntry *parent = nearest_shown_ancestor(metrics, entry, shown);
        if (!g_hash_table_contains(children, parent))
            g_hash_table_insert(children, parent, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(children, parent), entry);
    }
    metrics->tree = g_array_new(FALSE, FALSE, sizeof(RkMetricNode));
    append_children(metrics->tree, children, NULL, 0);
}

const RkMetricNode *rk_metrics_tree(RkMetrics *metrics, size_t *count)
{
    if (!metrics->tree)
        build_tree(metrics);
    *count = metrics->tree->len;
    return (const RkMetricNode *)metrics->tree->data;
}

const char *const *rk_metrics_tree_faults(RkMetrics *metrics)
{
    if (!metrics->tree)
        build_tree(metrics);
    return (const char *const *)metrics->tree_faults->pdata;
}
