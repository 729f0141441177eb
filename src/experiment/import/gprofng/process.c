#include "experiment/import/gprofng/experiment.h"

#include "experiment/import/gprofng/frame_info.h"

static RkThread main_thread(RkGpExperiment *experiment, const RkGpLog *log, const char *command)
{
    RkCatalog *catalog = rk_dataset_edit_catalog(experiment->dataset);
    g_autofree char *program = g_strndup(command, strcspn(command, " "));
    const char *slash = strrchr(program, '/');
    RkText name = rk_catalog_add_text(catalog, slash ? slash + 1 : program);
    return (RkThread){{
        [RK_SOURCE_THREAD_NUMBER] = 1,
        [RK_SOURCE_TID] = log->pid,
        [RK_SOURCE_THREAD_NAME] = name,
        [RK_SOURCE_PID] = log->pid,
        [RK_SOURCE_PARENT_PID] = log->parent_pid,
        [RK_SOURCE_PROCESS_NAME] = name,
        [RK_SOURCE_COMMAND_LINE] = rk_catalog_add_text(catalog, command),
        [RK_SOURCE_PROCESS_NUMBER] = rk_dataset_add_process(experiment->dataset),
        [RK_SOURCE_IS_DESCENDANT] = experiment->processes > 0,
        [RK_SOURCE_PROCESS_START] = log->start - experiment->recording->raw_start,
    }};
}

bool rk_gp_import_process(RkGpExperiment *experiment, const char *folder, const RkGpLog *log, const char *command,
                          GError **error)
{
    static bool (*const importers[RK_GP_KINDS])(RkGpProcess *, GError **) = {
        rk_gp_import_clock, rk_gp_import_counters, rk_gp_import_sync, rk_gp_import_io, rk_gp_import_heap};
    GArray *all_threads = experiment->recording->threads;
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    RkGpProcess process = {.experiment = experiment,
                           .folder = folder,
                           .log = log,
                           .main_thread = main_thread(experiment, log, command),
                           .first_thread = all_threads->len,
                           .threads = threads,
                           .tid = log->pid,
                           .thread = all_threads->len,
                           .end = log->start + log->end};
    g_hash_table_insert(threads, GSIZE_TO_POINTER(log->pid), GUINT_TO_POINTER(all_threads->len));
    g_array_append_val(all_threads, process.main_thread);
    g_autoptr(RkGpStacks) stacks = rk_gp_stacks_read(&process);
    process.stacks = stacks;
    for (RkGpKind kind = 0; kind < RK_GP_KINDS; kind++)
        if (log->layouts[kind][0].type && !importers[kind](&process, error))
            return false;

    if (!rk_gp_import_usage(&process, error))
        return false;
    rk_gp_weigh_ticks(experiment, folder, log, process.sampled_time);
    for (size_t i = process.first_thread; i < all_threads->len; i++) {
        int64_t *values = g_array_index(all_threads, RkThread, i).values;
        values[RK_SOURCE_PROCESS_END] = process.end - experiment->recording->raw_start;
        values[RK_SOURCE_PROCESS_LIFE] = process.end - log->start;
    }
    for (size_t i = 0; i < log->complaints->len; i++)
        rk_dataset_warn(experiment->dataset, "%s: gprofng's collector reported: %.200s", experiment->path,
                        (const char *)log->complaints->pdata[i]);
    rk_gp_check_xml(experiment, folder, RK_GP_LOG_FILE, log->first_bad_line);
    experiment->end = MAX(experiment->end, process.end);
    experiment->processes++;
    experiment->unfinished_processes += !log->has_ended;
    return true;
}
