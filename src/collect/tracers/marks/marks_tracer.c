// What threads say through libreckon that they are working on: regions and tickets. These become their tags.
#include "collect/shared/mark_records.h"
#include "collect/tracers/marks/submissions.h"
#include "collect/watch/clock_path.h"

// A thread that begins and never ends must not fill the memory, so the outer half is forgotten at this depth.
enum { DEEPEST_NESTING = 1 << 13 };

typedef struct {
    uint64_t ticket;
    uint32_t under;
} Work;

// What a thread has begun and not ended, outermost first.
typedef struct {
    GArray *regions; // of uint32_t: texts
    GArray *work;    // of Work
} ThreadMarks;

typedef struct {
    const RkTracerContext *context;
    RkSubmissions *submissions;
    GHashTable *forking; // of ThreadMarks, by the fork's number
    uint64_t stray_ends;
    bool has_paused;
} Tracer;

static void thread_marks_free(ThreadMarks *marks)
{
    g_array_unref(marks->regions);
    g_array_unref(marks->work);
    g_free(marks);
}

static ThreadMarks *thread_marks_new(GArray *regions, GArray *work)
{
    return g_memdup2(&(ThreadMarks){regions, work}, sizeof(ThreadMarks));
}

static void *create(const RkTracerContext *context)
{
    Tracer *tracer = g_new(Tracer, 1);
    *tracer = (Tracer){context, rk_submissions_new(context),
                       .forking = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)thread_marks_free)};
    return tracer;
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

static void change_thread(Tracer *tracer, RkTask *task, uint32_t thread, const RkMarkRecord *record)
{
    void **state = &task->tracer_states[tracer->context->index];
    if (!*state)
        *state = thread_marks_new(g_array_new(false, false, sizeof(uint32_t)), g_array_new(false, false, sizeof(Work)));
    ThreadMarks *own = *state, *inherited = NULL;
    void *fork = GSIZE_TO_POINTER(record->number);
    switch (record->mark) {
    case RK_MARK_REGION_BEGIN:
        push(own->regions, &(uint32_t){rk_writer_text(tracer->context->writer, record->name)});
        break;
    case RK_MARK_REGION_END:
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
                            thread_marks_new(g_array_copy(own->regions), g_array_copy(own->work)));
        return;
    case RK_MARK_FORKED:
        g_hash_table_steal_extended(tracer->forking, fork, NULL, (void **)&inherited);
        if (inherited) {
            thread_marks_free(own);
            *state = own = inherited;
        }
        break;
    default:
        return;
    }
    RkThreadTags *tags =
        rk_tagger_change(tracer->context->tagger, thread, inherited ? task->birth : record->header.time);
    tags->values[RK_TAG_REGION] = own->regions->len ? g_array_index(own->regions, uint32_t, own->regions->len - 1) : 0;
    tags->values[RK_TAG_TICKET] = (int64_t)current_work(own).ticket;
    tags->under = current_work(own).under;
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
    } else if (task) {
        change_thread(tracer, task, event->thread, record);
    }
}

static void end_thread(void *state, RkTask *task, G_GNUC_UNUSED const RkUsage *used, G_GNUC_UNUSED int64_t time)
{
    g_clear_pointer(&task->tracer_states[((Tracer *)state)->context->index], thread_marks_free);
}

const RkTracer rk_marks_tracer = {
    .create = create,
    .finish = finish,
    .kind = RK_RECORD_MARK,
    .least_record_size = sizeof(RkMarkRecord),
    .read = read_record,
    .end_thread = end_thread,
};
