// What threads say through libreckon that they are working on: regions and tickets. These become their tags,
// and each region a packet when it ends.
#include "collect/shared/mark_records.h"
#include "collect/tracers/marks/submissions.h"
#include "collect/watch/clock_path.h"

// A thread that begins and never ends must not fill the memory, so the outer half is forgotten at this depth.
enum { DEEPEST_NESTING = 1 << 13 };

typedef struct {
    uint64_t ticket;
    uint32_t under;
} Work;

typedef struct {
    int64_t id, parent;
    int64_t start;
    uint64_t ticket;
    uint32_t name, stack;
    bool is_inherited; // through a fork; its packet is left to the thread that began it
} Region;

// What a thread has begun and not ended, outermost first.
typedef struct {
    GArray *regions; // of Region
    GArray *work;    // of Work
    int64_t changed; // when either last did
} ThreadMarks;

typedef struct {
    const RkTracerContext *context;
    RkSubmissions *submissions;
    GHashTable *forking; // of ThreadMarks, by the fork's number
    int64_t last_region;
    uint64_t stray_ends;
    bool has_paused;
} Tracer;

static void thread_marks_free(ThreadMarks *marks)
{
    g_array_unref(marks->regions);
    g_array_unref(marks->work);
    g_free(marks);
}

static void *create(const RkTracerContext *context)
{
    return RK_NEW((Tracer){context, rk_submissions_new(context),
                           .forking = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)thread_marks_free)});
}

static void finish(void *state)
{
    Tracer *tracer = state;
    rk_submissions_free(tracer->submissions);
    g_hash_table_unref(tracer->forking);
    g_free(tracer);
}

static void push(GArray *nest, const void *item)
{
    if (nest->len == DEEPEST_NESTING)
        g_array_remove_range(nest, 0, DEEPEST_NESTING / 2);
    g_array_append_vals(nest, item, 1);
}

static void pop(Tracer *tracer, GArray *nest)
{
    if (nest->len > 0)
        g_array_set_size(nest, nest->len - 1);
    else if (tracer->stray_ends++ == 0)
        rk_writer_set_warning(tracer->context->writer, "stray-end",
                              "a thread called reckon_region_end or reckon_async_end with nothing to end; each "
                              "belongs on the thread that began");
}

static Work current_work(const ThreadMarks *marks)
{
    return marks && marks->work->len > 0 ? g_array_index(marks->work, Work, marks->work->len - 1) : (Work){0};
}

static Region current_region(const ThreadMarks *marks)
{
    return marks->regions->len > 0 ? g_array_index(marks->regions, Region, marks->regions->len - 1) : (Region){0};
}

static void write_region(const Tracer *tracer, RkTask *task, const Region *region, int64_t end, bool is_unfinished)
{
    end = MAX(end, region->start);
    if (region->is_inherited || !rk_process_was_recorded(task->process, region->start, end))
        return;
    int64_t tags[RK_TAGS] = {
        [RK_TAG_REGION] = region->name, [RK_TAG_TICKET] = (int64_t)region->ticket, [RK_TAG_REGION_ID] = region->id};
    rk_writer_add_tagged(tracer->context->writer, RK_PACKET_REGION, end, rk_task_id(task),
                         (int64_t[]){region->stack, end - region->start, region->parent, is_unfinished}, region->stack,
                         tags);
}

static void write_unfinished(const Tracer *tracer, RkTask *task, const ThreadMarks *marks, size_t count, int64_t time)
{
    while (count-- > 0)
        write_region(tracer, task, &g_array_index(marks->regions, Region, count), time, true);
}

static void begin_region(Tracer *tracer, RkTask *task, ThreadMarks *marks, const RkTraceEvent *event,
                         const RkMarkRecord *record)
{
    const RkTracerContext *context = tracer->context;
    int64_t time = record->header.time;
    if (tracer->last_region == 0)
        rk_declare_packets(context, RK_PACKET_REGION,
                           (const char *[]){"STACKID", "EVT_TIME", "REGION_PARENT", "REGION_UNFINISHED", NULL});
    if (marks->regions->len == DEEPEST_NESTING) {
        write_unfinished(tracer, task, marks, DEEPEST_NESTING / 2, time);
        g_array_index(marks->regions, Region, DEEPEST_NESTING / 2).parent = 0;
    }
    push(marks->regions, &(Region){++tracer->last_region, current_region(marks).id, time, current_work(marks).ticket,
                                   rk_writer_text(context->writer, record->name),
                                   .stack = rk_tagger_final_stack(context->tagger, RK_PACKET_REGION, time,
                                                                  event->thread, event->stack)});
}

static void change_thread(Tracer *tracer, RkTask *task, const RkTraceEvent *event, const RkMarkRecord *record)
{
    void **state = &task->tracer_states[tracer->context->index];
    if (!*state)
        *state = RK_NEW(
            (ThreadMarks){g_array_new(false, false, sizeof(Region)), g_array_new(false, false, sizeof(Work)), 0});
    ThreadMarks *own = *state, *inherited = NULL;
    void *fork = GSIZE_TO_POINTER(record->number);
    switch (record->mark) {
    case RK_MARK_REGION_BEGIN:
        begin_region(tracer, task, own, event, record);
        break;
    case RK_MARK_REGION_END:
        if (own->regions->len > 0)
            write_region(tracer, task, &g_array_index(own->regions, Region, own->regions->len - 1), record->header.time,
                         false);
        pop(tracer, own->regions);
        break;
    case RK_MARK_ASYNC_BEGIN:
        push(own->work, &(Work){record->number, rk_submissions_find(tracer->submissions, record->number)});
        break;
    case RK_MARK_ASYNC_END:
        pop(tracer, own->work);
        break;
    case RK_MARK_FORKING:
        g_hash_table_insert(tracer->forking, fork,
                            RK_NEW((ThreadMarks){g_array_copy(own->regions), g_array_copy(own->work), 0}));
        return;
    case RK_MARK_FORKED:
        g_hash_table_steal_extended(tracer->forking, fork, NULL, (void **)&inherited);
        if (inherited) {
            thread_marks_free(own);
            *state = own = inherited;
            for (size_t i = 0; i < own->regions->len; i++)
                g_array_index(own->regions, Region, i).is_inherited = true;
        }
        break;
    default:
        return;
    }
    own->changed = inherited ? task->birth : record->header.time;
    RkThreadTags *tags = rk_tagger_change(tracer->context->tagger, event->thread, own->changed);
    tags->began_at = current_region(own).stack;
    tags->values[RK_TAG_REGION] = current_region(own).name;
    tags->values[RK_TAG_REGION_ID] = current_region(own).id;
    tags->values[RK_TAG_TICKET] = (int64_t)current_work(own).ticket;
    tags->under = current_work(own).under;
}

// Only the marker's callers are known to have been on the stack.
static void note_preemption(const Tracer *tracer, RkTask *task, const RkTraceEvent *event, const RkMarkRecord *record)
{
    RkUsage usage;
    if (record->header.size < sizeof *record + sizeof usage)
        return;
    memcpy(&usage, record->name, sizeof usage);
    RkObservation observed = {rk_modules_extend_named(tracer->context->modules, event->stack, "<Preempted>"),
                              .syscall = -1, .cpu = -1, .seen = usage.time};
    const ThreadMarks *marks = task->tracer_states[tracer->context->index];
    if (marks && marks->regions->len > 0) {
        // A region of a period or more has samples whether it is preempted or not.
        int64_t length = rk_ledger_unpreempted_time(task->ledger, marks->changed, &usage);
        if (length < MAX(tracer->context->watch->options->period, tracer->context->watch->kernel_tick))
            rk_tagger_note_preemption(tracer->context->tagger, event->thread, length);
    }
    rk_ledger_add_checkpoint(task->ledger, &usage);
    rk_ledger_add_preemption(task->ledger, &observed);
}

static void read_record(void *state, const RkTraceEvent *event, const RkRecord *header)
{
    Tracer *tracer = state;
    const RkMarkRecord *record = (const RkMarkRecord *)header;
    RkTask *task = rk_process_find_task(event->process->watched, event->tid); // NULL if it has already ended
    if (record->mark == RK_MARK_PAUSE || record->mark == RK_MARK_RESUME) {
        if (!tracer->has_paused)
            rk_writer_set_fact(tracer->context->writer, "paused", "Paused", "for a part of the run, by reckon_pause");
        tracer->has_paused = true;
        rk_process_set_paused(event->process->watched, header->time, record->mark == RK_MARK_PAUSE);
    } else if (record->mark == RK_MARK_SUBMIT) {
        uint32_t under = current_work(task ? task->tracer_states[tracer->context->index] : NULL).under;
        rk_submissions_add(tracer->submissions,
                           &(RkSubmission){record->number, header->time, event->thread, event->stack, under});
    } else if (task && record->mark == RK_MARK_PREEMPTED) {
        note_preemption(tracer, task, event, record);
    } else if (task) {
        change_thread(tracer, task, event, record);
    }
}

static void end_thread(void *state, RkTask *task, G_GNUC_UNUSED const RkUsage *used, int64_t time)
{
    const Tracer *tracer = state;
    ThreadMarks *marks = g_steal_pointer(&task->tracer_states[tracer->context->index]);
    if (!marks)
        return;
    write_unfinished(tracer, task, marks, marks->regions->len, time);
    thread_marks_free(marks);
}

const RkTracer rk_marks_tracer = {
    .create = create,
    .finish = finish,
    .kind = RK_RECORD_MARK,
    .least_record_size = sizeof(RkMarkRecord),
    .read = read_record,
    .end_thread = end_thread,
};
