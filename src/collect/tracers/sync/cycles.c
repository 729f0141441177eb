// Searches the graph of lock order for cycles whose acquisitions could all be under way at once.
#include "collect/tracers/sync/lock_graph.h"

#include <xxhash.h>

// There can be exponentially many paths, so the search counts its steps.
enum { MAX_LENGTH = 1024, STEPS_FOR_A_WAY = 1 << 20, STEPS_IN_ALL = 1 << 26, MAX_REPEATS = 10 };

typedef struct {
    RkCycleLog *log;
    GHashTable *repeats;
    int64_t steps, last_step;
    bool is_incomplete;

    RkOrderLock *goal;
    bool could_go_further; // with a longer cycle allowed
    size_t length;
    RkOrderWay *ways[MAX_LENGTH];
    RkCycleStep cycle[MAX_LENGTH];
} Search;

static size_t size_of(GHashTable *table)
{
    return table ? g_hash_table_size(table) : 0;
}

static void exclude_if_loose(RkOrderLock *lock, GPtrArray *excluded)
{
    if (!lock->is_excluded && (lock->edges_in == 0 || lock->edges_out == 0)) {
        lock->is_excluded = true;
        g_ptr_array_add(excluded, lock);
    }
}

// A lock that nothing leads to, or that leads nowhere, is on no cycle. In most programs none is left.
static void exclude_loose_ends(const GList *locks)
{
    g_autoptr(GPtrArray) excluded = g_ptr_array_new();
    for (const GList *link = locks; link; link = link->next) {
        RkOrderLock *lock = link->data;
        lock->edges_in = size_of(lock->before);
        lock->edges_out = size_of(lock->after);
        lock->is_excluded = false;
        exclude_if_loose(lock, excluded);
    }
    for (size_t i = 0; i < excluded->len; i++) {
        const RkOrderLock *lock = excluded->pdata[i];
        g_autoptr(GList) after = lock->after ? g_hash_table_get_keys(lock->after) : NULL;
        g_autoptr(GList) before = lock->before ? g_hash_table_get_keys(lock->before) : NULL;
        for (const GList *link = after; link; link = link->next) {
            ((RkOrderLock *)link->data)->edges_in--;
            exclude_if_loose(link->data, excluded);
        }
        for (const GList *link = before; link; link = link->next) {
            ((RkOrderLock *)link->data)->edges_out--;
            exclude_if_loose(link->data, excluded);
        }
    }
}

static bool share_a_gate(const RkOrderWay *a, const RkOrderWay *b)
{
    for (const RkGate *one = a->gates; one < a->gates + a->gate_count; one++)
        for (const RkGate *other = b->gates; other < b->gates + b->gate_count; other++)
            if (one->serial == other->serial && !(one->is_shared && other->is_shared))
                return true;
    return false;
}

static bool waits_for(const RkOrderWay *waiter, const RkOrderWay *holder)
{
    return waiter->step.wanted.type != RK_SYNC_READ_LOCK || holder->step.held.type != RK_SYNC_READ_LOCK;
}

// Puts the way at the end of the path, as taken by its first or its second thread. False if it cannot overlap the rest.
static bool append(Search *search, RkOrderWay *way, bool by_other_thread)
{
    uint32_t thread = by_other_thread ? way->other_thread : way->step.thread;
    bool stands_for_many = by_other_thread && way->has_more_threads;
    if (!thread || (search->length > 0 && !waits_for(search->ways[search->length - 1], way)))
        return false;
    for (size_t i = 0; i < search->length; i++)
        if ((search->cycle[i].thread == thread && !stands_for_many) || share_a_gate(search->ways[i], way))
            return false;
    search->ways[search->length] = way;
    search->cycle[search->length] = way->step;
    search->cycle[search->length++].thread = thread;
    return true;
}

static bool extend(Search *search, RkOrderLock *from, size_t remaining);

// Follows the edge in one of its ways, or in `only` if that is given, and then `remaining` more edges to the goal.
static bool follow(Search *search, const RkOrderEdge *edge, const RkOrderWay *only, size_t remaining)
{
    search->is_incomplete |= edge->lacks_ways;
    for (RkOrderWay *way = edge->ways; way; way = way->next) {
        for (int other = 0; other < 2 && (!only || way == only) && ++search->steps < search->last_step; other++) {
            if (!append(search, way, other))
                continue;
            if (remaining ? extend(search, edge->to, remaining) : waits_for(way, search->ways[0]))
                return true;
            search->length--;
        }
    }
    return false;
}

static bool extend(Search *search, RkOrderLock *from, size_t remaining)
{
    if (remaining == 1) {
        const RkOrderEdge *edge = g_hash_table_lookup(from->after, search->goal);
        search->could_go_further = true;
        return edge && follow(search, edge, NULL, 0);
    }
    bool found = false;
    GHashTableIter edges;
    g_hash_table_iter_init(&edges, from->after);
    from->is_excluded = true;
    for (RkOrderEdge *edge;
         !found && ++search->steps < search->last_step && g_hash_table_iter_next(&edges, NULL, (void **)&edge);)
        found = !edge->to->is_excluded && edge->to != search->goal && follow(search, edge, NULL, remaining - 1);
    from->is_excluded = false;
    return found;
}

static void report(Search *search)
{
    uint64_t code = 0;
    for (size_t i = 0; i < search->length; i++) {
        search->ways[i]->is_reported = true;
        code += XXH3_64bits(&search->cycle[i].stack, sizeof search->cycle[i].stack);
    }
    size_t repeats = GPOINTER_TO_SIZE(g_hash_table_lookup(search->repeats, GSIZE_TO_POINTER(code)));
    g_hash_table_insert(search->repeats, GSIZE_TO_POINTER(code), GSIZE_TO_POINTER(repeats + 1));
    if (repeats < MAX_REPEATS)
        rk_cycle_log_write(search->log, search->cycle, search->length, false);
    else if (repeats == MAX_REPEATS)
        rk_writer_set_warning(search->log->context->writer, "lock_cycles_repeated",
                              "The same call stacks form cycles among many locks; only 10 of each kind were recorded");
}

static void find_shortest_cycle(Search *search, const RkOrderEdge *edge, const RkOrderWay *way)
{
    search->last_step = MIN(search->steps + STEPS_FOR_A_WAY, STEPS_IN_ALL);
    search->could_go_further = true;
    for (size_t remaining = 1; search->could_go_further && remaining < MAX_LENGTH; remaining++) {
        search->could_go_further = false;
        search->length = 0;
        if (follow(search, edge, way, remaining)) {
            report(search);
            return;
        }
    }
    search->is_incomplete |= search->could_go_further || search->steps >= search->last_step;
}

static int by_age(const void *a, const void *b)
{
    return ((const RkOrderLock *)a)->serial < ((const RkOrderLock *)b)->serial ? -1 : 1;
}

void rk_find_potential_deadlocks(RkCycleLog *log, const RkTracedProcess *process, GHashTable *locks,
                                 GHashTable *repeats)
{
    g_autoptr(GList) list = g_list_sort(g_hash_table_get_keys(locks), by_age);
    exclude_loose_ends(list);
    g_autofree Search *search = RK_NEW((Search){.log = log, .repeats = repeats});
    for (const GList *link = list; link; link = link->next) {
        search->goal = link->data;
        g_autoptr(GList) next =
            search->goal->is_excluded ? NULL : g_list_sort(g_hash_table_get_keys(search->goal->after), by_age);
        for (const GList *to = next; to; to = to->next) {
            const RkOrderEdge *edge = g_hash_table_lookup(search->goal->after, to->data);
            for (const RkOrderWay *way = edge->ways; way && !edge->to->is_excluded; way = way->next)
                if (!way->is_reported)
                    find_shortest_cycle(search, edge, way);
        }
    }
    if (search->is_incomplete)
        rk_mark_partial(log->context, process, RK_TRACE_DEADLOCK,
                        "its order of locks is too tangled to search in full");
}
