// Finds cycles among threads that are blocked now.
#include "collect/tracers/sync/sync_tracer.h"

typedef enum { UNSEEN, ON_PATH, DONE } Visit;

typedef struct {
    RkWait *wait;
    Visit visit;
    size_t next;      // the next thread to ask whether it is in this one's way
    RkCycleStep step; // with what it holds of the thread before it on the path
} Blocked;

// A reader of a lock that only readers hold waits only if the lock prefers writers.
static bool is_preferred(const RkLockOrder *order, const RkWait *writer, const RkWait *reader)
{
    return reader->object.type == RK_SYNC_READ_LOCK && writer->object.type == RK_SYNC_WRITE_LOCK &&
           writer->object.address == reader->object.address && writer->start <= reader->start &&
           rk_lock_order_is_being_read(order, reader->object.address);
}

static bool is_in_the_way(RkLockOrder *order, const RkWait *holder, const RkWait *waiter, RkCycleStep *step)
{
    *step = (RkCycleStep){.held = waiter->object,
                          .wanted = holder->object,
                          .stack = holder->stack,
                          .thread = holder->thread,
                          .time = holder->start};
    if (waiter->object.type == RK_SYNC_JOIN)
        return holder != waiter && holder->self == waiter->object.address;
    return rk_lock_order_blocks(order, holder->thread, &waiter->object, step) || is_preferred(order, holder, waiter) ||
           (holder == waiter && (waiter->flags & RK_SYNC_ORPHANED));
}

// The cycle is the end of `path`, from `first` on.
static void write_cycle(RkCycleLog *log, RkLockOrder *order, GPtrArray *path, const Blocked *first)
{
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(RkCycleStep));
    unsigned start = 0;
    bool is_new = false;
    g_ptr_array_find(path, first, &start);
    for (size_t i = start; i < path->len; i++) {
        Blocked *blocked = path->pdata[i];
        is_new |= !blocked->wait->is_in_deadlock;
        blocked->wait->is_in_deadlock = true;
        g_array_append_val(steps, blocked->step);
        rk_lock_order_note_reported(order, &blocked->step);
    }
    if (is_new)
        rk_cycle_log_write(log, (const RkCycleStep *)steps->data, steps->len, true);
}

static void search_from(RkCycleLog *log, RkLockOrder *order, GArray *all, Blocked *root)
{
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    root->visit = ON_PATH;
    g_ptr_array_add(path, root);
    while (path->len > 0) {
        Blocked *waiter = path->pdata[path->len - 1];
        if (waiter->next == all->len) {
            waiter->visit = DONE;
            g_ptr_array_remove_index(path, path->len - 1);
            continue;
        }
        Blocked *holder = &g_array_index(all, Blocked, waiter->next++);
        RkCycleStep step;
        if (holder->visit == DONE || !is_in_the_way(order, holder->wait, waiter->wait, &step))
            continue;
        if (holder->visit == ON_PATH) {
            RkCycleStep on_path = holder->step;
            holder->step = step;
            write_cycle(log, order, path, holder);
            holder->step = on_path;
        } else {
            holder->step = step;
            holder->visit = ON_PATH;
            g_ptr_array_add(path, holder);
        }
    }
}

void rk_find_actual_deadlocks(RkCycleLog *log, RkLockOrder *order, GHashTable *waits, int64_t latest)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Blocked));
    g_autoptr(GList) list = g_hash_table_get_values(waits);
    for (const GList *link = list; link; link = link->next) {
        RkWait *wait = link->data;
        bool has_holder = rk_sync_is_lock(wait->object.type) || wait->object.type == RK_SYNC_JOIN;
        if (has_holder && !(wait->flags & RK_SYNC_GIVES_UP) && wait->start <= latest)
            g_array_append_vals(all, &(Blocked){.wait = wait}, 1);
    }
    for (size_t i = 0; i < all->len; i++)
        if (g_array_index(all, Blocked, i).visit == UNSEEN)
            search_from(log, order, all, &g_array_index(all, Blocked, i));
}
