#include "metrics/tables.h"

#include "symbols/demangle.h"

static void pattern_clear(gpointer data)
{
    RkPattern *pattern = data;
    g_clear_pointer(&pattern->regex, g_regex_unref);
    g_free(pattern->text);
}

RkTable *rk_table_new(RkTableKind kind, bool leaf_only)
{
    RkTable *table = g_new(RkTable, 1);
    *table = (RkTable){kind, leaf_only, g_array_new(FALSE, FALSE, sizeof(RkPattern))};
    g_array_set_clear_func(table->patterns, pattern_clear);
    return table;
}

void rk_table_free(RkTable *table)
{
    g_array_unref(table->patterns);
    g_free(table);
}

void rk_table_add_pattern(RkTable *table, GRegex *regex, const char *text, int64_t id)
{
    RkPattern pattern = {regex ? g_regex_ref(regex) : NULL, g_strdup(text), id};
    g_array_append_val(table->patterns, pattern);
}

// Matching fails when a pattern backtracks without end. After that nothing more is tried.
static bool matches(const RkPattern *pattern, const char *text, GError **failure)
{
    return !*failure && g_regex_match_full(pattern->regex, text, -1, 0, 0, NULL, failure);
}

static uint32_t *match_texts(const RkPattern *pattern, const RkCatalog *catalog, GError **failure)
{
    size_t count = rk_catalog_text_count(catalog);
    uint32_t *entries = g_new(uint32_t, count);
    for (size_t text = 0; text < count; text++)
        entries[text] = matches(pattern, rk_catalog_text(catalog, text), failure);
    return entries;
}

static bool picks(const RkPattern *pattern, size_t function, const char *const names[3], GError **failure)
{
    if (!pattern->regex)
        return pattern->id == (int64_t)function + 1;
    for (size_t i = 0; i < 3; i++) {
        bool is_new = i == 0 || strcmp(names[i], names[i - 1]) != 0;
        if (is_new && (strcmp(pattern->text, names[i]) == 0 || matches(pattern, names[i], failure)))
            return true;
    }
    return false;
}

// For each function, a bit for each pattern that picks it. Past 64 patterns, only whether any does counts.
static uint64_t *pick_functions(const GArray *patterns, const RkCatalog *catalog, bool *used, GError **failure)
{
    size_t count;
    const RkFunction *functions = rk_catalog_functions(catalog, &count);
    uint64_t *picked = g_new0(uint64_t, count);
    for (size_t function = 0; function < count; function++) {
        const char *symbol = rk_catalog_text(catalog, functions[function].symbol);
        g_autofree char *long_name = rk_demangle(symbol, RK_NAME_LONG);
        g_autofree char *short_name = rk_demangle(symbol, RK_NAME_SHORT);
        const char *names[] = {short_name, long_name, symbol};
        for (size_t i = 0; i < patterns->len; i++) {
            if (picks(&g_array_index(patterns, RkPattern, i), function, names, failure)) {
                picked[function] |= UINT64_C(1) << i % 64;
                used[i] = true;
            }
        }
    }
    return picked;
}

// For each stack, how many distinct functions it holds that are picked, or else that are not.
static uint32_t *count_functions(const RkCallTree *tree, bool leaf_only, const uint64_t *picked, bool wanted)
{
    uint32_t *counts = g_new0(uint32_t, tree->stack_count);
    g_autoptr(GArray) entries = leaf_only ? NULL : rk_call_tree_entries(tree);
    for (size_t i = 0; entries && i < entries->len; i++) {
        RkEntryPoint entry = g_array_index(entries, RkEntryPoint, i);
        counts[entry.stack] += (picked[entry.row] != 0) == wanted;
    }
    for (size_t stack = 1; stack < tree->stack_count; stack++) {
        counts[stack] +=
            leaf_only ? (picked[rk_call_tree_leaf(tree, stack)] != 0) == wanted : counts[tree->stacks[stack].parent];
    }
    return counts;
}

static uint32_t *test_membership(const RkTable *table, const RkCallTree *tree, const uint64_t *picked)
{
    size_t needed = table->kind == RK_TABLE_SOME;
    for (size_t function = 0; table->kind == RK_TABLE_ALL && function < tree->row_count; function++)
        needed += picked[function] != 0;
    uint32_t *entries = count_functions(tree, table->leaf_only, picked, table->kind != RK_TABLE_ONLY);
    for (size_t stack = 1; stack < tree->stack_count; stack++)
        entries[stack] = table->kind == RK_TABLE_ONLY ? entries[stack] == 0 : entries[stack] >= needed;
    return entries;
}

// Bit N of a stack's state says that its last N + 1 frames fit the first N + 1 patterns.
static uint32_t *test_order(const RkTable *table, const RkCallTree *tree, const uint64_t *picked)
{
    uint32_t *entries = g_new0(uint32_t, tree->stack_count);
    g_autofree uint64_t *states = g_new0(uint64_t, tree->stack_count);
    for (size_t stack = 1; stack < tree->stack_count; stack++) {
        size_t parent = table->leaf_only ? 0 : tree->stacks[stack].parent, count;
        const uint32_t *functions = rk_call_tree_rows(tree, stack, &count);
        entries[stack] = entries[parent];
        states[stack] = states[parent];
        for (size_t i = table->leaf_only ? count - 1 : 0; i < count; i++) {
            states[stack] = (states[stack] << 1 | 1) & picked[functions[i]];
            entries[stack] |= states[stack] >> (table->patterns->len - 1);
        }
    }
    return entries;
}

static uint32_t *test_stacks(const RkTable *table, const RkCallTree *tree, GPtrArray *warnings, GError **failure)
{
    g_autofree bool *used = g_new0(bool, table->patterns->len);
    g_autofree uint64_t *picked = pick_functions(table->patterns, tree->catalog, used, failure);
    bool all_used = true;
    for (size_t i = 0; i < table->patterns->len; i++) {
        const char *text = g_array_index(table->patterns, RkPattern, i).text;
        all_used = all_used && used[i];
        if (used[i] || !text)
            continue;
        g_autofree char *warning = g_strdup_printf("FNAME(\"%s\") matches no function's whole name", text);
        if (!g_ptr_array_find_with_equal_func(warnings, warning, g_str_equal, NULL))
            g_ptr_array_add(warnings, g_steal_pointer(&warning));
    }
    if (table->kind == RK_TABLE_ALL && !all_used)
        return g_new0(uint32_t, tree->stack_count);
    return table->kind == RK_TABLE_ORDER ? test_order(table, tree, picked) : test_membership(table, tree, picked);
}

static uint32_t *list_leaves(const RkCallTree *tree)
{
    uint32_t *entries = g_new0(uint32_t, tree->stack_count);
    for (size_t stack = 1; stack < tree->stack_count; stack++)
        entries[stack] = rk_call_tree_leaf(tree, stack) + 1;
    return entries;
}

uint32_t *rk_table_fill(const RkTable *table, const RkCallTree *tree, GPtrArray *warnings, GError **error)
{
    if (table->kind == RK_TABLE_LEAF)
        return list_leaves(tree);
    GError *failure = NULL;
    uint32_t *entries = table->kind == RK_TABLE_TEXT
                            ? match_texts(&g_array_index(table->patterns, RkPattern, 0), tree->catalog, &failure)
                            : test_stacks(table, tree, warnings, &failure);
    if (failure) {
        g_propagate_error(error, failure);
        g_clear_pointer(&entries, g_free);
    }
    return entries;
}
