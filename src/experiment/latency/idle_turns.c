#include "experiment/latency/idle_turns.h"

enum {
    FEWEST_TICKS = 3,
    LONGEST_TURN = 4, // in wakes, such as a `poll` and the `read` after it
    IDLE_RATIO = 10,  // an idle loop waits so many times as long as it works
};

// Turns that begin with the same wait. The last is the one after which the thread went on.
typedef struct {
    const RkWakeup *wakes;
    const RkWakeupStacks *stacks;
    size_t first, last;
    int64_t waited; // after the first turn began
    bool has_many_wakers;
} Loop;

// The others take a lock or room, or wait for one thing in particular.
static bool may_be_for_news(const RkWakeup *wake)
{
    return wake->cause == RK_CAUSE_THREAD && !rk_wake_is_birth(wake) && wake->type != RK_WAKE_MUTEX &&
           wake->type != RK_WAKE_RWLOCK && wake->type != RK_WAKE_BARRIER && wake->type != RK_WAKE_ROOM &&
           wake->type != RK_WAKE_JOIN && wake->type != RK_WAKE_CHILD && wake->type != RK_WAKE_MESSAGE;
}

static bool begins_turn(const Loop *loop, size_t wake)
{
    return loop->stacks[wake].waiter == loop->stacks[loop->first].waiter && may_be_for_news(&loop->wakes[wake]);
}

static Loop find_loop(const RkGraphThread *thread, size_t first)
{
    Loop loop = {(const RkWakeup *)thread->wakes->data, (const RkWakeupStacks *)thread->stacks->data, first,
                 .last = first};
    int64_t waited = 0;
    for (size_t i = first + 1, others = 0; i < thread->wakes->len && others < LONGEST_TURN; i++) {
        waited += loop.wakes[i].length;
        if (begins_turn(&loop, i)) {
            loop.has_many_wakers |= loop.wakes[i].waker != loop.wakes[first].waker;
            loop.last = i;
            loop.waited = waited;
            others = 0;
        } else {
            others += loop.stacks[i].waiter != loop.stacks[first].waiter;
        }
    }
    return loop;
}

// By waker: 1 + the index of its last tick. A tick comes again and again from one call, and neither that call nor its
// thread ends the loop: peers that each report a result are all needed.
static GHashTable *find_last_ticks(const Loop *loop)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    GHashTable *last_ticks = g_hash_table_new(NULL, NULL);
    for (size_t i = loop->first; i < loop->last; i++) {
        size_t waker = loop->wakes[i].waker, call = loop->stacks[i].waker;
        if (!begins_turn(loop, i) || waker == loop->wakes[loop->last].waker || call == loop->stacks[loop->last].waker)
            continue;
        void *source = GSIZE_TO_POINTER(waker << 32 | call);
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, source)) + 1;
        g_hash_table_insert(counts, source, GSIZE_TO_POINTER(count));
        if (count >= FEWEST_TICKS)
            g_hash_table_insert(last_ticks, GSIZE_TO_POINTER(waker), GSIZE_TO_POINTER(i + 1));
    }
    return last_ticks;
}

// Each post of a semaphore is taken to be needed, and so is each item that a loop works on.
static bool may_have_ticks(const Loop *loop)
{
    const RkWakeup *last = &loop->wakes[loop->last];
    int64_t worked = last->time - loop->wakes[loop->first].time - loop->waited;
    return worked <= loop->waited / IDLE_RATIO && last->type != RK_WAKE_SEMAPHORE;
}

// Returns whether another thread ended a turn that is no tick.
static bool mark_ticks(const Loop *loop, bool *is_idle)
{
    const RkWakeup *wakes = loop->wakes, *last = &wakes[loop->last];
    g_autoptr(GHashTable) last_ticks = find_last_ticks(loop);
    bool has_doubts = false;
    uint32_t ticker = RK_NO_THREAD;
    for (size_t i = loop->first; i < loop->last; i++) {
        size_t waker = wakes[i].waker;
        if (begins_turn(loop, i))
            ticker =
                i < GPOINTER_TO_SIZE(g_hash_table_lookup(last_ticks, GSIZE_TO_POINTER(waker))) ? waker : RK_NO_THREAD;
        is_idle[i] = ticker != RK_NO_THREAD && wakes[i].waker == ticker;
        has_doubts |= !is_idle[i] && wakes[i].cause == RK_CAUSE_THREAD && wakes[i].waker != last->waker;
    }
    return has_doubts;
}

bool *rk_find_idle_turns(const RkGraphThread *thread, bool *has_doubts)
{
    bool *is_idle = NULL;
    for (size_t i = 0; i < thread->wakes->len; i++) {
        if (!may_be_for_news(&g_array_index(thread->wakes, RkWakeup, i)))
            continue;
        Loop loop = find_loop(thread, i);
        if (loop.has_many_wakers && may_have_ticks(&loop))
            *has_doubts |= mark_ticks(&loop, is_idle = is_idle ?: g_new0(bool, thread->wakes->len));
        else
            *has_doubts |= loop.has_many_wakers;
        i = loop.last;
    }
    return is_idle;
}
