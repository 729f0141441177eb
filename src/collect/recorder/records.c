#include "collect/recorder/records.h"

#include "collect/base/hires_timer.h"
#include "collect/base/yama.h"
#include "collect/shared/syscall.h"

enum { ENDED_THREADS = 1024 };

// What a ring's earlier records have said.
typedef struct {
    uint32_t stack, wrapper; // as in RkTraceEvent
    RkStackMemo memo;
} KnownStack;

typedef struct {
    uint64_t image;
    pid_t tid;
    RkModule *modules[RK_THREAD_OBJECTS + 1];
    uint32_t *vm_sites; // the experiment's, by the agent's number; NULL until it has any

    // Good while the watch's count of endings stays the same.
    uint64_t endings;
    RkProcess *process;
    uint32_t thread; // in the experiment; 0 until a traced call needs it

    // By stack id. Every traced call needs its stack and few need its frames, so they are kept apart.
    GArray *known_stacks; // of KnownStack
    GArray *known_frames; // of RkTracedFrames
    size_t depth;
    RkWalkFrame frames[RK_WALK_MAX_FRAMES]; // outermost first
    uint32_t stacks[RK_WALK_MAX_FRAMES];    // the stack that ends at each frame
} Ring;

// A thread still frees memory after its last destructor.
typedef struct {
    uint64_t image;
    pid_t tid;
    uint32_t thread;
} EndedThread;

struct RkRecordReader {
    RkWatch *watch;
    GPtrArray *rings;
    EndedThread ended[ENDED_THREADS];
};

static void clear_known_frames(void *known_frames)
{
    g_free(((RkTracedFrames *)known_frames)->frames);
}

static void free_ring(void *ring)
{
    if (!ring)
        return;
    g_array_unref(((Ring *)ring)->known_stacks);
    g_array_unref(((Ring *)ring)->known_frames);
    g_free(((Ring *)ring)->vm_sites);
    g_free(ring);
}

static void *create(const RkTracerContext *context)
{
    return RK_NEW((RkRecordReader){.watch = context->watch, .rings = g_ptr_array_new_with_free_func(free_ring)});
}

static void finish(void *state)
{
    RkRecordReader *reader = state;
    g_ptr_array_unref(reader->rings);
    g_free(reader);
}

static Ring *find_ring(RkRecordReader *reader, uint32_t slot, uint64_t image)
{
    if (slot >= reader->rings->len)
        g_ptr_array_set_size(reader->rings, slot + 1);
    Ring *ring = reader->rings->pdata[slot];
    if (!ring || ring->image != image) {
        free_ring(ring);
        reader->rings->pdata[slot] = ring = g_new(Ring, 1);
        memset(ring, 0, offsetof(Ring, frames));
        ring->image = image;
        ring->known_stacks = g_array_new(FALSE, TRUE, sizeof(KnownStack));
        ring->known_frames = g_array_new(FALSE, TRUE, sizeof(RkTracedFrames));
        g_array_set_clear_func(ring->known_frames, clear_known_frames);
    }
    if (!ring->process || ring->endings != reader->watch->endings) {
        ring->process = g_hash_table_lookup(reader->watch->images, GSIZE_TO_POINTER(image));
        ring->endings = reader->watch->endings;
        ring->thread = 0;
    }
    return ring;
}

static uint32_t last_stack(const Ring *ring)
{
    return ring->depth ? ring->stacks[ring->depth - 1] : 0;
}

static RkProcess *find_process(RkWatch *watch, pid_t pid)
{
    return g_hash_table_lookup(watch->processes, GINT_TO_POINTER(pid));
}

static void read_image(RkWatch *watch, uint64_t image, const RkImageRecord *record)
{
    RkProcess *process = find_process(watch, record->pid);
    if (process && process->image && !record->forked) {
        process = rk_process_replace(process, record->birth);
    } else if (process && (process->image || (process->has_ended && process->birth < record->birth - RK_SECOND))) {
        rk_process_end(process, MAX(process->exit_time, process->last_active)); // its id has been used again
        process = NULL;
    }
    if (!process)
        process = rk_process_new(watch, record->pid, record->parent_pid, &(RkUsage){.time = record->birth});
    rk_yama_note_invitation(record->pid);
    process->image = image;
    process->token_address = record->token_address;
    process->outcome = RK_AGENT_LOADS;
    process->quiet_until = 0;
    process->is_replaced = false;
    process->last_active = record->header.time;
    g_hash_table_insert(watch->images, GSIZE_TO_POINTER(image), process);
    const char *name = record->name_and_command_line;
    rk_process_set_name(process, name, name + strlen(name) + 1);
}

static void read_thread_start(RkProcess *process, Ring *ring, uint32_t slot, const RkThreadRecord *record)
{
    RkWatch *watch = process->watch;
    RkTask *task = g_hash_table_lookup(watch->tasks, GINT_TO_POINTER(record->tid));
    if (task && (task->process != process || task->has_agent)) { // its id has been used again
        rk_task_end(task, task->last_seen);
        task = NULL;
    }
    if (!task)
        task = rk_task_new(process, record->tid, &(RkUsage){.time = record->birth});
    ring->tid = record->tid;
    ring->thread = 0;
    task->has_agent = true;
    task->slot = &rk_channel_shared(watch->channel)->slots[slot];
    task->origin = last_stack(ring);
    task->last_seen = MAX(task->last_seen, record->usage.time);
    task->cpu_at_sample = record->usage.cpu;
    rk_task_rename(task, record->name);

    RkSiblings *siblings = g_hash_table_lookup(watch->siblings, GUINT_TO_POINTER(task->origin));
    if (!siblings)
        g_hash_table_insert(watch->siblings, GUINT_TO_POINTER(task->origin), siblings = rk_siblings_new());
    rk_ledger_set_siblings(task->ledger, siblings);
    uint32_t start =
        rk_process_is_recorded(process) ? rk_modules_extend_named(watch->modules, task->origin, "<Startup>") : 0;
    rk_ledger_start(task->ledger, &record->usage, start);
    rk_task_read_start(task, record);
}

static void read_thread_end(RkRecordReader *reader, RkProcess *process, Ring *ring, const RkThreadRecord *record)
{
    RkTask *task = rk_process_find_task(process, ring->tid);
    if (!task)
        return;
    bool ends_process = record->header.kind == RK_RECORD_EXIT;
    rk_task_rename(task, record->name);
    task->exit_stack = ends_process ? last_stack(ring) : 0;
    rk_task_read_end(task, record);
    rk_ledger_finish(task->ledger, &record->usage, task->exit_stack);
    process->last_active = MAX(process->last_active, record->usage.time);
    if (ends_process) {
        process->exit_time = record->usage.time;
        return;
    }
    if (rk_process_is_recorded(process))
        reader->ended[ring->tid % ENDED_THREADS] = (EndedThread){ring->image, ring->tid, rk_task_id(task)};
    rk_task_end(task, record->usage.time);
}

static void read_borrowed(RkProcess *process, Ring *ring, const RkThreadRecord *record)
{
    ring->tid = MAX(record->tid, 0);
    ring->thread = 0;
    if (record->birth && !g_hash_table_contains(process->watch->tasks, GINT_TO_POINTER(record->tid)))
        rk_task_new(process, record->tid, &(RkUsage){.time = record->birth});
}

static void read_object(RkProcess *process, Ring *ring, const RkObjectRecord *record)
{
    if (record->number == 0 || record->number > RK_THREAD_OBJECTS || record->build_id_size > RK_BUILD_ID_MAX)
        return;
    RkModuleQuery query = {process->pid,     record->path,          record->start,
                           record->build_id, record->build_id_size, .head = NULL};
    RkModule *module = ring->modules[record->number] = rk_modules_find(process->watch->modules, &query);
    uint64_t bias =
        (record->start - rk_module_image(module)->segments[0].address + RK_PAGE_SIZE - 1) & -(uint64_t)RK_PAGE_SIZE;
    rk_vms_meet(rk_remote_vms(process->remote), process->watch->modules, module, bias);
}

static void read_vm_site(RkProcess *process, Ring *ring, const RkVmSiteRecord *record)
{
    const char *name = record->name_and_file;
    size_t length = strlen(name);
    if (record->number > RK_THREAD_VM_SITES || record->vm >= RK_VM_KIND_COUNT ||
        (record->line == RK_VM_OWN_CODE && !rk_vm_kind(record->vm)->own_object) ||
        sizeof *record + length >= record->header.size)
        return;
    ring->vm_sites = ring->vm_sites ?: g_new0(uint32_t, RK_THREAD_VM_SITES + 1);
    ring->vm_sites[record->number] =
        rk_modules_vm_site(process->watch->modules, (RkVmLine){record->vm, name, name + length + 1, record->line});
}

static RkWalkFrame renumber_vm_frame(const Ring *ring, RkWalkFrame frame)
{
    uint32_t number = rk_vm_frame_site(frame);
    uint32_t site = ring->vm_sites && number <= RK_THREAD_VM_SITES ? ring->vm_sites[number] : 0;
    return site ? rk_vm_frame(site) : RK_FRAME_TORN;
}

static uint32_t last_wrapper(const Ring *ring)
{
    RkWalkFrame innermost = ring->depth ? ring->frames[ring->depth - 1] : 0;
    return rk_module_is_agent(ring->modules[rk_frame_object(innermost)]) ? rk_frame_address(innermost) : 0;
}

static void keep_under_id(Ring *ring, uint16_t stack_id)
{
    if (stack_id >= ring->known_frames->len) {
        g_array_set_size(ring->known_stacks, stack_id + 1);
        g_array_set_size(ring->known_frames, stack_id + 1);
    }
    g_array_index(ring->known_stacks, KnownStack, stack_id) = (KnownStack){last_stack(ring), last_wrapper(ring), {0}};
    RkTracedFrames *kept = &g_array_index(ring->known_frames, RkTracedFrames, stack_id);
    kept->depth = ring->depth;
    kept->frames = g_realloc_n(kept->frames, ring->depth + 1, sizeof *ring->frames + sizeof *ring->stacks);
    kept->stacks = (uint32_t *)(kept->frames + ring->depth);
    memcpy(kept->frames, ring->frames, ring->depth * sizeof *ring->frames);
    memcpy(kept->stacks, ring->stacks, ring->depth * sizeof *ring->stacks);
}

static void read_stack(RkProcess *process, Ring *ring, const RkStackRecord *record)
{
    size_t added = (record->header.size - sizeof *record) / sizeof(RkWalkFrame);
    ring->depth = MIN(record->kept, ring->depth);
    uint32_t stack = last_stack(ring);
    for (size_t i = 0; i < added && ring->depth < RK_WALK_MAX_FRAMES; i++) {
        RkWalkFrame frame = record->frames[i];
        if (rk_frame_object(frame) > RK_THREAD_OBJECTS)
            frame = RK_FRAME_UNKNOWN_CODE;
        else if (rk_frame_is_of_vm(frame))
            frame = renumber_vm_frame(ring, frame);
        stack = rk_process_extend(process, stack, ring->modules[rk_frame_object(frame)], frame);
        ring->frames[ring->depth] = frame;
        ring->stacks[ring->depth++] = stack;
    }
    if (record->header.stack_id)
        keep_under_id(ring, record->header.stack_id);
}

// 0 if the process has no thread left to stand in for one that is no longer known.
static uint32_t find_thread(RkRecordReader *reader, RkProcess *process, const Ring *ring)
{
    RkTask *task = rk_process_find_task(process, ring->tid);
    const EndedThread *ended = &reader->ended[ring->tid % ENDED_THREADS];
    if (!task && ended->image == ring->image && (ended->tid == ring->tid || process->tasks->len == 0))
        return ended->thread;
    return task ? rk_task_id(task) : process->tasks->len ? rk_task_id(process->tasks->pdata[0]) : 0;
}

static inline bool has_known_stack(const Ring *ring, const RkRecord *record)
{
    return record->has_stack && record->stack_id && record->stack_id < ring->known_frames->len;
}

static inline RkTraceEvent known_stack_event(RkWatch *watch, const Ring *ring, const RkRecord *record)
{
    watch->losses.stacks++; // only whole stacks get stack ids
    KnownStack *known = &g_array_index(ring->known_stacks, KnownStack, record->stack_id);
    return (RkTraceEvent){.tid = ring->tid,
                          .thread = ring->thread,
                          .stack = known->stack,
                          .wrapper = known->wrapper,
                          .walk = &g_array_index(ring->known_frames, RkTracedFrames, record->stack_id),
                          .modules = ring->modules,
                          .memo = &known->memo};
}

// NULL if there is none, or the record is too short for it.
static inline const RkRunningTracer *find_tracer(const RkWatch *watch, const RkRecord *record)
{
    const RkRunningTracer *tracer = record->kind < RK_RECORD_KINDS ? watch->tracing.readers[record->kind] : NULL;
    return tracer && record->size >= tracer->class->least_record_size ? tracer : NULL;
}

static void read_traced(RkRecordReader *reader, const RkRunningTracer *tracer, Ring *ring, const RkRecord *record)
{
    RkWatch *watch = reader->watch;
    RkProcess *process = ring->process;
    const RkTracer *class = tracer->class;
    bool is_recorded = rk_process_is_recorded(process);
    if (!is_recorded && !class->reads_left_out)
        return;
    if (is_recorded && !ring->thread && !(ring->thread = find_thread(reader, process, ring)) &&
        !class->needs_no_thread) {
        rk_channel_shared(watch->channel)->lost_samples++;
        return;
    }
    RkTracedFrames last = {record->has_stack ? ring->depth : 0, ring->frames, ring->stacks};
    RkTraceEvent event = {
        .tid = ring->tid, .thread = is_recorded ? ring->thread : 0, .walk = &last, .modules = ring->modules};
    if (has_known_stack(ring, record)) {
        event = known_stack_event(watch, ring, record);
    } else if (record->has_stack) {
        event.stack = last_stack(ring);
        event.wrapper = last_wrapper(ring);
        rk_losses_add_stack(&watch->losses, ring->frames, ring->depth);
    }
    if (!class->needs_no_thread)
        process->last_active = MAX(process->last_active, record->time);
    event.process = &process->traced[tracer->context.index];
    class->read(tracer->state, &event, record);
    if (watch->options->events->len)
        RK_TELL_TRACERS(&watch->tracing, overhear, &event, record);
}

static void read_sample(RkProcess *process, Ring *ring, const RkRecord *record)
{
    RkTask *task = rk_process_find_task(process, ring->tid);
    if (!task)
        return;
    if (rk_process_is_recorded(process))
        rk_losses_add_stack(&process->watch->losses, ring->frames, ring->depth);
    RkAgentStack stack = {{ring->depth, ring->frames, ring->stacks}, ring->modules};
    if (record->kind == RK_RECORD_SAMPLE)
        rk_task_read_sample(task, (const RkSampleRecord *)record, &stack);
    else
        rk_task_read_call(task, (const RkCallRecord *)record, &stack);
}

static void read_own_exec(RkProcess *process, const Ring *ring, const RkLaunchRecord *record)
{
    g_clear_pointer(&process->exec.path, g_free);
    process->is_replaced = false;
    if (record->header.kind == RK_RECORD_EXEC_FAILED)
        return;
    RkTask *task = rk_process_find_task(process, ring->tid);
    if (task && rk_hires_timer_outlives_exec())
        rk_task_stop_hires_timer(task);
    process->exec.path = g_strdup(record->path);
    process->exec.tid = ring->tid;
    process->exec.outcome = record->outcome;
    process->exec.usage = record->usage;
    if (record->outcome == RK_AGENT_STATIC || record->outcome == RK_AGENT_GO)
        rk_watch_want_samples(process->watch, process->pid, process->pid);
}

// The child's own agent may have spoken already, and the child may even have ended.
static void read_child_launch(RkProcess *parent, const RkLaunchRecord *record)
{
    RkWatch *watch = parent->watch;
    RkProcess *child = find_process(watch, record->pid);
    int64_t departure = GPOINTER_TO_SIZE(g_hash_table_lookup(watch->departed, GINT_TO_POINTER(record->pid)));
    if (record->header.kind == RK_RECORD_EXEC_FAILED) {
        if (child && !child->image && child->id < 0)
            rk_process_forget(child);
    } else if (!child && departure < record->birth && record->outcome != RK_AGENT_NOT_FOLLOWING) {
        child = rk_process_new(watch, record->pid, parent->pid, &(RkUsage){.time = record->birth});
        rk_process_expect(child, record->path, record->outcome);
    } else if (child && !child->image && child->id < 0 && child->outcome == RK_AGENT_LOADS) {
        child->is_counted = false; // perf events have told of it, but not of what it runs
        rk_process_expect(child, record->path, record->outcome);
    }
}

static void read_launch(RkProcess *process, const Ring *ring, const RkLaunchRecord *record)
{
    if (record->outcome < 0 || record->outcome >= RK_AGENT_OUTCOMES)
        return;
    if (record->pid == process->pid)
        read_own_exec(process, ring, record);
    else
        read_child_launch(process, record);
}

static void read_bypass(RkProcess *process, const RkBypassRecord *record)
{
    static const char *const reasons[RK_BYPASSES] = {
        [RK_BYPASS_NAMESPACE] = "it loaded a library with dlmopen",
        [RK_BYPASS_DEEP_BINDING] = "it loaded a library with RTLD_DEEPBIND, past another wrapper",
        [RK_BYPASS_ASYNCHRONOUS] = "it uses io_uring or asynchronous I/O",
    };
    RkWatch *watch = process->watch;
    if (record->how < RK_BYPASSES)
        rk_gaps_add(watch->writer, rk_process_id(process), record->traces & watch->options->trace.kinds, RK_GAP_SOME,
                    reasons[record->how]);
}

static bool is_whole(const RkRecord *record)
{
    static const size_t sizes[] = {
        [RK_RECORD_IMAGE] = offsetof(RkImageRecord, name_and_command_line),
        [RK_RECORD_THREAD_START] = sizeof(RkThreadRecord),
        [RK_RECORD_THREAD_END] = sizeof(RkThreadRecord),
        [RK_RECORD_EXIT] = sizeof(RkThreadRecord),
        [RK_RECORD_BORROWED] = sizeof(RkThreadRecord),
        [RK_RECORD_OBJECT] = offsetof(RkObjectRecord, path),
        [RK_RECORD_VM_SITE] = sizeof(RkVmSiteRecord),
        [RK_RECORD_STACK] = sizeof(RkStackRecord),
        [RK_RECORD_SAMPLE] = sizeof(RkSampleRecord),
        [RK_RECORD_CALL] = sizeof(RkCallRecord),
        [RK_RECORD_EXEC] = offsetof(RkLaunchRecord, path),
        [RK_RECORD_EXEC_FAILED] = offsetof(RkLaunchRecord, path),
        [RK_RECORD_SPAWNED] = offsetof(RkLaunchRecord, path),
        [RK_RECORD_BYPASS] = sizeof(RkBypassRecord),
    };
    return record->kind >= G_N_ELEMENTS(sizes) || record->size >= sizes[record->kind];
}

__attribute__((noinline)) static void read_any(RkRecordReader *reader, uint64_t image, uint32_t slot,
                                               const RkRecord *record)
{
    RkWatch *watch = reader->watch;
    if (!is_whole(record))
        return;
    const RkRunningTracer *tracer = find_tracer(watch, record);
    bool is_call = tracer && tracer->class->reads_calls;
    if (!is_call || watch->options->events->len)
        RK_TELL_TRACERS(&watch->tracing, advance, record->time);
    if (!is_call)
        rk_watch_follow_schedule(watch, record->time);
    if (record->kind == RK_RECORD_IMAGE)
        read_image(watch, image, (const RkImageRecord *)record);
    Ring *ring = find_ring(reader, slot, image);
    RkProcess *process = ring->process;
    if (!process)
        return;
    switch ((RkRecordKind)record->kind) {
    case RK_RECORD_BYPASS:
        if (rk_process_is_recorded(process))
            read_bypass(process, (const RkBypassRecord *)record);
        break;
    case RK_RECORD_WITHDRAWN:
        rk_process_lose_agent(process);
        break;
    case RK_RECORD_BORROWED:
        read_borrowed(process, ring, (const RkThreadRecord *)record);
        break;
    case RK_RECORD_THREAD_START:
        read_thread_start(process, ring, slot, (const RkThreadRecord *)record);
        break;
    case RK_RECORD_THREAD_END:
    case RK_RECORD_EXIT:
        read_thread_end(reader, process, ring, (const RkThreadRecord *)record);
        break;
    case RK_RECORD_OBJECT:
        if (rk_process_is_recorded(process))
            read_object(process, ring, (const RkObjectRecord *)record);
        break;
    case RK_RECORD_VM_SITE:
        if (rk_process_is_recorded(process))
            read_vm_site(process, ring, (const RkVmSiteRecord *)record);
        break;
    case RK_RECORD_VM_THREAD:
        if (rk_process_find_task(process, ring->tid))
            rk_task_set_vm_name(rk_process_find_task(process, ring->tid), (const char *)(record + 1));
        break;
    case RK_RECORD_STACK:
        if (rk_process_is_recorded(process))
            read_stack(process, ring, (const RkStackRecord *)record);
        break;
    case RK_RECORD_SAMPLE:
    case RK_RECORD_CALL:
        read_sample(process, ring, record);
        break;
    case RK_RECORD_EXEC:
    case RK_RECORD_EXEC_FAILED:
    case RK_RECORD_SPAWNED:
        read_launch(process, ring, (const RkLaunchRecord *)record);
        break;
    default:
        if (tracer)
            read_traced(reader, tracer, ring, record);
    }
}

// Nearly all records are traced calls with a known stack, from a thread that has made one before.
static void read_record(void *context, uint64_t image, uint32_t slot, const RkRecord *record)
{
    RkRecordReader *reader = context;
    RkWatch *watch = reader->watch;
    Ring *ring = slot < reader->rings->len ? reader->rings->pdata[slot] : NULL;
    const RkRunningTracer *tracer = find_tracer(watch, record);
    if (!tracer || !tracer->class->reads_calls || !ring || ring->image != image || ring->endings != watch->endings ||
        !ring->thread || ring->process->is_left_out || !has_known_stack(ring, record) || watch->options->events->len) {
        read_any(reader, image, slot, record);
        return;
    }
    RkProcess *process = ring->process;
    RkTraceEvent event = known_stack_event(watch, ring, record);
    process->last_active = MAX(process->last_active, record->time);
    event.process = &process->traced[tracer->context.index];
    tracer->class->read(tracer->state, &event, record);
}

void rk_record_reader_drain(RkRecordReader *reader)
{
    RK_TELL_TRACERS(&reader->watch->tracing, before_drain);
    int64_t start = rk_now();
    rk_channel_drain(reader->watch->channel, read_record, reader);
    RK_TELL_TRACERS(&reader->watch->tracing, after_drain, start);
    g_array_set_size(reader->watch->wanted_samples, 0);
}

// Reads the thread's RkPendingCall, if it has one, as ending with the thread.
static void end_thread(void *state, RkTask *task, G_GNUC_UNUSED const RkUsage *used, int64_t time)
{
    RkRecordReader *reader = state;
    RkWatch *watch = reader->watch;
    RkShared *shared = rk_channel_shared(watch->channel);
    if (!task->slot || !task->has_agent || !watch->options->trace.kinds || !rk_process_is_recorded(task->process))
        return;
    size_t slot = task->slot - shared->slots;
    Ring *ring = slot < reader->rings->len ? reader->rings->pdata[slot] : NULL;
    const volatile RkRecord *pending = (const RkRecord *)&shared->pending_calls[slot];
    int64_t start = pending->time;
    // The slot may have had another thread before, or have one by now.
    if (!ring || ring->image != task->process->image || ring->tid != task->proc.tid ||
        __atomic_load_n(&pending->size, __ATOMIC_ACQUIRE) != sizeof(RkPendingCall) || start < task->birth ||
        start > time)
        return;
    union {
        RkRecord header;
        uint64_t words[sizeof(RkPendingCall) / sizeof(uint64_t) + 1];
    } record = {.words = {0}};
    memcpy(&record, &shared->pending_calls[slot], sizeof(RkPendingCall));
    atomic_thread_fence(memory_order_acquire);
    if (pending->time != start || !pending->size || record.header.size != sizeof(RkPendingCall)) // it still runs
        return;
    record.header.time = time;
    record.header.has_stack = record.header.stack_id && record.header.stack_id < ring->known_frames->len;
    ring->thread = rk_task_id(task);
    ring->process = task->process;
    const RkRunningTracer *tracer = find_tracer(watch, &record.header);
    if (tracer && tracer->class->reads_calls)
        read_traced(reader, tracer, ring, &record.header);
}

const RkTracer rk_record_reader = {.create = create, .finish = finish, .end_thread = end_thread};
