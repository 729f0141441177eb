// Callers and callees, from one walk of the tree of paths.
//
// An occurrence of a panel's function is credited with the positions of its subtree, except while a deeper one is. So
// each is interrupted once for each of those, and the ranges stay linear in the nodes however deep recursion goes.
#include "metrics/query/attribution.h"
#include "metrics/query/path_tree.h"
#include "metrics/query/values.h"

#define NONE UINT32_MAX

// A row that is being credited with the positions from `since` on.
typedef struct {
    uint32_t row; // or NONE
    uint32_t since;
} Credit;

enum { CALLER, WHOLE, BELOW, CREDITS }; // BELOW is self, and then each callee in turn

// A node on the way from the root to where the walk is.
typedef struct {
    uint32_t node;
    uint32_t *innermost; // of its panel; NULL if it is no occurrence
    uint32_t outer;      // the depth of the occurrence that it interrupts, or NONE
    Credit credits[CREDITS];
} Visit;

typedef struct {
    const RkPathTree *tree;
    RkPanels panels;
    bool needs_exclusive;
    GArray *visits;
    uint32_t *innermost; // by function and then for the root: the depth of its deepest occurrence, or NONE
    RkKeySet *numbers;   // of the rows
    GArray *rows;
    RkRowSets *sets;
} Walk;

static Visit *visit_at(const Walk *walk, size_t depth)
{
    return &g_array_index(walk->visits, Visit, depth);
}

static uint32_t row_of(Walk *walk, uint32_t panel, RkRole role, uint32_t function)
{
    if (walk->panels.omits_calls && (role == RK_ROLE_CALLER || role == RK_ROLE_CALLEE))
        return NONE;
    int64_t key[] = {(int64_t)((uint64_t)panel << 32 | function), role};
    size_t row = rk_key_set_add(walk->numbers, key);
    if (row == walk->rows->len)
        g_array_append_vals(walk->rows, &(RkPanelRow){panel, role, function}, 1);
    return row;
}

static void settle(Walk *walk, Credit *credit, uint32_t position)
{
    if (credit->row != NONE)
        rk_row_sets_add(walk->sets, RK_INCLUSIVE, credit->row, credit->since, position);
    credit->since = position;
}

static void add_exclusive(Walk *walk, const Credit *credit, size_t node)
{
    const RkPathNode *nodes = walk->tree->nodes;
    if (walk->needs_exclusive && credit->row != NONE)
        rk_row_sets_add(walk->sets, RK_EXCLUSIVE, credit->row, nodes[node].start, nodes[node + 1].start);
}

// Whether the node ends an occurrence. `*first` is then the node at which that starts.
static bool is_occurrence(const Walk *walk, uint32_t node, uint32_t *first)
{
    const RkPathNode *nodes = walk->tree->nodes;
    const RkPanels *panels = &walk->panels;
    *first = node;
    if (panels->fragment_length == 0)
        return !panels->chosen || node == 0 || panels->chosen[nodes[node].function];
    for (size_t i = panels->fragment_length - 1; nodes[*first].function == panels->fragment[i]; i--) {
        if (i == 0 || *first == 0)
            return i == 0;
        *first = nodes[*first].parent;
    }
    return false;
}

static void start_occurrence(Walk *walk, Visit *visit, uint32_t first)
{
    const RkPathNode *nodes = walk->tree->nodes;
    uint32_t function = nodes[visit->node].function, start = nodes[visit->node].start;
    visit->innermost = &walk->innermost[MIN(function, walk->tree->function_count)];
    visit->outer = *visit->innermost;
    *visit->innermost = walk->visits->len;

    visit->credits[CALLER].row =
        first ? row_of(walk, function, RK_ROLE_CALLER, nodes[nodes[first].parent].function) : NONE;
    visit->credits[WHOLE].row = row_of(walk, function, RK_ROLE_WHOLE, function);
    visit->credits[BELOW].row = row_of(walk, function, RK_ROLE_SELF, function);
    for (size_t i = 0; i < CREDITS; i++) {
        if (visit->outer != NONE)
            settle(walk, &visit_at(walk, visit->outer)->credits[i], start);
        visit->credits[i].since = start;
        add_exclusive(walk, &visit->credits[i], visit->node);
    }
}

static void enter(Walk *walk, uint32_t node)
{
    const RkPathNode *nodes = walk->tree->nodes;
    size_t depth = walk->visits->len;
    Visit visit = {.node = node}, *caller = depth > 0 ? visit_at(walk, depth - 1) : NULL;
    if (caller && caller->innermost) {
        settle(walk, &caller->credits[BELOW], nodes[node].start);
        caller->credits[BELOW].row = row_of(walk, nodes[caller->node].function, RK_ROLE_CALLEE, nodes[node].function);
    }
    uint32_t first;
    if (is_occurrence(walk, node, &first))
        start_occurrence(walk, &visit, first);
    if (caller && caller->innermost && caller->innermost != visit.innermost)
        add_exclusive(walk, &caller->credits[BELOW], node);
    g_array_append_val(walk->visits, visit);
}

static void leave(Walk *walk)
{
    Visit *visit = visit_at(walk, walk->visits->len - 1);
    uint32_t end = rk_path_tree_end(walk->tree, visit->node);
    for (size_t i = 0; visit->innermost && i < CREDITS; i++) {
        settle(walk, &visit->credits[i], end);
        if (visit->outer != NONE)
            visit_at(walk, visit->outer)->credits[i].since = end;
    }
    if (visit->innermost)
        *visit->innermost = visit->outer;
    g_array_set_size(walk->visits, walk->visits->len - 1);
}

// Whether the chain of functions, innermost first, has an occurrence at `at`. `*caller` is then its caller's place.
static bool occurs_in_chain(const RkPanels *panels, const uint32_t *chain, size_t length, size_t at, size_t *caller)
{
    *caller = at + MAX(panels->fragment_length, 1);
    if (panels->fragment_length == 0)
        return !panels->chosen || panels->chosen[chain[at]];
    for (size_t i = 0; i < panels->fragment_length; i++)
        if (at + i >= length || chain[at + i] != panels->fragment[panels->fragment_length - 1 - i])
            return false;
    return true;
}

static void credit_position(Walk *walk, uint32_t row, uint32_t position)
{
    settle(walk, &(Credit){row, position}, position + 1);
}

// The functions past a traced call's caller are on no path, since the packet is that caller's own. Their panels get it
// here, unless they have it already from another of their frames.
static void credit_callees(Walk *walk, uint32_t stack, GArray *functions)
{
    const RkCallTree *calls = walk->tree->calls;
    size_t callees = 0, count, caller;
    g_array_set_size(functions, 0);
    for (uint32_t part = stack; part; part = calls->stacks[part].parent) {
        const uint32_t *rows = rk_call_tree_rows_with_callees(calls, part, &count);
        callees += calls->is_callee[part] ? count : 0;
        while (count-- > 0)
            g_array_append_val(functions, rows[count]);
    }
    g_array_append_vals(functions, &(uint32_t){RK_ROOT_FUNCTION}, 1);
    const uint32_t *chain = (uint32_t *)functions->data, position = walk->tree->position[stack];
    for (size_t at = 0; at < callees; at++) {
        size_t other = at + 1;
        while (other < functions->len && chain[other] != chain[at])
            other++;
        if (other < functions->len || !occurs_in_chain(&walk->panels, chain, functions->len, at, &caller))
            continue;
        if (caller < functions->len)
            credit_position(walk, row_of(walk, chain[at], RK_ROLE_CALLER, chain[caller]), position);
        credit_position(walk, row_of(walk, chain[at], RK_ROLE_WHOLE, chain[at]), position);
        row_of(walk, chain[at], RK_ROLE_SELF, chain[at]);
        if (at > 0)
            credit_position(walk, row_of(walk, chain[at], RK_ROLE_CALLEE, chain[at - 1]), position);
    }
}

static void add_panel_rows(Walk walk, const bool *seen)
{
    g_autoptr(GArray) visits = walk.visits = g_array_new(FALSE, FALSE, sizeof(Visit));
    g_autoptr(RkKeySet) numbers = walk.numbers = rk_key_set_new(2);
    g_autofree uint32_t *innermost = walk.innermost = g_new(uint32_t, walk.tree->function_count + 1);
    for (size_t i = 0; i <= walk.tree->function_count; i++)
        innermost[i] = NONE;

    // A fragment that is on no stack still has its panel.
    uint32_t always =
        walk.panels.fragment_length ? walk.panels.fragment[walk.panels.fragment_length - 1] : RK_ROOT_FUNCTION;
    row_of(&walk, always, RK_ROLE_WHOLE, always);
    row_of(&walk, always, RK_ROLE_SELF, always);
    for (uint32_t node = 0; node < walk.tree->node_count; node++) {
        while (node > 0 && visit_at(&walk, visits->len - 1)->node != walk.tree->nodes[node].parent)
            leave(&walk);
        enter(&walk, node);
    }
    while (visits->len > 0)
        leave(&walk);
    const RkCallTree *calls = walk.tree->calls;
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t stack = 1; calls->is_callee && stack < calls->stack_count; stack++)
        if (seen[stack] && calls->shown[stack] != stack)
            credit_callees(&walk, stack, functions);
    walk.sets->row_count = rk_key_set_count(numbers);
}

RkValues *rk_query_panels(const RkMetrics *metrics, const RkQuery *query, RkPanels panels, GArray *rows, GError **error)
{
    g_autoptr(RkScanResult) scanned = rk_scan_result_by_stack(metrics, query, error);
    if (!scanned)
        return NULL;
    g_autoptr(RkPathTree) tree = rk_path_tree_new(scanned);
    g_autoptr(RkRowSets) sets = rk_row_sets_new(tree->position);
    add_panel_rows((Walk){tree, panels, rk_scan_result_mixes_flavors(scanned), .rows = rows, .sets = sets},
                   scanned->seen);

    g_autofree uint32_t *functions = g_new0(uint32_t, rows->len);
    for (size_t i = 0; i < rows->len; i++)
        functions[i] = g_array_index(rows, RkPanelRow, i).function;
    sets->functions = functions;
    sets->is_inclusive_only = true;
    return rk_values_new(scanned, sets, query->metrics, query->metric_count);
}
