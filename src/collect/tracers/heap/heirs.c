#include "collect/tracers/heap/heirs.h"

#include "collect/shared/heap_records.h"
#include "collect/shared/syscall.h"

// A parent that allocates later than this after the fork has gone on with its own life.
#define RIGHT_AFTER RK_SECOND

// The end of a process that says nothing is known only roughly, and may be noticed late.
#define END_ERROR (100 * RK_MILLISECOND)
#define NOTICE_DELAY RK_SECOND

// By then a fork whose child has not spoken has failed, or is not being recorded.
#define CHILD_PATIENCE (10 * RK_SECOND)

struct RkFork {
    uint64_t number;
    RkEstate *parent;
    RkEstate *child; // NULL before it speaks, and once its live heap is closed
    uint32_t thread;
    int64_t time;
    uint64_t rows;     // the child has the blocks that were allocated before this row
    int64_t child_end; // or that of its last heir; 0 until its live heap is closed
    bool is_handed_on;
    GHashTable *released; // until then, the sizes of the child's releases by their addresses
};

struct RkHeirs {
    RkTagger *tagger;
    RkHeapWriter *writer;
    RkShared *sampling;
    GHashTable *forks; // by number
};

RkHeirs *rk_heirs_new(RkTagger *tagger, RkHeapWriter *writer, RkShared *sampling)
{
    RkHeirs *heirs = g_new(RkHeirs, 1);
    *heirs = (RkHeirs){tagger, writer, sampling, g_hash_table_new(NULL, NULL)};
    return heirs;
}

RkEstate *rk_estate_new(RkHeirs *heirs)
{
    RkEstate *estate = g_new(RkEstate, 1);
    *estate = (RkEstate){.live = rk_heap_writer_begin_process(heirs->writer), .forks = g_ptr_array_new()};
    return estate;
}

void rk_estate_fork(RkHeirs *heirs, RkEstate *parent, uint64_t number, uint32_t thread, int64_t time)
{
    if (g_hash_table_contains(heirs->forks, GSIZE_TO_POINTER(number)))
        return;
    RkFork *fork = g_new(RkFork, 1);
    *fork = (RkFork){number,
                     parent,
                     .thread = thread,
                     .time = time,
                     .rows = rk_heap_writer_rows(heirs->writer),
                     .released = g_hash_table_new(NULL, NULL)};
    g_hash_table_insert(heirs->forks, GSIZE_TO_POINTER(number), fork);
    g_ptr_array_add(parent->forks, fork);
    parent->is_deserting = false;
}

void rk_estate_inherit(RkHeirs *heirs, RkEstate *child, uint64_t number)
{
    RkFork *fork = g_hash_table_lookup(heirs->forks, GSIZE_TO_POINTER(number));
    if (fork && !fork->child && !fork->child_end && !child->origin && child->forks->len == 0) {
        fork->child = child;
        child->origin = fork;
    }
}

static void forget_sampled(const RkHeirs *heirs, uint64_t address)
{
    if (heirs->sampling)
        rk_sampled_counter_add(rk_sampled_counter(heirs->sampling, address), -1);
}

// False if the parent has no such block.
static bool free_in_parent(RkHeirs *heirs, const RkFork *fork, uint64_t address, int64_t time)
{
    RkBlock *block = rk_blocks_find(&fork->parent->live->blocks, address);
    if (!block || block->row >= fork->rows)
        return false;
    forget_sampled(heirs, address);
    rk_tagger_add_heap(heirs->tagger, heirs->writer, fork->parent->live,
                       &(RkHeapPacket){RK_HTYPE_FREE, time, fork->thread, .address = address, .weight = block->weight,
                                       .released = block});
    return true;
}

static void unmap_in_parent(RkHeirs *heirs, const RkFork *fork, uint64_t address, uint64_t size, int64_t time)
{
    RkLiveHeap *live = fork->parent->live;
    RkMappedRange range;
    for (uint64_t from = address, end = address + size;
         from < end && rk_mappings_find(live->mappings, from, end - from, &range); from = range.end)
        if (range.row < fork->rows)
            rk_tagger_add_heap(heirs->tagger, heirs->writer, live,
                               &(RkHeapPacket){RK_HTYPE_MUNMAP, time, fork->thread, .address = range.start,
                                               .size = (int64_t)(range.end - range.start), .weight = 1});
}

static bool is_inherited(const RkFork *fork, uint64_t address, uint64_t size)
{
    for (; fork; fork = fork->parent->origin) {
        const RkLiveHeap *live = fork->parent->live;
        if (size ? rk_mappings_find(live->mappings, address, size, &(RkMappedRange){0})
                 : rk_blocks_find(&live->blocks, address) != NULL)
            return true;
    }
    return false;
}

static void release_through(RkHeirs *heirs, RkFork *fork, uint64_t address, uint64_t size, int64_t time)
{
    for (; fork && fork->is_handed_on; fork = fork->parent->origin) {
        time = MAX(time, fork->parent->end);
        if (size)
            unmap_in_parent(heirs, fork, address, size, time);
        else if (free_in_parent(heirs, fork, address, time))
            return;
    }
    if (is_inherited(fork, address, size))
        g_hash_table_insert(fork->released, GSIZE_TO_POINTER(address), GSIZE_TO_POINTER(size));
}

void rk_estate_release(RkHeirs *heirs, const RkEstate *estate, uint64_t address, uint64_t size, int64_t time)
{
    release_through(heirs, estate->origin, address, size, time);
}

static void hand_on(RkHeirs *heirs, RkFork *fork)
{
    fork->is_handed_on = true;
    GHashTableIter releases;
    g_hash_table_iter_init(&releases, fork->released);
    for (void *address, *size; g_hash_table_iter_next(&releases, &address, &size);)
        release_through(heirs, fork, GPOINTER_TO_SIZE(address), GPOINTER_TO_SIZE(size), fork->parent->end);
    g_hash_table_remove_all(fork->released);
}

// How long the fork's child, or any heir of that, is known to have lived.
static int64_t last_sign_of_life(const RkFork *fork, int64_t now)
{
    const RkEstate *child = fork->child;
    if (!child || !child->end)
        return child ? now - NOTICE_DELAY : fork->child_end;
    int64_t time = MAX(child->end, child->last_heir_end);
    for (size_t i = 0; i < child->forks->len; i++) {
        const RkFork *next = child->forks->pdata[i];
        int64_t later = next->is_handed_on ? last_sign_of_life(next, now) : 0;
        time = MAX(time, later);
    }
    return time;
}

// A daemon with little to do may be done before its parent has gone.
static bool is_heir(const RkFork *fork, int64_t now)
{
    const RkEstate *parent = fork->parent;
    int64_t lived_until = last_sign_of_life(fork, now);
    if (parent->is_deserting)
        return lived_until > parent->end || parent->end - fork->time <= RIGHT_AFTER;
    return lived_until > parent->end + END_ERROR;
}

// Returns whether the fork can still matter.
static bool review_fork(RkHeirs *heirs, RkFork *fork, int64_t now)
{
    const RkEstate *parent = fork->parent;
    if (parent->last_allocation - fork->time > RIGHT_AFTER)
        return false;
    if (parent->end && !fork->is_handed_on && is_heir(fork, now))
        hand_on(heirs, fork);
    if (!fork->child_end)
        return fork->child || now - fork->time < CHILD_PATIENCE;
    return !parent->end && now - fork->child_end < RIGHT_AFTER + NOTICE_DELAY;
}

static void drop_fork(RkHeirs *heirs, RkFork *fork)
{
    if (fork->child)
        fork->child->origin = NULL;
    if (fork->is_handed_on)
        fork->parent->last_heir_end = MAX(fork->parent->last_heir_end, fork->child_end);
    g_ptr_array_remove_fast(fork->parent->forks, fork);
    g_hash_table_remove(heirs->forks, GSIZE_TO_POINTER(fork->number));
    g_hash_table_unref(fork->released);
    g_free(fork);
}

// Closes the live heap if nobody can free its blocks any more, and then those that only waited for it.
static void close_if_settled(RkHeirs *heirs, RkEstate *estate, int64_t now)
{
    while (estate->end && estate->forks->len == 0) {
        for (const RkBlock *block = NULL; heirs->sampling && (block = rk_blocks_next(&estate->live->blocks, block));)
            forget_sampled(heirs, block->address);
        rk_heap_writer_end_process(heirs->writer, estate->live, estate->end);
        RkFork *origin = estate->origin;
        int64_t end = MAX(estate->end, estate->last_heir_end);
        g_ptr_array_unref(estate->forks);
        g_free(estate);
        if (!origin)
            return;
        origin->child = NULL;
        origin->child_end = end;
        estate = origin->parent;
        if (!review_fork(heirs, origin, now))
            drop_fork(heirs, origin);
    }
}

void rk_estate_end(RkHeirs *heirs, RkEstate *estate, int64_t time)
{
    estate->end = time;
    for (size_t i = estate->forks->len; i-- > 0;)
        if (!review_fork(heirs, estate->forks->pdata[i], time))
            drop_fork(heirs, estate->forks->pdata[i]);
    close_if_settled(heirs, estate, time);
}

void rk_heirs_review(RkHeirs *heirs, int64_t now)
{
    g_autoptr(GList) numbers = g_hash_table_get_keys(heirs->forks);
    for (const GList *number = numbers; number; number = number->next) {
        RkFork *fork = g_hash_table_lookup(heirs->forks, number->data);
        if (!fork || review_fork(heirs, fork, now))
            continue;
        RkEstate *parent = fork->parent;
        drop_fork(heirs, fork);
        close_if_settled(heirs, parent, now);
    }
}

void rk_heirs_finish(RkHeirs *heirs)
{
    rk_heirs_review(heirs, INT64_MAX);
    g_hash_table_unref(heirs->forks);
    g_free(heirs);
}
