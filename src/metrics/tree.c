// The metric tree, which `under` clauses make.
#include "metrics/binding.h"

static bool fail_unknown_parent(const RkMetrics *metrics, const RkEntry *entry, const RkNode *under, GError **error)
{
    RkSuggestion suggestion = {.wanted = under->text};
    for (size_t i = 0; i < metrics->entries->len; i++)
        rk_suggestion_offer(&suggestion, ((RkEntry *)g_ptr_array_index(metrics->entries, i))->metric.name);
    g_autofree char *advice = rk_suggestion_text(&suggestion, "; add one with `group NAME` in an rc file");
    return rk_source_fail(&entry->statement->source, under->span, error, "no branch or metric is named `%s`%s",
                          under->text, advice);
}

static bool find_parent(const RkMetrics *metrics, const RkEntry *entry, RkEntry **parent, GError **error)
{
    const RkNode *under = entry->statement->clauses[RK_CLAUSE_UNDER];
    if (!under) {
        *parent = entry->statement->expression ? g_hash_table_lookup(metrics->groups, "derived") : NULL;
        return true;
    }
    *parent = g_hash_table_lookup(metrics->groups, under->text);
    if (!*parent)
        *parent = rk_metrics_look_up(metrics, entry, under->text);
    return *parent || fail_unknown_parent(metrics, entry, under, error);
}

int rk_entry_ancestors(const RkMetrics *metrics, const RkEntry *entry, RkEntry *ancestors[RK_MAX_TREE_DEPTH],
                       GError **error)
{
    const RkEntry *blamed = entry;
    for (int count = 0; count < RK_MAX_TREE_DEPTH; count++) {
        if (!find_parent(metrics, entry, &ancestors[count], error))
            return -1;
        if (!ancestors[count])
            return count;
        if (!entry->metric.built_in && entry->statement->clauses[RK_CLAUSE_UNDER])
            blamed = entry;
        entry = ancestors[count];
    }
    rk_source_fail(&blamed->statement->source, blamed->statement->name->span, error,
                   "the `under` clauses above `%s` form a cycle, or more than the limit of %d levels",
                   blamed->metric.name, RK_MAX_TREE_DEPTH);
    return -1;
}

static bool is_group(const RkEntry *entry)
{
    return !entry->statement->expression;
}

// Checks every metric that a user can name, and returns the set of entries that the tree shows.
static GHashTable *choose_entries(RkMetrics *metrics)
{
    GHashTable *shown = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) faults = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < metrics->entries->len; i++) {
        RkEntry *entry = g_ptr_array_index(metrics->entries, i);
        if (g_hash_table_lookup(metrics->visible, entry->metric.name) != entry)
            continue;
        rk_entry_resolve(metrics, entry);
        if (entry->fault && g_hash_table_add(faults, entry->fault->message))
            g_ptr_array_add(metrics->tree_faults, entry->fault->message);
        if (entry->fault || entry->missing || entry->metric.hidden)
            continue;
        g_hash_table_add(shown, entry);
        RkEntry *ancestors[RK_MAX_TREE_DEPTH];
        for (int j = rk_entry_ancestors(metrics, entry, ancestors, NULL); j-- > 0;) {
            if (is_group(ancestors[j]))
                g_hash_table_add(shown, ancestors[j]);
        }
    }
    g_ptr_array_add(metrics->tree_faults, NULL);
    return shown;
}

static RkEntry *nearest_shown_ancestor(const RkMetrics *metrics, const RkEntry *entry, GHashTable *shown)
{
    RkEntry *ancestors[RK_MAX_TREE_DEPTH];
    int count = rk_entry_ancestors(metrics, entry, ancestors, NULL);
    for (int i = 0; i < count; i++) {
        if (g_hash_table_contains(shown, ancestors[i]))
            return ancestors[i];
    }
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
    for (size_t i = 0; i < metrics->entries->len; i++) {
        RkEntry *entry = g_ptr_array_index(metrics->entries, i);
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
