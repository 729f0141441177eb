#include "experiment/import/perf/tasks.h"

static void free_process(void *process)
{
    rk_perf_maps_unref(((RkImportedProcess *)process)->maps);
    g_free(process);
}

RkPerfTasks *rk_perf_tasks_new(RkDataset *dataset, RkRecording *recording)
{
    RkPerfTasks *tasks = RK_NEW((RkPerfTasks){
        .dataset = dataset,
        .recording = recording,
        .threads = g_ptr_array_new_with_free_func(g_free),
        .processes = g_ptr_array_new_with_free_func(free_process),
        .threads_by_id = g_hash_table_new(NULL, NULL),
        .processes_by_id = g_hash_table_new(NULL, NULL),
    });
    g_array_set_size(recording->threads, 1);
    return tasks;
}

void rk_perf_tasks_free(RkPerfTasks *tasks)
{
    g_hash_table_unref(tasks->threads_by_id);
    g_hash_table_unref(tasks->processes_by_id);
    g_ptr_array_unref(tasks->threads);
    g_ptr_array_unref(tasks->processes);
    g_free(tasks);
}

static RkImportedProcess *find_process(const RkPerfTasks *tasks, int32_t pid)
{
    return g_hash_table_lookup(tasks->processes_by_id, GINT_TO_POINTER(pid));
}

static RkImportedProcess *start_process(RkPerfTasks *tasks, RkImportedProcess process)
{
    RkImportedProcess *last = find_process(tasks, process.pid), *started = g_memdup2(&process, sizeof process);
    if (last) {
        g_clear_pointer(&last->maps, rk_perf_maps_unref);
        last->end = last->end ? last->end : process.start;
    }
    g_ptr_array_add(tasks->processes, started);
    g_hash_table_insert(tasks->processes_by_id, GINT_TO_POINTER(process.pid), started);
    return started;
}

static RkImportedThread *start_thread(RkPerfTasks *tasks, RkImportedProcess *process, int32_t tid, RkText name)
{
    RkImportedThread *thread = RK_NEW((RkImportedThread){.process = process, .tid = tid, .name = name});
    process->living_threads++;
    g_ptr_array_add(tasks->threads, thread);
    g_hash_table_insert(tasks->threads_by_id, GINT_TO_POINTER(tid), thread);
    return thread;
}

RkImportedThread *rk_perf_tasks_find(const RkPerfTasks *tasks, int32_t tid)
{
    return g_hash_table_lookup(tasks->threads_by_id, GINT_TO_POINTER(tid));
}

RkImportedThread *rk_perf_tasks_thread(RkPerfTasks *tasks, int32_t pid, int32_t tid, int64_t time)
{
    RkImportedProcess *process = find_process(tasks, pid);
    if (!process) {
        RkText name = pid == 0 ? rk_catalog_add_text(rk_dataset_edit_catalog(tasks->dataset), "swapper") : 0;
        process = start_process(tasks, (RkImportedProcess){.pid = pid, .name = name, .start = time});
    }
    RkImportedThread *thread = rk_perf_tasks_find(tasks, tid);
    return thread && thread->process == process ? thread : start_thread(tasks, process, tid, process->name);
}

void rk_perf_tasks_fork(RkPerfTasks *tasks, const RkImportedThread *parent, int32_t pid, int32_t tid, bool shares_maps,
                        int64_t time)
{
    RkImportedProcess *process = parent->process;
    if (pid != process->pid)
        process = start_process(tasks, (RkImportedProcess){.pid = pid,
                                                           .parent_pid = process->pid,
                                                           .name = shares_maps ? process->name : 0,
                                                           .maps = shares_maps ? rk_perf_maps_ref(process->maps) : NULL,
                                                           .is_descendant = shares_maps,
                                                           .start = time});
    const RkImportedThread *known = rk_perf_tasks_find(tasks, tid);
    if (!known || known->process != process || known->has_exited)
        start_thread(tasks, process, tid, parent->name);
}

RkImportedThread *rk_perf_tasks_exec(RkPerfTasks *tasks, RkImportedThread *thread, bool keeps_maps, int64_t time)
{
    const RkImportedProcess *last = thread->process;
    RkImportedProcess next = {.pid = last->pid,
                              .parent_pid = last->parent_pid,
                              .maps = keeps_maps ? rk_perf_maps_ref(last->maps) : NULL,
                              .began_with_exec = true,
                              .is_descendant = last->is_descendant || last->began_with_exec,
                              .start = time};
    return start_thread(tasks, start_process(tasks, next), thread->tid, 0);
}

void rk_perf_tasks_exit(RkPerfTasks *tasks, RkImportedThread *thread, int64_t time)
{
    if (thread->has_exited)
        return;
    thread->has_exited = true;
    if (--thread->process->living_threads > 0)
        return;
    thread->process->end = time;
    RkImportedProcess **oldest = &tasks->ended[tasks->ended_count++ % RK_PERF_LINGERING];
    if (*oldest && (*oldest)->living_threads == 0)
        g_clear_pointer(&(*oldest)->maps, rk_perf_maps_unref);
    *oldest = thread->process;
}

int64_t rk_perf_tasks_row(RkPerfTasks *tasks, RkImportedThread *thread)
{
    if (thread->row)
        return thread->row;
    RkImportedProcess *process = thread->process;
    if (!process->number) {
        process->number = rk_dataset_add_process(tasks->dataset);
        tasks->processes_with_packets++;
    }
    RkThread row = {{[RK_SOURCE_THREAD_NUMBER] = thread->tid == process->pid ? 1 : 1 + ++process->other_threads}};
    thread->row = tasks->recording->threads->len;
    g_array_append_val(tasks->recording->threads, row);
    return thread->row;
}

void rk_perf_tasks_finish(RkPerfTasks *tasks, int64_t end)
{
    for (size_t i = 0; i < tasks->threads->len; i++) {
        const RkImportedThread *thread = tasks->threads->pdata[i];
        const RkImportedProcess *process = thread->process;
        if (!thread->row)
            continue;
        int64_t *values = g_array_index(tasks->recording->threads, RkThread, thread->row).values;
        values[RK_SOURCE_TID] = thread->tid;
        values[RK_SOURCE_THREAD_NAME] = thread->name;
        values[RK_SOURCE_PID] = process->pid;
        values[RK_SOURCE_PARENT_PID] = process->parent_pid;
        values[RK_SOURCE_PROCESS_NAME] = values[RK_SOURCE_COMMAND_LINE] = process->name; // arguments are not recorded
        values[RK_SOURCE_PROCESS_NUMBER] = process->number;
        values[RK_SOURCE_IS_DESCENDANT] = process->is_descendant;
        values[RK_SOURCE_PROCESS_START] = process->start;
        values[RK_SOURCE_PROCESS_END] = process->end ? process->end : end;
        values[RK_SOURCE_PROCESS_LIFE] = values[RK_SOURCE_PROCESS_END] - process->start;
    }
    rk_dataset_set_fact(tasks->dataset, "processes", "Processes", "%zu", tasks->processes_with_packets);
    rk_dataset_set_fact(tasks->dataset, "threads", "Threads", "%u", tasks->recording->threads->len - 1);
}
