// Checks definitions in the order of their use, and finds unknown names and cycles.
#include "metrics/define/binding.h"

enum { SHOWN_OF_A_CYCLE = 8 };

// Among packets, only the names within `overall()` are metrics.
static void list_uses(const RkNode *node, bool is_formula, GPtrArray *uses)
{
    if (node->kind == RK_NODE_NAME && is_formula)
        g_ptr_array_add(uses, rk_unconst(node));
    if (node->kind == RK_NODE_CALL)
        is_formula = rk_node_is_call(node, "overall") || (is_formula && rk_call_takes_metrics(node));
    for (size_t i = 0; i < rk_node_child_count(node); i++)
        list_uses(rk_node_child(node, i), is_formula, uses);
    if (node->where)
        list_uses(node->where, false, uses);
}

static void begin(RkMetrics *metrics, RkEntry *entry, GPtrArray *path)
{
    entry->state = RK_CHECKING;
    entry->chain = 1;
    entry->uses = g_ptr_array_new();
    entry->expanded = rk_statement_expand(entry->statement, rk_metrics_macros(metrics, entry->metric.built_in),
                                          entry->metric.built_in ? NULL : &metrics->expansion_budget, &entry->fault);
    if (entry->expanded)
        list_uses(entry->expanded->expression, true, entry->uses);
    g_ptr_array_add(path, entry);
}

static void fail_cycle(RkEntry *entry, const RkNode *use, const RkEntry *used, GPtrArray *path)
{
    guint start = 0;
    g_ptr_array_find(path, used, &start);
    g_autoptr(GString) cycle = g_string_new(NULL);
    for (size_t i = start; i < path->len && i <= start + SHOWN_OF_A_CYCLE; i++) {
        const RkEntry *link = g_ptr_array_index(path, i);
        g_string_append_printf(cycle, "%s -> ", i < start + SHOWN_OF_A_CYCLE ? link->metric.name : "...");
    }
    rk_node_fail(use, &entry->fault, "these definitions form a cycle: %s%s; give one of them another name", cycle->str,
                 used->metric.name);
}

// Deals with the entry's next use of a metric, or starts on that metric first.
static void check_next_use(RkMetrics *metrics, RkEntry *entry, GPtrArray *path)
{
    const RkNode *use = g_ptr_array_index(entry->uses, entry->uses_checked);
    RkEntry *used = rk_metrics_look_up(metrics, entry, use->text);
    if (used && used->state == RK_UNCHECKED) {
        begin(metrics, used, path);
        return;
    }
    entry->uses_checked++;
    if (!used)
        return; // compiling says so
    if (used->state == RK_CHECKING)
        fail_cycle(entry, use, used, path);
    else if (used->fault)
        entry->fault = g_error_copy(used->fault);
    else if (used->chain >= RK_MAX_CHAIN)
        rk_node_fail(use, &entry->fault, "this chain of definitions is longer than the limit of %d", RK_MAX_CHAIN);
    entry->chain = MAX(entry->chain, used->chain + 1);
}

void rk_entry_resolve(RkMetrics *metrics, RkEntry *entry)
{
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    if (entry->state == RK_UNCHECKED)
        begin(metrics, entry, path);
    while (path->len) {
        RkEntry *last = g_ptr_array_index(path, path->len - 1);
        if (!last->fault && last->uses_checked < last->uses->len) {
            check_next_use(metrics, last, path);
            continue;
        }
        RkEntry *ancestors[RK_MAX_TREE_DEPTH];
        if (!last->fault && rk_entry_compile(metrics, last, &last->fault))
            rk_entry_ancestors(metrics, last, ancestors, &last->fault);
        last->state = RK_CHECKED;
        g_ptr_array_set_size(path, (int)path->len - 1);
    }
}
