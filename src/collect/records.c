#include "collect/records.h"

#include "collect/syscall.h"

// What a ring's earlier records have said.
typedef struct {
    uint64_t image;
    pid_t tid;
    RkModule *modules[RK_THREAD_OBJECTS + 1];
    GArray *frames; // of RkWalkFrame, outermost first
    GArray *stacks; // of uint32_t: the stack that ends at each frame
} Ring;

struct RkRecordReader {
    RkWatch *watch;
    GPtrArray *rings;
};

static void free_ring(void *data)
{
    Ring *ring = data;
    if (!ring)
        return;
    g_array_unref(ring->frames);
    g_array_unref(ring->stacks);
    g_free(ring);
}

RkRecordReader *rk_record_reader_new(RkWatch *watch)
{
    RkRecordReader *reader = g_new(RkRecordReader, 1);
    *reader = (RkRecordReader){watch, g_ptr_array_new_with_free_func(free_ring)};
    return reader;
}

void rk_record_reader_free(RkRecordReader *reader)
{
    g_ptr_array_unref(reader->rings);
    g_free(reader);
}

static Ring *find_ring(RkRecordReader *reader, uint32_t slot, uint64_t image)
{
    if (slot >= reader->rings->len)
        g_ptr_array_set_size(reader->rings, slot + 1);
    Ring *ring = reader->rings->pdata[slot];
    if (ring && ring->image == image)
        return ring;
    free_ring(ring);
    reader->rings->pdata[slot] = ring = g_new(Ring, 1);
    *ring = (Ring){.image = image,
                   .frames = g_array_new(FALSE, FALSE, sizeof(RkWalkFrame)),
                   .stacks = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    return ring;
}

static uint32_t last_stack(const Ring *ring)
{
    return ring->stacks->len ? g_array_index(ring->stacks, uint32_t, ring->stacks->len - 1) : 0;
}

static RkProcess *find_process(RkWatch *watch, pid_t pid)
{
    return g_hash_table_lookup(watch->processes, GINT_TO_POINTER(pid));
}

static RkTask *find_task(RkProcess *process, pid_t tid)
{
    RkTask *task = g_hash_table_lookup(process->watch->tasks, GINT_TO_POINTER(tid));
    return task && task->process == process ? task : NULL;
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

static void read_thread_start(RkProcess *process, Ring *ring, const RkThreadRecord *record)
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
    task->has_agent = true;
    task->origin = last_stack(ring);
    task->last_seen = MAX(task->last_seen, record->usage.time);
    task->cpu_at_sample = record->usage.cpu;
    rk_task_rename(task, record->name);

    RkKin *kin = g_hash_table_lookup(watch->kin, GUINT_TO_POINTER(task->origin));
    if (!kin)
        g_hash_table_insert(watch->kin, GUINT_TO_POINTER(task->origin), kin = rk_kin_new());
    rk_ledger_set_kin(task->ledger, kin);
    uint32_t start =
        rk_process_is_recorded(process) ? rk_modules_extend_named(watch->modules, task->origin, "<Startup>") : 0;
    rk_ledger_start(task->ledger, &record->usage, start);
}

static void read_thread_end(RkProcess *process, Ring *ring, const RkThreadRecord *record)
{
    RkTask *task = find_task(process, ring->tid);
    if (!task)
        return;
    bool ends_process = record->header.kind == RK_RECORD_EXIT;
    rk_task_rename(task, record->name);
    rk_ledger_finish(task->ledger, &record->usage, ends_process ? last_stack(ring) : 0);
    process->last_active = MAX(process->last_active, record->usage.time);
    if (ends_process)
        process->exit_time = record->usage.time;
    else
        rk_task_end(task, record->usage.time);
}

static void read_object(RkProcess *process, Ring *ring, const RkObjectRecord *record)
{
    if (record->number > RK_THREAD_OBJECTS || record->build_id_size > RK_BUILD_ID_MAX)
        return;
    RkModuleQuery query = {process->pid, record->path, record->start, record->build_id, record->build_id_size, NULL};
    ring->modules[record->number] = rk_modules_find(process->watch->modules, &query);
}

static void read_stack(RkProcess *process, Ring *ring, const RkStackRecord *record)
{
    size_t added = (record->header.size - sizeof *record) / sizeof(RkWalkFrame);
    g_array_set_size(ring->stacks, MIN(record->kept, ring->stacks->len));
    g_array_set_size(ring->frames, ring->stacks->len);
    g_array_append_vals(ring->frames, record->frames, added);
    for (size_t i = 0; i < added; i++) {
        size_t number = rk_frame_object(record->frames[i]);
        RkModule *module = number > 0 && number <= RK_THREAD_OBJECTS ? ring->modules[number] : NULL;
        uint32_t stack = rk_modules_extend(process->watch->modules, last_stack(ring), module, record->frames[i]);
        g_array_append_val(ring->stacks, stack);
    }
}

static void read_sample(RkProcess *process, Ring *ring, const RkSampleRecord *record)
{
    RkTask *task = find_task(process, ring->tid);
    if (!task)
        return;
    if (rk_process_is_recorded(process))
        rk_tally_add_stack(&process->watch->tally, (const RkWalkFrame *)ring->frames->data, ring->frames->len);
    rk_task_sample(task, record, last_stack(ring));
}

static void read_own_exec(RkProcess *process, const Ring *ring, const RkLaunchRecord *record)
{
    g_clear_pointer(&process->exec.path, g_free);
    process->is_replaced = false;
    if (record->header.kind == RK_RECORD_EXEC_FAILED)
        return;
    process->exec.path = g_strdup(record->path);
    process->exec.tid = ring->tid;
    process->exec.outcome = record->outcome;
    process->exec.usage = record->usage;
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

static bool is_whole(const RkRecord *record)
{
    static const size_t sizes[] = {
        [RK_RECORD_IMAGE] = offsetof(RkImageRecord, name_and_command_line),
        [RK_RECORD_THREAD_START] = sizeof(RkThreadRecord),
        [RK_RECORD_THREAD_END] = sizeof(RkThreadRecord),
        [RK_RECORD_EXIT] = sizeof(RkThreadRecord),
        [RK_RECORD_OBJECT] = offsetof(RkObjectRecord, path),
        [RK_RECORD_STACK] = sizeof(RkStackRecord),
        [RK_RECORD_SAMPLE] = sizeof(RkSampleRecord),
        [RK_RECORD_EXEC] = offsetof(RkLaunchRecord, path),
        [RK_RECORD_EXEC_FAILED] = offsetof(RkLaunchRecord, path),
        [RK_RECORD_SPAWNED] = offsetof(RkLaunchRecord, path),
    };
    return record->kind < G_N_ELEMENTS(sizes) && record->size >= sizes[record->kind];
}

static void read_record(void *context, uint64_t image, uint32_t slot, const RkRecord *record)
{
    RkRecordReader *reader = context;
    RkWatch *watch = reader->watch;
    if (!is_whole(record))
        return;
    if (record->kind == RK_RECORD_IMAGE)
        read_image(watch, image, (const RkImageRecord *)record);
    RkProcess *process = g_hash_table_lookup(watch->images, GSIZE_TO_POINTER(image));
    if (!process)
        return;
    Ring *ring = find_ring(reader, slot, image);
    switch ((RkRecordKind)record->kind) {
    default:
        break;
    case RK_RECORD_THREAD_START:
        read_thread_start(process, ring, (const RkThreadRecord *)record);
        break;
    case RK_RECORD_THREAD_END:
    case RK_RECORD_EXIT:
        read_thread_end(process, ring, (const RkThreadRecord *)record);
        break;
    case RK_RECORD_OBJECT:
        if (rk_process_is_recorded(process))
            read_object(process, ring, (const RkObjectRecord *)record);
        break;
    case RK_RECORD_STACK:
        if (rk_process_is_recorded(process))
            read_stack(process, ring, (const RkStackRecord *)record);
        break;
    case RK_RECORD_SAMPLE:
        read_sample(process, ring, (const RkSampleRecord *)record);
        break;
    case RK_RECORD_EXEC:
    case RK_RECORD_EXEC_FAILED:
    case RK_RECORD_SPAWNED:
        read_launch(process, ring, (const RkLaunchRecord *)record);
        break;
    }
}

void rk_record_reader_drain(RkRecordReader *reader)
{
    rk_channel_drain(reader->watch->channel, read_record, reader);
}
