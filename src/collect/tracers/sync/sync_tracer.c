// Turns the records of waits into `sync` packets, and the releases that end them into `holder` packets.
#include "collect/tracers/sync/sync_tracer.h"

#include "collect/code/futexes.h"
#include "collect/shared/syscall.h"
#include "collect/watch/callees.h"
#include "collect/watch/watch.h"

// While a process runs, younger waits may only seem to form a cycle, because a record is still on its way.
#define AGE_OF_A_HANG RK_SECOND

enum { REMEMBERED_NAMES = 1 << 16 };

typedef struct {
    RkTracerContext context;
    bool records_waits;
    int64_t threshold;
    RkCycleLog cycles; // without a context, unless deadlocks are looked for
    GHashTable *processes;
    GHashTable *futex_hints; // an RkFutexHint for each stack
    RkCallees *callees;
} Tracer;

typedef struct {
    RkModule *module;
    uint64_t bias;
} Container;

typedef struct {
    GHashTable *waits;      // the innermost RkWait of each thread that has one
    GHashTable *waiters;    // a GQueue of RkWait for each lock that has any
    GHashTable *containers; // by start
    GHashTable *names;      // by address
    RkLockOrder *order;     // or NULL
    bool has_new_waits;     // that were too young at the last search for a deadlock
    int64_t last_begin;
    int64_t unblamed; // waiting for a virtual machine's own lock that timed out since its last release
} Process;

typedef struct {
    uint32_t thread;
    uint32_t stack;
    int64_t released;
    int64_t caused;
} Holder;

static void *create(const RkTracerContext *context)
{
    static const char *const of_waits[] = {"STACKID", "SOBJ",      "SNAME",       "STYPE", "EVT_TIME",
                                           "SRQST",   "CONTENDED", "SUNFINISHED", NULL};
    static const char *const of_holders[] = {"STACKID", "SOBJ", "SNAME", "STYPE", "SCAUSED", NULL};
    const RkTraceSettings *settings = &context->options->trace;
    Tracer *tracer = RK_NEW((Tracer){
        *context, settings->kinds & RK_TRACE_SYNC, settings->sync_threshold, .processes = g_hash_table_new(NULL, NULL),
        .futex_hints = g_hash_table_new(NULL, NULL), .callees = rk_callees_new(context->modules)});
    if (tracer->records_waits) {
        rk_declare_packets(context, RK_PACKET_SYNC, of_waits);
        rk_declare_packets(context, RK_PACKET_HOLDER, of_holders);
    }
    if (settings->kinds & RK_TRACE_DEADLOCK)
        rk_cycle_log_start(&tracer->cycles, context);
    return tracer;
}

static Process *new_process(Tracer *tracer, const RkTracedProcess *traced)
{
    Process *process =
        RK_NEW((Process){.waits = g_hash_table_new(NULL, NULL),
                         .waiters = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_queue_free),
                         .containers = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                         .names = g_hash_table_new(NULL, NULL),
                         .order = tracer->cycles.context ? rk_lock_order_new(&tracer->cycles, traced) : NULL});
    g_hash_table_add(tracer->processes, process);
    return process;
}

static void read_container(Tracer *tracer, Process *process, pid_t pid, const RkSyncContainerRecord *record)
{
    if (record->sync.header.size < offsetof(RkSyncContainerRecord, path) || record->build_id_size > RK_BUILD_ID_MAX)
        return;
    RkModuleQuery query = {pid,         record->path, record->sync.container, record->build_id, record->build_id_size,
                           .head = NULL};
    Container container = {rk_modules_find(tracer->context.modules, &query), record->bias};
    g_hash_table_replace(process->containers, GSIZE_TO_POINTER(record->sync.container),
                         g_memdup2(&container, sizeof container));
    g_hash_table_remove_all(process->names);
}

static RkSyncObject object_of(Tracer *tracer, Process *process, const RkSyncRecord *record)
{
    RkSyncObject object = {.address = record->object, .type = record->type};
    if (!record->container)
        return object;
    object.name = GPOINTER_TO_UINT(g_hash_table_lookup(process->names, GSIZE_TO_POINTER(object.address)));
    const Container *container =
        object.name ? NULL : g_hash_table_lookup(process->containers, GSIZE_TO_POINTER(record->container));
    if (container) {
        g_autofree char *name = rk_module_data_name(container->module, object.address - container->bias);
        object.name = rk_writer_text(tracer->context.writer, name);
        if (g_hash_table_size(process->names) >= REMEMBERED_NAMES)
            g_hash_table_remove_all(process->names);
        g_hash_table_insert(process->names, GSIZE_TO_POINTER(object.address), GUINT_TO_POINTER(object.name));
    }
    return object;
}

static void write_wait(Tracer *tracer, const RkWait *wait, int64_t end, bool is_unfinished)
{
    const RkSyncObject *object = &wait->object;
    int64_t length = MAX(end - wait->start, 0);
    bool has_blocked = !(wait->flags & RK_SYNC_NO_WAIT);
    if (!tracer->records_waits || wait->is_sleep || (wait->flags & RK_SYNC_PAUSED) || length <= tracer->threshold ||
        (!has_blocked && tracer->threshold >= 0))
        return;
    bool is_contended = has_blocked && rk_sync_is_lock(object->type);
    int64_t address = wait->is_by_proxy ? 0 : (int64_t)object->address;
    int64_t values[] = {wait->call_stack, address,     object->name, object->type,
                        length,           wait->start, is_contended, is_unfinished};
    rk_tagger_add_packet(tracer->context.tagger, RK_PACKET_SYNC, wait->start + length, wait->thread, values);

    for (size_t i = 0; is_contended && wait->holders && i < wait->holders->len; i++) {
        const Holder *holder = &g_array_index(wait->holders, Holder, i);
        // The time that the waiter takes to wake up goes to the holder that woke it.
        bool is_last = i + 1 == wait->holders->len && !is_unfinished;
        int64_t caused = holder->caused + (is_last ? end - wait->blamed_until : 0);
        int64_t blame[] = {holder->stack, address, object->name, object->type, caused};
        rk_tagger_add_packet(tracer->context.tagger, RK_PACKET_HOLDER, holder->released, holder->thread, blame);
    }
}

static const char *frame_symbol(void *data, size_t depth)
{
    const RkTraceEvent *event = data;
    size_t end = event->walk->depth;
    while (end > 0 && rk_is_agent_frame(event->walk, end - 1))
        end--;
    if (depth >= end)
        return NULL;
    RkWalkFrame frame = event->walk->frames[end - 1 - depth];
    RkModule *module = event->modules[rk_frame_object(frame)];
    return (module ? rk_module_symbol(module, rk_frame_address(frame)) : NULL) ?: "";
}

static bool waits_for_futex_lock(Tracer *tracer, const RkTraceEvent *event, const RkSyncRecord *record)
{
    if (!(record->flags & RK_SYNC_FUTEX) || record->header.size < sizeof(RkSyncFutexRecord))
        return false;
    void *stack = GUINT_TO_POINTER(event->stack), *hint;
    if (!g_hash_table_lookup_extended(tracer->futex_hints, stack, NULL, &hint))
        g_hash_table_insert(tracer->futex_hints, stack,
                            hint = GUINT_TO_POINTER(rk_futex_caller(frame_symbol, rk_unconst(event)).hint));
    return rk_futex_is_contended(&((const RkSyncFutexRecord *)record)->wait,
                                 (RkFutexCaller){GPOINTER_TO_UINT(hint), .is_by_number = true});
}

static RkVmLock vm_lock_at(const RkTraceEvent *event, uint64_t address)
{
    return rk_vms_own_lock_at(rk_remote_vms(event->process->watched->remote), address);
}

// A virtual machine builds its own lock and the program's on conditions and semaphores, and may sleep on one too.
static void find_vm_lock(const Tracer *tracer, const RkTraceEvent *event, RkWait *wait)
{
    RkSyncObject *object = &wait->object;
    if (object->type != RK_SYNC_CONDITION && object->type != RK_SYNC_SEMAPHORE)
        return;
    RkVmWait found = rk_modules_vm_wait(tracer->context.modules, event->stack);
    RkVmLock lock = object->type == RK_SYNC_CONDITION ? vm_lock_at(event, object->address) : (RkVmLock){0};
    if (lock.name)
        *object = (RkSyncObject){
            .address = lock.address, .name = rk_writer_text(tracer->context.writer, lock.name), .type = RK_SYNC_MUTEX};
    else if (found.kind == RK_VM_WAITS_FOR_LOCK)
        object->type = RK_SYNC_MUTEX;
    wait->is_sleep = found.kind == RK_VM_SLEEPS;
    wait->is_by_proxy = found.lock;
    if (found.lock) {
        g_autofree char *name = g_strdup_printf("%s in %s", found.lock, found.taker);
        object->name = rk_writer_text(tracer->context.writer, name);
    }
}

static void begin_wait(Tracer *tracer, Process *process, const RkTraceEvent *event, const RkSyncRecord *record)
{
    RkWait *wait = g_new(RkWait, 1);
    *wait = (RkWait){.object = object_of(tracer, process, record),
                     .thread = event->thread,
                     .stack = event->stack,
                     .call_stack = rk_callees_extend(tracer->callees, event, event->stack, NULL),
                     .self = record->self,
                     .flags = record->flags,
                     .start = record->header.time,
                     .interrupted = g_hash_table_lookup(process->waits, GUINT_TO_POINTER(event->thread)),
                     .link.data = wait,
                     .blamed_until = record->header.time};
    g_hash_table_insert(process->waits, GUINT_TO_POINTER(event->thread), wait);
    process->has_new_waits = true;
    process->last_begin = wait->start;
    if (waits_for_futex_lock(tracer, event, record)) {
        wait->object.type = RK_SYNC_MUTEX;
        rk_mark_partial(&tracer->context, event->process, RK_TRACE_DEADLOCK,
                        "it has locks that are built directly on futexes, whose order cannot be seen");
    }
    find_vm_lock(tracer, event, wait);
    wait->is_for_vm = wait->object.address != record->object;
    if (!rk_sync_is_lock(wait->object.type))
        return;
    GQueue *waiters = g_hash_table_lookup(process->waiters, GSIZE_TO_POINTER(wait->object.address));
    if (!waiters)
        g_hash_table_insert(process->waiters, GSIZE_TO_POINTER(wait->object.address), waiters = g_queue_new());
    g_queue_push_tail_link(waiters, &wait->link);
}

// Returns the wait that it had interrupted.
static RkWait *free_wait(Process *process, RkWait *wait)
{
    RkWait *interrupted = wait->interrupted;
    if (rk_sync_is_lock(wait->object.type)) {
        GQueue *waiters = g_hash_table_lookup(process->waiters, GSIZE_TO_POINTER(wait->object.address));
        g_queue_unlink(waiters, &wait->link);
        if (g_queue_is_empty(waiters))
            g_hash_table_remove(process->waiters, GSIZE_TO_POINTER(wait->object.address));
    }
    g_clear_pointer(&wait->holders, g_array_unref);
    g_free(wait);
    return interrupted;
}

static void end_wait(Tracer *tracer, Process *process, uint32_t thread, const RkSyncRecord *record)
{
    RkWait *wait = g_hash_table_lookup(process->waits, GUINT_TO_POINTER(thread));
    while (wait && wait->start >= record->start) {
        if (wait->start == record->start) {
            wait->flags |= record->flags & ~RK_SYNC_PAUSED;
            if (process->order && (wait->flags & RK_SYNC_ACQUIRED))
                rk_lock_order_acquire(process->order, &wait->object, thread, wait->stack, wait->flags, wait->start);
        }
        write_wait(tracer, wait, record->header.time, false);
        int64_t length = record->header.time - wait->start;
        if (wait->is_for_vm && !wait->holders && !(wait->flags & RK_SYNC_PAUSED) && length > tracer->threshold)
            process->unblamed += length;
        wait = free_wait(process, wait);
    }
    if (wait)
        g_hash_table_insert(process->waits, GUINT_TO_POINTER(thread), wait);
    else
        g_hash_table_remove(process->waits, GUINT_TO_POINTER(thread));
}

static void pass(Tracer *tracer, Process *process, const RkTraceEvent *event, const RkSyncRecord *record)
{
    RkSyncObject object = object_of(tracer, process, record);
    if (process->order && (record->flags & RK_SYNC_ACQUIRED))
        rk_lock_order_acquire(process->order, &object, event->thread, event->stack, record->flags, record->header.time);
    if (record->start) {
        RkWait call = {.object = object,
                       .thread = event->thread,
                       .stack = event->stack,
                       .flags = RK_SYNC_NO_WAIT,
                       .start = record->start};
        call.call_stack = rk_callees_extend(tracer->callees, event, event->stack, NULL);
        write_wait(tracer, &call, record->header.time, false);
    }
}

// A release answers for the time that each waiter has spent since the one before.
static void blame(RkWait *wait, uint32_t thread, uint32_t stack, int64_t time)
{
    if (time <= wait->blamed_until)
        return;
    Holder holder = {thread, stack, time, time - wait->blamed_until};
    wait->blamed_until = time;
    if (!wait->holders)
        wait->holders = g_array_new(FALSE, FALSE, sizeof(Holder));
    for (size_t i = 0; i < wait->holders->len; i++) {
        const Holder *earlier = &g_array_index(wait->holders, Holder, i);
        if (earlier->thread == holder.thread && earlier->stack == holder.stack) {
            holder.caused += earlier->caused;
            g_array_remove_index_fast(wait->holders, i);
            break;
        }
    }
    g_array_append_val(wait->holders, holder);
}

static uint32_t find_holder(const Tracer *tracer, const Process *process, const RkTraceEvent *event,
                            const RkSyncRecord *record)
{
    const RkSyncHandoverRecord *handover = (const RkSyncHandoverRecord *)record;
    RkModuleSite calls[RK_HOLD_CALLS];
    size_t count = 0;
    for (; record->header.size >= sizeof *handover && count < RK_HOLD_CALLS; count++) {
        const Container *container =
            g_hash_table_lookup(process->containers, GSIZE_TO_POINTER(handover->calls[count].container));
        if (!container)
            break;
        calls[count] = (RkModuleSite){container->module, handover->calls[count].return_address - 1 - container->bias};
    }
    return rk_holder_stack(tracer->context.modules, event, calls, count);
}

static void release(const Tracer *tracer, Process *process, const RkTraceEvent *event, const RkSyncRecord *record)
{
    if (process->order && !(record->flags & RK_SYNC_FUTEX))
        rk_lock_order_release(process->order, record->object, event->thread, record->flags);
    RkVmLock lock = record->flags & RK_SYNC_FUTEX ? vm_lock_at(event, record->object) : (RkVmLock){0};
    if (lock.name && process->unblamed) {
        RkWriter *writer = tracer->context.writer;
        int64_t values[] = {event->stack, (int64_t)lock.address, rk_writer_text(writer, lock.name), RK_SYNC_MUTEX,
                            process->unblamed};
        rk_writer_add_packet(writer, RK_PACKET_HOLDER, record->header.time, event->thread, values);
        process->unblamed = 0;
    }
    const GQueue *waiters = g_hash_table_lookup(process->waiters, GSIZE_TO_POINTER(lock.address ?: record->object));
    uint32_t stack = waiters ? find_holder(tracer, process, event, record) : 0;
    for (const GList *link = waiters ? waiters->head : NULL; link; link = link->next) {
        RkWait *wait = link->data;
        wait->flags &= ~RK_SYNC_ORPHANED;
        if (record->flags & RK_SYNC_HAS_WAITERS)
            blame(wait, event->thread, stack, record->header.time);
    }
}

static void read_record(void *tracer, const RkTraceEvent *event, const RkRecord *header)
{
    const RkSyncRecord *record = (const RkSyncRecord *)header;
    if (!event->process->state)
        event->process->state = new_process(tracer, event->process);
    Process *process = event->process->state;
    switch ((RkSyncAction)record->action) {
    case RK_SYNC_BEGIN:
        begin_wait(tracer, process, event, record);
        break;
    case RK_SYNC_END:
        end_wait(tracer, process, event->thread, record);
        break;
    case RK_SYNC_PASS:
        pass(tracer, process, event, record);
        break;
    case RK_SYNC_RELEASE:
        release(tracer, process, event, record);
        break;
    case RK_SYNC_DESTROY:
        if (process->order)
            rk_lock_order_destroy_lock(process->order, record->object);
        break;
    case RK_SYNC_CONTAINER:
        read_container(tracer, process, event->process->pid, (const RkSyncContainerRecord *)record);
        break;
    }
}

static void end_process(void *data, RkTracedProcess *traced, int64_t time)
{
    Tracer *tracer = data;
    Process *process = g_steal_pointer(&traced->state);
    if (!process)
        return;
    if (process->order) {
        rk_find_actual_deadlocks(&tracer->cycles, process->order, process->waits, INT64_MAX);
        rk_lock_order_finish(process->order);
    }
    g_autoptr(GList) waits = g_hash_table_get_values(process->waits);
    for (const GList *link = waits; link; link = link->next)
        for (RkWait *wait = link->data; wait; wait = free_wait(process, wait))
            write_wait(tracer, wait, time, true);
    g_hash_table_remove(tracer->processes, process);
    g_hash_table_unref(process->waits);
    g_hash_table_unref(process->waiters);
    g_hash_table_unref(process->containers);
    g_hash_table_unref(process->names);
    g_free(process);
}

// So that a hang can be analyzed while it lasts.
static void before_commit(void *data)
{
    Tracer *tracer = data;
    int64_t latest = rk_now() - AGE_OF_A_HANG;
    g_autoptr(GList) processes = tracer->cycles.context ? g_hash_table_get_keys(tracer->processes) : NULL;
    for (const GList *link = processes; link; link = link->next) {
        Process *process = link->data;
        if (process->has_new_waits)
            rk_find_actual_deadlocks(&tracer->cycles, process->order, process->waits, latest);
        process->has_new_waits = process->last_begin > latest;
    }
}

static void finish(void *data)
{
    Tracer *tracer = data;
    g_hash_table_unref(tracer->processes);
    g_hash_table_unref(tracer->futex_hints);
    rk_callees_free(tracer->callees);
    g_free(tracer);
}

const RkTracer rk_sync_tracer = {
    .reads_calls = true,
    .kind = RK_RECORD_SYNC,
    .least_record_size = sizeof(RkSyncRecord),
    .create = create,
    .read = read_record,
    .end_process = end_process,
    .before_commit = before_commit,
    .finish = finish,
};
RK_TRACER_OF(SYNC, rk_sync_tracer);
RK_TRACER_OF(DEADLOCK, rk_sync_tracer);
