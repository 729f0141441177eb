// What the names in a definition refer to: the metrics of its formula, and the parent of its `under` clause.
#include "metrics/define/binding.h"

RkEntry *rk_metrics_look_up(const RkMetrics *metrics, const RkEntry *user, const char *name)
{
    return g_hash_table_lookup(user->metric.built_in ? metrics->built_ins : metrics->visible, name);
}

RkMacros *rk_metrics_macros(const RkMetrics *metrics, bool built_in)
{
    return built_in ? metrics->built_in_macros : metrics->users_macros;
}

void rk_metrics_suggest(const RkMetrics *metrics, RkSuggestion *suggestion)
{
    RK_EACH_OF (counter, rk_dataset_counters, metrics->dataset)
        rk_suggestion_offer(suggestion, counter->name);
    RK_EACH_POINTER (const RkEntry, entry, metrics->entries)
        if (entry->statement->expression)
            rk_suggestion_offer(suggestion, entry->metric.name);
}

static bool fail_unknown_parent(const RkMetrics *metrics, const RkNode *under, GError **error)
{
    RkSuggestion suggestion = {.wanted = under->text};
    for (size_t i = 0; i < metrics->entries->len; i++)
        rk_suggestion_offer(&suggestion, ((RkEntry *)g_ptr_array_index(metrics->entries, i))->metric.name);
    g_autofree char *advice = rk_suggestion_text(&suggestion, "; add one with `group NAME` in an rc file");
    return rk_node_fail(under, error, "no branch or metric is named `%s`%s", under->text, advice);
}

static bool find_parent(const RkMetrics *metrics, const RkEntry *entry, RkEntry **parent, GError **error)
{
    const RkNode *under = entry->under;
    if (!under) {
        *parent = entry->statement->expression ? g_hash_table_lookup(metrics->groups, "derived") : NULL;
        return true;
    }
    *parent = g_hash_table_lookup(metrics->groups, under->text);
    if (!*parent)
        *parent = rk_metrics_look_up(metrics, entry, under->text);
    return *parent || fail_unknown_parent(metrics, under, error);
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
        if (!entry->metric.built_in && entry->under)
            blamed = entry;
        entry = ancestors[count];
    }
    rk_node_fail(blamed->statement->name, error,
                 "the `under` clauses above `%s` form a cycle, or more than the limit of %d levels",
                 blamed->metric.name, RK_MAX_TREE_DEPTH);
    return -1;
}
