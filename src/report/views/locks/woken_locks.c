#include "report/views/locks/woken_locks.h"

#include "experiment/dataset/dataset_builder.h"
#include "metrics/query/packet_walk.h"
#include "metrics/stacks/keys.h"
#include "report/views/locks/lock_names.h"

enum { LENGTH, STACK, TYPE, OBJECT, WAKER, WAKER_STACK, THREAD, PROPERTIES };

// The waits of one thread at one stack, for one object, that one thread ended from one stack.
typedef struct {
    const RkThread *waiter, *waker; // the second may be NULL
    uint32_t stack, waker_stack;
    uint64_t object;
    int64_t type;
    double time, count, longest; // the rest tells the group
} Group;

typedef struct {
    const RkDataset *dataset;
    GHashTable *groups;
} Search;

static unsigned hash_group(const void *key)
{
    const Group *group = key;
    return ((g_direct_hash(group->waiter) * 31 + g_direct_hash(group->waker)) * 31 + group->stack) * 31 +
           group->waker_stack * 7 + (unsigned)group->object;
}

static int is_same_group(const void *a, const void *b)
{
    return memcmp(a, b, offsetof(Group, time)) == 0;
}

static bool add_waits(const RkKeptPackets *packets, void *data, G_GNUC_UNUSED GError **error)
{
    const Search *search = data;
    const GArray *threads =
        g_array_index(rk_dataset_spans(search->dataset, RK_PACKET_WAKEUP), RkChunkSpan, packets->chunk)
            .recording->threads;
    for (size_t i = 0; i < packets->row_count; i++) {
        double time = (double)rk_kept_value(packets, LENGTH, i, 0) / 1e9;
        uint64_t waker = rk_kept_value(packets, WAKER, i, -1);
        if (time <= 0)
            continue;
        Group key = {&g_array_index(threads, RkThread, rk_kept_value(packets, THREAD, i, 0)),
                     waker < threads->len ? &g_array_index(threads, RkThread, waker) : NULL,
                     rk_kept_value(packets, STACK, i, 0),
                     rk_kept_value(packets, WAKER_STACK, i, 0),
                     rk_kept_value(packets, OBJECT, i, 0),
                     .type = rk_kept_value(packets, TYPE, i, 0)};
        Group *group = g_hash_table_lookup(search->groups, &key);
        if (!group)
            g_hash_table_add(search->groups, group = g_memdup2(&key, sizeof key));
        group->time += time;
        group->count++;
        group->longest = MAX(group->longest, time);
    }
    return true;
}

// What the waits at one stack have in common.
typedef struct {
    double woken, by_peers, by_other_processes; // seconds
} Site;

// A wait is for a lock if those who end it are peers: threads that at other times wait at the same stack themselves.
// A producer never waits where its consumer does.
static Site *judge_sites(const RkCatalog *catalog, const GList *groups)
{
    Site *sites = g_new0(Site, RK_COUNT_OF(rk_catalog_stacks, catalog));
    g_autoptr(RkKeySet) waiters = rk_key_set_new(2);
    for (const GList *link = groups; link; link = link->next) {
        const Group *group = link->data;
        rk_key_set_add(waiters, (int64_t[]){group->stack, (intptr_t)group->waiter});
    }
    for (const GList *link = groups; link; link = link->next) {
        const Group *group = link->data;
        if (!group->waker)
            continue;
        sites[group->stack].woken += group->time;
        if (rk_key_set_find(waiters, (int64_t[]){group->stack, (intptr_t)group->waker}))
            sites[group->stack].by_peers += group->time;
        if (group->waker->values[RK_SOURCE_PID] != group->waiter->values[RK_SOURCE_PID])
            sites[group->stack].by_other_processes += group->time;
    }
    return sites;
}

enum { NO_LOCK = INT32_MAX };

static int64_t lock_type(RkWakeType type, bool is_among_peers)
{
    switch (type) {
    case RK_WAKE_MUTEX:
        return RK_LOCK_MUTEX;
    case RK_WAKE_RWLOCK:
        return RK_LOCK_READ;
    case RK_WAKE_CONDITION:
        return RK_LOCK_CONDITION;
    case RK_WAKE_BARRIER:
        return RK_LOCK_BARRIER;
    case RK_WAKE_JOIN:
        return RK_LOCK_JOIN;
    case RK_WAKE_SEMAPHORE:
        return is_among_peers ? RK_LOCK_OF_SEMAPHORE : RK_LOCK_SEMAPHORE;
    case RK_WAKE_FUTEX:
        return is_among_peers ? RK_LOCK_OF_FUTEX : RK_LOCK_CONDITION;
    case RK_WAKE_SIGNAL:
        return is_among_peers ? RK_LOCK_OF_SIGNAL : NO_LOCK;
    default:
        return NO_LOCK;
    }
}

static void add_lock(GArray *locks, const Group *group, const Site *site, bool has_sync)
{
    int64_t type = lock_type(group->type, site->by_peers > site->woken / 2);
    if (type == NO_LOCK || (has_sync && type >= RK_LOCK_MUTEX))
        return;
    RkWokenLock lock = {type,        .waiter = group->stack, group->waker_stack, group->waker && type <= RK_LOCK_WRITE,
                        group->time, group->count,           group->longest};
    if (type != RK_LOCK_OF_SIGNAL && (type >= RK_LOCK_MUTEX || site->by_other_processes == 0)) {
        lock.process = group->waiter->values[RK_SOURCE_PROCESS_NUMBER];
        lock.pid = group->waiter->values[RK_SOURCE_PID];
        lock.program = group->waiter->values[RK_SOURCE_PROCESS_NAME];
        lock.address = type == RK_LOCK_JOIN ? 0 : group->object;
    }
    g_array_append_val(locks, lock);
}

GArray *rk_woken_locks(const RkSlice *slice, GError **error)
{
    static const char *const names[THREAD] = {"EVT_TIME", "STACKID", "WAKETYPE", "WAKEOBJ", "WAKER", "WAKERSTACK"};
    const RkProperty *properties[] = {[THREAD] = &rk_thread_index};
    for (size_t i = 0; i < THREAD; i++)
        properties[i] = rk_dataset_find_property(slice->dataset, names[i]);
    g_autoptr(GHashTable) groups = g_hash_table_new_full(hash_group, is_same_group, g_free, NULL);
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    RkQuery query = rk_slice_new_query(slice, none);
    RkPacketWalk walk = {RK_PACKET_WAKEUP, properties, PROPERTIES, add_waits, &(Search){slice->dataset, groups}};
    if (!rk_query_packets(slice->metrics, &query, &walk, error))
        return NULL;
    g_autoptr(GList) list = g_hash_table_get_keys(groups);
    g_autofree Site *sites = judge_sites(rk_dataset_catalog(slice->dataset), list);
    GArray *locks = g_array_new(false, false, sizeof(RkWokenLock));
    bool has_sync = rk_dataset_has_feature(slice->dataset, rk_schema_packet(RK_PACKET_SYNC)->name);
    for (const GList *link = list; link; link = link->next)
        add_lock(locks, link->data, &sites[((const Group *)link->data)->stack], has_sync);
    return locks;
}
