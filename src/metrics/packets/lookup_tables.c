#include "metrics/packets/lookup_tables.h"

#include "symbols/elf/demangle.h"

const RkMemberWords rk_member_words[RK_MEMBER_KINDS] = {
    [RK_MEMBERS_FUNCTIONS] = {"STACK", "LEAF", "FNAME", "function", "parse"},
    [RK_MEMBERS_LINES] = {"STACKL", "LEAFL", "LINE", "line", "parse.c:12"},
    [RK_MEMBERS_INSTRUCTIONS] = {"STACKI", "LEAFI", "PC", "instruction", "parse+0x2d"},
};

static void pattern_clear(gpointer data)
{
    RkPattern *pattern = data;
    g_clear_pointer(&pattern->regex, g_regex_unref);
    g_free(pattern->text);
}

RkLookupTable *rk_lookup_table_new(RkLookupTableKind kind, bool leaf_only)
{
    RkLookupTable *table = g_new(RkLookupTable, 1);
    *table = (RkLookupTable){kind, leaf_only, g_array_new(FALSE, FALSE, sizeof(RkPattern)), RK_MEMBERS_FUNCTIONS};
    g_array_set_clear_func(table->patterns, pattern_clear);
    return table;
}

void rk_lookup_table_free(RkLookupTable *table)
{
    g_array_unref(table->patterns);
    g_free(table);
}

void rk_lookup_table_add_pattern(RkLookupTable *table, RkPattern pattern)
{
    pattern.regex = pattern.regex ? g_regex_ref(pattern.regex) : NULL;
    pattern.text = g_strdup(pattern.text);
    g_array_append_val(table->patterns, pattern);
}

const char *rk_pattern_call(RkMembers members, RkNameKind by)
{
    return by == RK_BY_OBJECT ? "OBJECT" : by == RK_BY_FILE ? "FILE" : rk_member_words[members].call;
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

static bool picks(const RkPattern *pattern, size_t row, char *const names[RK_ROW_NAMES], GError **failure)
{
    if (!pattern->regex)
        return pattern->id == (int64_t)row + 1;
    for (size_t i = 0; i < RK_ROW_NAMES && names[i]; i++) {
        bool is_new = i == 0 || strcmp(names[i], names[i - 1]) != 0;
        if (is_new && (strcmp(pattern->text, names[i]) == 0 || matches(pattern, names[i], failure)))
            return true;
    }
    return false;
}

static void name_function(const void *catalog, size_t row, RkNameKind kind, char *names[RK_ROW_NAMES])
{
    const RkFunction *function = &rk_catalog_functions(catalog, NULL)[row];
    if (kind != RK_BY_NAME) {
        RkText text = kind == RK_BY_FILE ? function->file : rk_catalog_objects(catalog, NULL)[function->object].path;
        const char *path = rk_catalog_text(catalog, text);
        names[0] = *path ? g_path_get_basename(path) : NULL;
        names[1] = *path ? g_strdup(path) : NULL;
        return;
    }
    const char *symbol = rk_catalog_text(catalog, function->symbol);
    names[0] = rk_demangle(symbol, RK_NAME_SHORT);
    names[1] = rk_demangle(symbol, RK_NAME_LONG);
    names[2] = g_strdup(symbol);
}

// For each row, a bit for the step of each pattern that picks it. Past 64 steps, only whether any does counts.
static uint64_t *pick_rows(const GArray *patterns, size_t count, RkNamesOfRow names_of, const void *data, bool *used,
                           GError **failure)
{
    uint64_t *picked = g_new0(uint64_t, count);
    for (size_t row = 0; row < count; row++) {
        char *names[RK_NAME_KINDS][RK_ROW_NAMES] = {{NULL}};
        for (size_t i = 0; i < patterns->len; i++) {
            const RkPattern *pattern = &g_array_index(patterns, RkPattern, i);
            if (!names[pattern->by][0])
                names_of(data, row, pattern->by, names[pattern->by]);
            if (picks(pattern, row, names[pattern->by], failure)) {
                picked[row] |= UINT64_C(1) << pattern->step % 64;
                used[i] = true;
            }
        }
        for (RkNameKind kind = 0; kind < RK_NAME_KINDS; kind++)
            for (size_t i = 0; i < RK_ROW_NAMES; i++)
                g_free(names[kind][i]);
    }
    return picked;
}

// For each stack, how many distinct functions it holds that are picked, or else that are not.
static uint32_t *count_functions(const RkCallTree *tree, bool leaf_only, const uint64_t *picked, bool wanted)
{
    uint32_t *counts = g_new0(uint32_t, tree->stack_count);
    g_autoptr(GArray) entries = leaf_only ? NULL : rk_call_tree_entries(tree);
    if (entries)
        RK_EACH (const RkEntryPoint, entry, entries)
            counts[entry->stack] += (picked[entry->row] != 0) == wanted;
    for (size_t stack = 1; stack < tree->stack_count; stack++) {
        counts[stack] +=
            leaf_only ? (picked[rk_call_tree_leaf(tree, stack)] != 0) == wanted : counts[tree->stacks[stack].parent];
    }
    return counts;
}

static uint32_t *test_membership(const RkLookupTable *table, const RkCallTree *tree, const uint64_t *picked)
{
    size_t needed = table->kind == RK_TABLE_SOME;
    for (size_t function = 0; table->kind == RK_TABLE_ALL && function < tree->row_count; function++)
        needed += picked[function] != 0;
    uint32_t *entries = count_functions(tree, table->leaf_only, picked, table->kind != RK_TABLE_ONLY);
    for (size_t stack = 1; stack < tree->stack_count; stack++)
        entries[stack] = table->kind == RK_TABLE_ONLY ? entries[stack] == 0 : entries[stack] >= needed;
    return entries;
}

// Bit N of a stack's state says that its last N + 1 frames fit the first N + 1 steps; under RK_TABLE_CALLS, any
// N + 1 of its frames.
static uint32_t *test_order(const RkLookupTable *table, const RkCallTree *tree, const uint64_t *picked)
{
    uint32_t *entries = g_new0(uint32_t, tree->stack_count);
    g_autofree uint64_t *states = g_new0(uint64_t, tree->stack_count);
    size_t last_step = g_array_index(table->patterns, RkPattern, table->patterns->len - 1).step;
    uint64_t kept = table->kind == RK_TABLE_CALLS ? UINT64_MAX : 0;
    for (size_t stack = 1; stack < tree->stack_count; stack++) {
        size_t parent = table->leaf_only ? 0 : tree->stacks[stack].parent, count;
        const uint32_t *functions = table->leaf_only ? rk_call_tree_rows(tree, tree->shown[stack], &count)
                                                     : rk_call_tree_rows_with_callees(tree, stack, &count);
        entries[stack] = entries[parent];
        states[stack] = states[parent];
        for (size_t i = table->leaf_only ? count - 1 : 0; i < count; i++) {
            states[stack] = (states[stack] & kept) | ((states[stack] << 1 | 1) & picked[functions[i]]);
            entries[stack] |= states[stack] >> last_step;
        }
    }
    return entries;
}

uint32_t *rk_lookup_table_fill_named(const RkLookupTable *table, const RkCallTree *tree, RkNamesOfRow names_of,
                                     const void *data, GPtrArray *warnings, GError **error)
{
    GError *failure = NULL;
    g_autofree bool *used = g_new0(bool, table->patterns->len);
    g_autofree uint64_t *picked = pick_rows(table->patterns, tree->row_count, names_of, data, used, &failure);
    if (failure) {
        g_propagate_error(error, failure);
        return NULL;
    }
    const RkMemberWords *words = &rk_member_words[table->members];
    bool all_used = true;
    for (size_t i = 0; i < table->patterns->len; i++) {
        const char *text = g_array_index(table->patterns, RkPattern, i).text;
        all_used = all_used && used[i];
        if (used[i] || !text)
            continue;
        RkNameKind by = g_array_index(table->patterns, RkPattern, i).by;
        const char *noun = by == RK_BY_OBJECT ? "load object" : by == RK_BY_FILE ? "source file" : words->noun;
        g_autofree char *warning =
            g_strdup_printf("%s(\"%s\") matches no %s's whole name", rk_pattern_call(table->members, by), text, noun);
        if (!g_ptr_array_find_with_equal_func(warnings, warning, g_str_equal, NULL))
            g_ptr_array_add(warnings, g_steal_pointer(&warning));
    }
    if (table->kind == RK_TABLE_ALL && !all_used)
        return g_new0(uint32_t, tree->stack_count);
    return table->kind == RK_TABLE_ORDER || table->kind == RK_TABLE_CALLS ? test_order(table, tree, picked)
                                                                          : test_membership(table, tree, picked);
}

static uint32_t *list_leaves(const RkCallTree *tree)
{
    uint32_t *entries = g_new0(uint32_t, tree->stack_count);
    for (size_t stack = 1; stack < tree->stack_count; stack++)
        entries[stack] = rk_call_tree_leaf(tree, stack) + 1;
    return entries;
}

uint32_t *rk_lookup_table_fill(const RkLookupTable *table, const RkCallTree *tree, GPtrArray *warnings, GError **error)
{
    if (table->kind == RK_TABLE_LEAF)
        return list_leaves(tree);
    if (table->kind != RK_TABLE_TEXT)
        return rk_lookup_table_fill_named(table, tree, name_function, tree->catalog, warnings, error);
    GError *failure = NULL;
    uint32_t *entries = match_texts(&g_array_index(table->patterns, RkPattern, 0), tree->catalog, &failure);
    if (failure) {
        g_propagate_error(error, failure);
        g_clear_pointer(&entries, g_free);
    }
    return entries;
}
