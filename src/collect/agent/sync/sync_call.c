#include "collect/agent/sync/sync_call.h"

#include "collect/agent/stacks/own_stack.h"
#include "collect/agent/sync/holds.h"

#include <string.h>

enum { TABLE_BITS = 10 };

// glibc runs these handlers when a thread is cancelled, and also when longjmp leaves their frame. Unlike
// pthread_cleanup_push they need no unwinder's library.
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *), void *argument);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);

// By a hash of the address.
static _Atomic uint64_t announced_containers[1 << TABLE_BITS];

static size_t place_of(const void *address)
{
    return (uint64_t)address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TABLE_BITS);
}

static void forget_parent(bool is_forked)
{
    for (size_t i = 0; is_forked && rk_traces(RK_TRACE_LOCKING) && i < 1 << TABLE_BITS; i++)
        atomic_store_explicit(&announced_containers[i], 0, memory_order_relaxed);
}
RK_AT_START(forget_parent);

__attribute__((noinline)) static void announce_container(const struct dl_find_object *found)
{
    const struct link_map *map = found->dlfo_link_map;
    const char *path = *map->l_name ? map->l_name : rk_program_path;
    RkSyncContainerRecord record = {.sync = {.header.kind = RK_RECORD_SYNC,
                                             .action = RK_SYNC_CONTAINER,
                                             .container = (uint64_t)found->dlfo_map_start},
                                    .bias = map->l_addr};
    RkImage image;
    rk_describe_image(&image, found);
    for (; record.build_id_size < image.build_id_size && record.build_id_size < RK_BUILD_ID_MAX; record.build_id_size++)
        record.build_id[record.build_id_size] = image.build_id[record.build_id_size];
    rk_trace(&record.sync.header, offsetof(RkSyncContainerRecord, path), path, strnlen(path, RK_MAX_PATH),
             RK_WITHOUT_STACK);
}

static uint64_t find_container(void *object)
{
    struct dl_find_object found;
    if (_dl_find_object(object, &found) != 0)
        return 0;
    // Another file may be loaded where one has been unloaded.
    uint64_t identity =
        (uint64_t)found.dlfo_link_map * 31 + (uint64_t)found.dlfo_eh_frame * 7 + (uint64_t)found.dlfo_map_end;
    _Atomic uint64_t *announced = &announced_containers[place_of(found.dlfo_map_start)];
    if (*announced != identity) {
        announce_container(&found);
        *announced = identity;
    }
    return (uint64_t)found.dlfo_map_start;
}

static RkSyncRecord new_record(RkSyncAction action, const void *object, RkSyncType type, unsigned flags)
{
    return (RkSyncRecord){.header.kind = RK_RECORD_SYNC,
                          .action = action,
                          .type = type,
                          .flags = flags | (rk_is_paused() ? RK_SYNC_PAUSED : 0),
                          .object = (uint64_t)object};
}

static void send(RkSyncRecord *record, bool with_stack)
{
    rk_trace(&record->header, sizeof *record, NULL, 0, with_stack ? RK_WITH_STACK : RK_WITHOUT_STACK);
}

// C++ makes and ends its locks without any call. So a lock is marked, in a word that glibc leaves unused and that every
// way of initializing clears. A robust mutex has no such word, but needs pthread_mutex_init.
static bool mark_as_seen(void *lock, RkSyncType type)
{
    pthread_mutex_t *mutex = lock;
    if (type == RK_SYNC_MUTEX && (mutex->__data.__kind & RK_MUTEX_ROBUST))
        return false;
    unsigned long *mark = type == RK_SYNC_MUTEX ? (unsigned long *)&mutex->__data.__list.__prev
                                                : &((pthread_rwlock_t *)lock)->__data.__pad2;
    return !__atomic_load_n(mark, __ATOMIC_RELAXED) && !__atomic_exchange_n(mark, 1, __ATOMIC_RELAXED);
}

static unsigned outcome(void *object, RkSyncType type, int error)
{
    if (error != 0 && error != EOWNERDEAD)
        return error == ETIMEDOUT || error == EINTR ? 0 : RK_SYNC_NO_WAIT;
    if (!rk_sync_is_lock(type) || !rk_traces(RK_TRACE_DEADLOCK))
        return 0;
    return RK_SYNC_ACQUIRED | (mark_as_seen(object, type) ? RK_SYNC_NEW_LOCK : 0);
}

void rk_sync_pass(void *object, RkSyncType type, unsigned flags, int64_t start, int error)
{
    RkSyncRecord record = new_record(RK_SYNC_PASS, object, type, flags | outcome(object, type, error));
    record.container = find_container(object);
    record.start = start;
    send(&record, true);
}

static void send_handover(RkSyncRecord release, const RkHold *hold)
{
    RkSyncHandoverRecord record = {.sync = release};
    for (size_t i = 0; hold && i < RK_HOLD_CALLS && hold->returns[i]; i++) {
        record.calls[i].return_address = hold->returns[i];
        record.calls[i].container = find_container((void *)hold->returns[i]);
    }
    rk_trace(&record.sync.header, sizeof record, NULL, 0, RK_WITH_STACK);
}

void rk_sync_release(void *lock, RkSyncType type)
{
    const pthread_mutex_t *mutex = lock;
    unsigned flags = 0;
    if (rk_traces(RK_TRACE_SYNC) && (type == RK_SYNC_MUTEX ? rk_mutex_has_waiters(lock) : rk_rwlock_has_sleepers(lock)))
        flags |= RK_SYNC_HAS_WAITERS;
    if (type == RK_SYNC_MUTEX) {
        int kind = mutex->__data.__kind & (RK_MUTEX_TYPE | RK_MUTEX_ROBUST | RK_MUTEX_INHERITS);
        flags |= kind == PTHREAD_MUTEX_NORMAL || kind == PTHREAD_MUTEX_ADAPTIVE_NP ? RK_SYNC_FOR_ANYONE : 0;
        if ((kind & RK_MUTEX_TYPE) == PTHREAD_MUTEX_RECURSIVE && mutex->__data.__count > 1)
            flags &= ~RK_SYNC_HAS_WAITERS;
    }
    RkSyncRecord record = new_record(RK_SYNC_RELEASE, lock, type, flags);
    if (flags & RK_SYNC_HAS_WAITERS)
        send_handover(record, rk_find_hold(lock));
    else if (rk_traces(RK_TRACE_DEADLOCK))
        send(&record, false);
}

void rk_sync_wake(void *futex)
{
    RkSyncRecord record = new_record(RK_SYNC_RELEASE, futex, RK_SYNC_MUTEX, RK_SYNC_HAS_WAITERS | RK_SYNC_FUTEX);
    send(&record, true);
}

void rk_sync_destroy(void *lock)
{
    RkSyncRecord record = new_record(RK_SYNC_DESTROY, lock, RK_SYNC_MUTEX, 0);
    send(&record, false);
}

static void finish(RkSyncCall *call, int error)
{
    if (!rk_traces(RK_TRACE_LOCKING))
        return;
    RkSyncRecord record = new_record(RK_SYNC_END, call->object, call->type, outcome(call->object, call->type, error));
    record.start = call->start;
    send(&record, false);
    if (call->mutex && rk_traces(RK_TRACE_DEADLOCK) && error != EPERM && error != ENOTRECOVERABLE)
        rk_sync_pass(call->mutex, RK_SYNC_MUTEX, error == EINVAL ? RK_SYNC_GIVES_UP : 0, 0, 0);
}

static void abandon(void *call)
{
    finish(call, EINTR);
}

// However a condition's wait ends, it cannot return without its mutex. So the search for a hang gets a wait for that
// too, which ends with the condition's and, being marked as paused, is in no figure.
static void begin_retaking(const RkSyncCall *call)
{
    const pthread_mutex_t *mutex = call->mutex;
    if ((mutex->__data.__kind & RK_MUTEX_TYPE) == PTHREAD_MUTEX_RECURSIVE && mutex->__data.__count > 1)
        return; // it stays held
    RkSyncRecord record = new_record(RK_SYNC_BEGIN, mutex, RK_SYNC_MUTEX, RK_SYNC_PAUSED);
    record.container = find_container(call->mutex);
    record.self = (uint64_t)pthread_self();
    record.header.time = call->start;
    send(&record, true);
}

static bool is_orphaned(const pthread_mutex_t *mutex)
{
    int owner = __atomic_load_n(&mutex->__data.__owner, __ATOMIC_ACQUIRE);
    return owner > 0 && !(mutex->__data.__kind & (RK_MUTEX_ROBUST | RK_MUTEX_SHARED)) &&
           RK_SYSCALL(tgkill, rk_process->pid, owner, 0) == -ESRCH &&
           __atomic_load_n(&mutex->__data.__owner, __ATOMIC_ACQUIRE) == owner;
}

void rk_sync_begin(RkSyncCall *call)
{
    if (call->mutex)
        rk_sync_release(call->mutex, RK_SYNC_MUTEX);
    RkSyncRecord record = new_record(RK_SYNC_BEGIN, call->object, call->type, call->flags);
    if ((record.flags & RK_SYNC_PAUSED) && !rk_traces(RK_TRACE_DEADLOCK))
        return;
    if (call->type == RK_SYNC_MUTEX && rk_traces(RK_TRACE_DEADLOCK) && is_orphaned(call->object))
        record.flags |= RK_SYNC_ORPHANED;
    record.container = find_container(call->object);
    record.self = (uint64_t)pthread_self();
    record.header.time = call->start = rk_trace_now();
    rk_trace(&record.header, sizeof record, call->futex, call->futex ? sizeof *call->futex : 0, RK_WITH_STACK);
    if (call->mutex && rk_traces(RK_TRACE_DEADLOCK))
        begin_retaking(call);
    _pthread_cleanup_push(&call->cleanup, abandon, call);
}

void rk_sync_end(RkSyncCall *call, int error)
{
    if (!call->start)
        return;
    _pthread_cleanup_pop(&call->cleanup, false);
    finish(call, error);
}
