// Follows which locks each thread holds, and builds the graph of their order.
#include "base/idioms.h"
#include "collect/tracers/sync/lock_graph.h"

enum { MAX_HELD = 32, MAX_WAYS = 64, RETIRED_BEFORE_SEARCH = 4096 };

typedef struct {
    RkOrderLock *lock;
    RkSyncObject object;
    uint32_t stack;
    uint32_t depth; // of recursion
} Hold;

struct RkLockOrder {
    RkCycleLog *log;
    const RkTracedProcess *process;
    GHashTable *locks;      // all of them, owned
    GHashTable *by_address; // those that still exist
    GPtrArray *retired;     // destroyed, but perhaps on a cycle
    GHashTable *holds;      // a GArray of Hold for each thread, oldest first
    GHashTable *repeats;
    uint64_t last_serial;
    size_t edges;
};

static void free_edge(void *data)
{
    RkOrderEdge *edge = data;
    for (RkOrderWay *way = edge->ways, *next; way; way = next) {
        next = way->next;
        g_free(way);
    }
    g_free(edge);
}

static void free_lock(void *data)
{
    RkOrderLock *lock = data;
    g_clear_pointer(&lock->after, g_hash_table_unref);
    g_clear_pointer(&lock->before, g_hash_table_unref);
    g_free(lock);
}

RkLockOrder *rk_lock_order_new(RkCycleLog *log, const RkTracedProcess *process)
{
    return RK_NEW((RkLockOrder){.log = log,
                                .process = process,
                                .locks = g_hash_table_new_full(NULL, NULL, free_lock, NULL),
                                .by_address = g_hash_table_new(NULL, NULL),
                                .retired = g_ptr_array_new(),
                                .holds = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                                .repeats = g_hash_table_new(NULL, NULL)});
}

void rk_lock_order_finish(RkLockOrder *order)
{
    rk_find_potential_deadlocks(order->log, order->process, order->locks, order->repeats);
    g_hash_table_unref(order->locks);
    g_hash_table_unref(order->by_address);
    g_ptr_array_unref(order->retired);
    g_hash_table_unref(order->holds);
    g_hash_table_unref(order->repeats);
    g_free(order);
}

static RkOrderLock *find_lock(const RkLockOrder *order, uint64_t address)
{
    return g_hash_table_lookup(order->by_address, GSIZE_TO_POINTER(address));
}

static GArray *holds_of(RkLockOrder *order, uint32_t thread)
{
    GArray *holds = g_hash_table_lookup(order->holds, GUINT_TO_POINTER(thread));
    if (!holds)
        g_hash_table_insert(order->holds, GUINT_TO_POINTER(thread), holds = g_array_new(FALSE, FALSE, sizeof(Hold)));
    return holds;
}

static Hold *find_hold(GArray *holds, const RkOrderLock *lock)
{
    for (size_t i = lock && lock->holds ? holds->len : 0; i-- > 0;)
        if (g_array_index(holds, Hold, i).lock == lock)
            return &g_array_index(holds, Hold, i);
    return NULL;
}

static void drop_hold(GArray *holds, RkOrderLock *lock)
{
    const Hold *hold = find_hold(holds, lock);
    if (!hold)
        return;
    g_array_remove_index(holds, hold - (Hold *)holds->data);
    lock->holds--;
    lock->owner = 0;
}

static bool has_any(GHashTable *table)
{
    return table && g_hash_table_size(table) > 0;
}

static void remove_lock(RkLockOrder *order, RkOrderLock *lock)
{
    g_autoptr(GList) after = lock->after ? g_hash_table_get_keys(lock->after) : NULL;
    g_autoptr(GList) before = lock->before ? g_hash_table_get_keys(lock->before) : NULL;
    for (const GList *link = after; link; link = link->next, order->edges--)
        g_hash_table_remove(((RkOrderLock *)link->data)->before, lock);
    for (const GList *link = before; link; link = link->next, order->edges--)
        g_hash_table_remove(((RkOrderLock *)link->data)->after, lock);
    g_hash_table_remove(order->locks, lock);
}

static void drop_all_holds(RkLockOrder *order, RkOrderLock *lock)
{
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, order->holds);
    for (void *holds; lock->holds && g_hash_table_iter_next(&threads, NULL, &holds);)
        drop_hold(holds, lock);
}

void rk_lock_order_destroy_lock(RkLockOrder *order, uint64_t address)
{
    RkOrderLock *lock = find_lock(order, address);
    if (!lock)
        return;
    g_hash_table_remove(order->by_address, GSIZE_TO_POINTER(address));
    drop_all_holds(order, lock);
    if (has_any(lock->before) && has_any(lock->after))
        g_ptr_array_add(order->retired, lock);
    else
        remove_lock(order, lock);

    // A search takes as long as the graph is large, so a larger graph waits for more.
    if (order->retired->len < RETIRED_BEFORE_SEARCH + (order->edges + g_hash_table_size(order->locks)) / 64)
        return;
    rk_find_potential_deadlocks(order->log, order->process, order->locks, order->repeats);
    for (size_t i = 0; i < order->retired->len; i++)
        remove_lock(order, order->retired->pdata[i]);
    g_ptr_array_set_size(order->retired, 0);
}

static RkOrderEdge *find_edge(RkLockOrder *order, RkOrderLock *from, RkOrderLock *to)
{
    if (!from->after)
        from->after = g_hash_table_new_full(NULL, NULL, NULL, free_edge);
    RkOrderEdge *edge = g_hash_table_lookup(from->after, to);
    if (edge)
        return edge;
    edge = RK_NEW((RkOrderEdge){.to = to});
    g_hash_table_insert(from->after, to, edge);
    if (!to->before)
        to->before = g_hash_table_new(NULL, NULL);
    g_hash_table_add(to->before, from);
    order->edges++;
    return edge;
}

static bool has_gates(const RkOrderWay *way, const RkGate *gates, size_t count)
{
    for (size_t i = 0; way->gate_count == count && i < count; i++)
        if (way->gates[i].serial != gates[i].serial || way->gates[i].is_shared != gates[i].is_shared)
            return false;
    return way->gate_count == count;
}

static void add_way(RkOrderEdge *edge, const RkCycleStep *step, const RkGate *gates, size_t gate_count)
{
    RkOrderWay **end = &edge->ways;
    size_t count = 0;
    for (; *end; end = &(*end)->next, count++) {
        RkOrderWay *way = *end;
        if (way->step.stack != step->stack || way->step.held.type != step->held.type ||
            way->step.wanted.type != step->wanted.type || !has_gates(way, gates, gate_count))
            continue;
        if (step->thread != way->step.thread && step->thread != way->other_thread) {
            way->has_more_threads = way->other_thread != 0;
            way->other_thread = way->other_thread ?: step->thread;
        }
        return;
    }
    if (count >= MAX_WAYS) {
        edge->lacks_ways = true;
        return;
    }
    *end = g_malloc(sizeof **end + gate_count * sizeof *gates);
    **end = (RkOrderWay){.step = *step, .gate_count = gate_count};
    memcpy((*end)->gates, gates, gate_count * sizeof *gates);
}

static void add_edges(RkLockOrder *order, const GArray *holds, RkOrderLock *to, RkCycleStep step)
{
    if (holds->len > MAX_HELD) {
        rk_mark_partial(order->log->context, order->process, RK_TRACE_DEADLOCK,
                        "a thread held more than 32 locks at once, and the order of its further locks was not checked");
        return;
    }
    RkGate gates[MAX_HELD];
    for (size_t i = 0; i < holds->len; i++) {
        const Hold *hold = &g_array_index(holds, Hold, i);
        gates[i] = (RkGate){hold->lock->serial, hold->object.type == RK_SYNC_READ_LOCK};
    }
    RK_EACH (const Hold, hold, holds) {
        step.held = hold->object;
        step.held_stack = hold->stack;
        add_way(find_edge(order, hold->lock, to), &step, gates, holds->len);
    }
}

void rk_lock_order_acquire(RkLockOrder *order, const RkSyncObject *object, uint32_t thread, uint32_t stack,
                           unsigned flags, int64_t time)
{
    if (flags & RK_SYNC_NEW_LOCK)
        rk_lock_order_destroy_lock(order, object->address);
    RkOrderLock *lock = find_lock(order, object->address);
    if (!lock) {
        order->last_serial++;
        lock = RK_NEW((RkOrderLock){.serial = order->last_serial});
        g_hash_table_add(order->locks, lock);
        g_hash_table_insert(order->by_address, GSIZE_TO_POINTER(object->address), lock);
    }
    GArray *holds = holds_of(order, thread);
    Hold *again = find_hold(holds, lock);
    if (again) {
        again->depth++;
        return;
    }
    if (lock->owner) // it has died
        drop_hold(holds_of(order, lock->owner), lock);
    if (!(flags & (RK_SYNC_GIVES_UP | RK_SYNC_PAUSED)))
        add_edges(order, holds, lock, (RkCycleStep){.wanted = *object, .stack = stack, .thread = thread, .time = time});
    g_array_append_vals(holds, &(Hold){lock, *object, stack, 1}, 1);
    lock->holds++;
    lock->owner = object->type == RK_SYNC_READ_LOCK ? 0 : thread;
}

void rk_lock_order_release(RkLockOrder *order, uint64_t address, uint32_t thread, unsigned flags)
{
    RkOrderLock *lock = find_lock(order, address);
    if (!lock)
        return;
    GArray *holds = holds_of(order, (flags & RK_SYNC_FOR_ANYONE) && lock->owner ? lock->owner : thread);
    Hold *hold = find_hold(holds, lock);
    if (hold && --hold->depth == 0)
        drop_hold(holds, lock);
}

bool rk_lock_order_blocks(RkLockOrder *order, uint32_t thread, const RkSyncObject *wanted, RkCycleStep *step)
{
    const Hold *hold = find_hold(holds_of(order, thread), find_lock(order, wanted->address));
    if (!hold || (hold->object.type == RK_SYNC_READ_LOCK && wanted->type == RK_SYNC_READ_LOCK))
        return false;
    step->held = hold->object;
    step->held_stack = hold->stack;
    return true;
}

bool rk_lock_order_is_being_read(const RkLockOrder *order, uint64_t address)
{
    const RkOrderLock *lock = find_lock(order, address);
    return lock && lock->holds > 0 && !lock->owner;
}

void rk_lock_order_note_reported(RkLockOrder *order, const RkCycleStep *step)
{
    RkOrderLock *from = find_lock(order, step->held.address), *to = find_lock(order, step->wanted.address);
    const RkOrderEdge *edge = from && from->after ? g_hash_table_lookup(from->after, to) : NULL;
    for (RkOrderWay *way = edge ? edge->ways : NULL; way; way = way->next)
        way->is_reported = true;
}
