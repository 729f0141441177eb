// What all kinds of event have in common: their files, threads, times and stacks.
#include "experiment/import/gprofng/experiment.h"
#include "experiment/import/gprofng/frame_info.h"
#include <inttypes.h>

static int64_t thread_of(RkGpProcess *process, int64_t tid)
{
    void *number;
    if (g_hash_table_lookup_extended(process->threads, GSIZE_TO_POINTER(tid), NULL, &number))
        return GPOINTER_TO_UINT(number);
    GArray *threads = process->experiment->recording->threads;
    RkThread thread = process->main_thread;
    thread.values[RK_SOURCE_TID] = tid;
    thread.values[RK_SOURCE_THREAD_NUMBER] = g_hash_table_size(process->threads) + 1;
    g_hash_table_insert(process->threads, GSIZE_TO_POINTER(tid), GUINT_TO_POINTER(threads->len));
    return g_array_append_val(threads, thread)->len - 1;
}

void rk_gp_read_common(RkGpProcess *process, const RkGpEvent *event, int64_t *cells)
{
    int64_t tid = rk_gp_field(event, RK_GP_LWPID), key = rk_gp_field(event, RK_GP_FRINFO);
    if (tid != process->tid) {
        process->tid = tid;
        process->thread = thread_of(process, tid);
    }
    process->end = MAX(process->end, event->time);

    cells[RK_GP_STACK] = key ? rk_gp_stacks_find(process->stacks, key, event->time) : 0;
    cells[RK_GP_THREAD] = process->thread;
    cells[RK_GP_TIME] = (int64_t)((uint64_t)event->time - process->experiment->recording->raw_start);
    cells[RK_GP_PROCESSOR] = rk_gp_field(event, RK_GP_CPUID);
    process->experiment->stackless_events += key && !cells[RK_GP_STACK];
}

RkPacketSink *rk_gp_sink(RkGpExperiment *experiment, RkGpKind kind, const char *const *columns, size_t column_count)
{
    static const RkPacketType types[RK_GP_KINDS] = {RK_PACKET_CLOCK, RK_PACKET_HWC, RK_PACKET_SYNC, RK_PACKET_IO,
                                                    RK_PACKET_HEAP};
    if (!experiment->sinks[kind])
        experiment->sinks[kind] =
            rk_packet_sink_new(experiment->dataset, experiment->recording, types[kind], columns, column_count);
    return experiment->sinks[kind];
}

bool rk_gp_replay(RkGpProcess *process, RkGpKind kind, const char *const *columns, size_t column_count, RkGpTake take,
                  void *context, GError **error)
{
    RkGpExperiment *experiment = process->experiment;
    rk_gp_sink(experiment, kind, columns, column_count);
    g_autofree char *path = g_build_filename(process->folder, rk_gp_file_name(kind), NULL);
    g_auto(RkGpFile) file = {0};
    g_autoptr(GError) failure = NULL;
    if (!rk_gp_file_open(&file, path, &failure)) {
        rk_dataset_warn(experiment->dataset, "%s; its packets are missing", failure->message);
        experiment->is_partial = true;
        return true;
    }
    if (!rk_gp_file_replay(&file, process->log->layouts[kind], take, context, error))
        return false;
    rk_gp_check_file(experiment, &file);
    return true;
}

// Warns of the parts of an experiment's files that could not be read.

void rk_gp_check_file(RkGpExperiment *experiment, const RkGpFile *file)
{
    if (file->is_out_of_order)
        rk_dataset_warn(
            experiment->dataset,
            "%s: some events were written too late to be read in order, so a leak or a file's name may be wrong",
            file->path);
    experiment->is_partial |= file->bad_blocks > 0;
    if (file->size % RK_GP_BLOCK_SIZE != 0)
        rk_dataset_warn(experiment->dataset,
                        "%s is cut short at offset %" PRIu64 ": the packets after that are missing", file->path,
                        file->size);
    if (file->bad_blocks > (file->size % RK_GP_BLOCK_SIZE != 0))
        rk_dataset_warn(experiment->dataset,
                        "%s is damaged at offset %" PRIu64 ": packets are missing from %" PRIu64 " of its blocks",
                        file->path, file->first_fault, file->bad_blocks);
}

void rk_gp_check_xml(RkGpExperiment *experiment, const char *folder, const char *name, size_t first_bad_line)
{
    if (first_bad_line == 0)
        return;
    experiment->is_partial = true;
    g_autofree char *path = g_build_filename(folder, name, NULL);
    rk_dataset_warn(experiment->dataset, "%s:%zu: the XML is damaged or cut short; what is whole has been read", path,
                    first_bad_line);
}
