#include "collect/tracers/marks/marks_tracer.h"

#include "collect/tracers/marks/submissions.h"
#include "collect/watch/clock_path.h"

// A thread that begins and never ends must not fill the memory, so the outer half is forgotten at this depth.
enum { DEEPEST_NESTING = 1 << 13 };

typedef struct {
    uint64_t ticket;
    uint32_t under;
} Work;

// What a thread has begun and not ended, outermost first.
struct RkThreadMarks {
    GArray *regions; // of uint32_t: texts
    GArray *work;    // of Work
    uint32_t team;
};

struct RkMarks {
    RkSubmissions *submissions;
    GHashTable *forking; // of RkThreadMarks, by the fork's number
    uint64_t stray_ends;
};

void rk_thread_marks_free(RkThreadMarks *marks)
{
    g_array_unref(marks->regions);
    g_array_unref(marks->work);
    g_free(marks);
}

static RkThreadMarks *thread_marks_new(GArray *regions, GArray *work)
{
    return g_memdup2(&(RkThreadMarks){regions, work, 0}, sizeof(RkThreadMarks));
}

static RkMarks *marks_new(RkWatch *watch)
{
    RkMarks *marks = g_new0(RkMarks, 1);
    marks->submissions = rk_submissions_new(watch->writer, watch->modules);
    marks->forking = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)rk_thread_marks_free);
    return marks;
}

void rk_marks_free(RkMarks *marks)
{
    rk_submissions_free(marks->submissions);
    g_hash_table_unref(marks->forking);
    g_free(marks);
}

static void push(GArray *nest, const void *item)
{
    if (nest->len == DEEPEST_NESTING)
        g_array_remove_range(nest, 0, DEEPEST_NESTING / 2);
    g_array_append_vals(nest, item, 1);
}

static void pop(RkWatch *watch, GArray *nest)
{
    if (nest->len > 0)
        g_array_set_size(nest, nest->len - 1);
    else if (watch->marks->stray_ends++ == 0)
        rk_writer_set_warning(watch->writer, "stray-end",
                              "a thread called reckon_region_end or reckon_async_end with nothing to end; each "
                              "belongs on the thread that began");
}

static RkTags tags_of(const RkThreadMarks *marks)
{
    RkTags tags = {.team = marks ? marks->team : 0};
    if (marks && marks->regions->len > 0)
        tags.values[RK_TAG_REGION] = g_array_index(marks->regions, uint32_t, marks->regions->len - 1);
    if (marks && marks->work->len > 0) {
        Work work = g_array_index(marks->work, Work, marks->work->len - 1);
        tags.values[RK_TAG_TICKET] = (int64_t)work.ticket;
        tags.under = work.under;
    }
    return tags;
}

static RkThreadMarks *need_marks(RkTask *task)
{
    if (!task->marks)
        task->marks =
            thread_marks_new(g_array_new(false, false, sizeof(uint32_t)), g_array_new(false, false, sizeof(Work)));
    return task->marks;
}

void rk_task_join_team(RkTask *task, int64_t time, uint32_t stack)
{
    need_marks(task)->team = stack;
    RkTags tags = tags_of(task->marks);
    rk_writer_tag_thread(task->process->watch->writer, rk_task_id(task), time, &tags);
}

static void change_thread(RkTask *task, uint32_t thread, const RkMarkRecord *record)
{
    RkWatch *watch = task->process->watch;
    RkThreadMarks *own = need_marks(task), *inherited = NULL;
    void *fork = GSIZE_TO_POINTER(record->number);
    switch (record->mark) {
    case RK_MARK_REGION_BEGIN:
        push(own->regions, &(uint32_t){rk_writer_text(watch->writer, record->name)});
        break;
    case RK_MARK_REGION_END:
        pop(watch, own->regions);
        break;
    case RK_MARK_ASYNC_BEGIN:
        push(own->work, &(Work){record->number, rk_submissions_find(watch->marks->submissions, record->number)});
        break;
    case RK_MARK_ASYNC_END:
        pop(watch, own->work);
        break;
    case RK_MARK_FORKING:
        g_hash_table_insert(watch->marks->forking, fork,
                            thread_marks_new(g_array_copy(own->regions), g_array_copy(own->work)));
        return;
    case RK_MARK_FORKED:
        if (g_hash_table_steal_extended(watch->marks->forking, fork, NULL, (void **)&inherited)) {
            rk_thread_marks_free(own);
            task->marks = inherited;
        }
        break;
    default:
        return;
    }
    RkTags tags = tags_of(task->marks);
    rk_writer_tag_thread(watch->writer, thread, inherited ? task->birth : record->header.time, &tags);
}

void rk_marks_read(RkProcess *process, RkTask *task, uint32_t thread, uint32_t stack, const RkMarkRecord *record)
{
    RkWatch *watch = process->watch;
    if (!watch->marks)
        watch->marks = marks_new(watch);
    if (record->mark == RK_MARK_PAUSE || record->mark == RK_MARK_RESUME) {
        rk_process_set_paused(process, record->header.time, record->mark == RK_MARK_PAUSE);
    } else if (record->mark == RK_MARK_SUBMIT) {
        RkSubmission submission = {record->number, record->header.time, thread, stack,
                                   tags_of(task ? task->marks : NULL).under};
        rk_submissions_add(watch->marks->submissions, &submission);
    } else if (task) {
        change_thread(task, thread, record);
    }
}
