// perf.data, as Linux's perf and OpenHarmony's hiperf write it. Each sample becomes an `hwc` packet for each event.
#include "experiment/import/perf/import.h"

#include "experiment/base/error.h"

// A column is there if some event has one of its sample fields.
static const struct {
    const char *name;
    uint64_t fields;
} columns[RK_PERF_COLUMNS] = {
    {"HWCTAG", UINT64_MAX},
    {"HWCINT", UINT64_MAX},
    {"STACKID", UINT64_MAX},
    {"MSTATE", UINT64_MAX},
    {RK_TIME_COLUMN, PERF_SAMPLE_TIME},
    {RK_THREAD_COLUMN, PERF_SAMPLE_TID},
    {"CPUID", PERF_SAMPLE_CPU},
    {"VIRTPC", PERF_SAMPLE_IP},
    {"VADDR", PERF_SAMPLE_ADDR},
    {"PADDR", PERF_SAMPLE_PHYS_ADDR},
};

enum { TAG_COLUMN, WEIGHT_COLUMN };

// Over all processes. A fork multiplies them at no cost in the file.
enum { MAPPING_LIMIT = 4000000 };

static void start_packets(RkPerfImport *import)
{
    uint64_t fields = PERF_SAMPLE_IDENTIFIER;
    for (size_t i = 0; i < import->header->events->len; i++)
        fields |= ((const RkPerfEvent *)import->header->events->pdata[i])->attr.sample_type;
    size_t count = 0;
    for (size_t i = 0; i < RK_PERF_COLUMNS; i++) {
        import->has_column[i] = fields & columns[i].fields;
        if (import->has_column[i])
            import->column_names[count++] = columns[i].name;
    }
    import->sink = rk_packet_sink_new(import->dataset, import->recording, RK_PACKET_HWC, import->column_names, count);
    import->off_cpu = rk_off_cpu_new(import->dataset, import->recording, import->header, import->tasks);
}

static bool add_packet(RkPerfImport *import, const RkPerfRecord *record, const RkPerfEvent *event, uint64_t weight,
                       int64_t *values, GError **error)
{
    if (!rk_perf_counters_charge(import->counters, event, weight, &values[TAG_COLUMN]))
        return rk_perf_damaged(import->input->path, record->offset, error,
                               "the periods of an event add up to more than 63 bits hold");
    values[WEIGHT_COLUMN] = weight;
    import->packets++;
    return rk_packet_sink_add(import->sink, values, error);
}

// A group's leader has read all its members, and each is charged with what it has gained.
static bool add_readings(RkPerfImport *import, const RkPerfRecord *record, RkPerfSample *sample, int64_t thread,
                         int64_t *values, GError **error)
{
    uint64_t id, count;
    while (rk_perf_sample_next_reading(sample, record->event->attr.read_format, &id, &count)) {
        const RkPerfEvent *member = rk_perf_header_event(import->header, id);
        uint64_t gain = rk_perf_counters_gain(import->counters, id, record->event->attr.inherit ? thread : 0, count);
        import->strays += !member;
        if (member && gain && !add_packet(import, record, member, gain, values, error))
            return false;
    }
    return true;
}

static bool add_sample(RkPerfImport *import, const RkPerfRecord *record, RkPerfSample *sample, GError **error)
{
    if (!import->sink)
        start_packets(import);
    import->samples++;
    sample->chain = rk_deferred_chains_complete(import->stream.deferred, sample->chain);
    RkImportedThread *thread = rk_perf_tasks_thread(import->tasks, sample->pid, sample->tid, import->now);
    int64_t row = rk_perf_tasks_row(import->tasks, thread);
    uint32_t stack = rk_perf_stacks_add(import->stacks, record, sample, thread->process->maps, import->kernel_maps);
    if (import->off_cpu && !rk_off_cpu_sample(import->off_cpu, record, sample, thread, stack, import->now, error))
        return false;

    int64_t values[RK_PERF_COLUMNS] = {
        0,
        0,
        stack,
        rk_perf_sample_state(record, sample),
        import->now,
        row,
        sample->cpu,
        sample->ip,
        sample->address,
        sample->physical_address,
    };
    for (size_t i = 0, count = 0; i < RK_PERF_COLUMNS; i++)
        if (import->has_column[i])
            values[count++] = values[i];
    if (rk_bytes_left(sample->readings) && record->event->attr.read_format & PERF_FORMAT_ID)
        return add_readings(import, record, sample, row, values, error);
    return add_packet(import, record, record->event, sample->period, values, error);
}

static void set_time(RkPerfImport *import, int64_t time)
{
    if (!import->recording->raw_start)
        import->recording->raw_start = time;
    import->now = MAX(0, time - import->recording->raw_start);
    import->end = MAX(import->end, import->now);
}

static bool take_record(void *context, const RkPerfRecord *record, GError **error)
{
    RkPerfImport *import = context;
    if (!record->event) {
        import->strays++;
        return true;
    }
    // simpleperf dates a mapping of a JIT compiler's code by its compilation, which may be days before the recording.
    bool is_mapping = record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
    if (record->time && (import->recording->raw_start || !is_mapping))
        set_time(import, record->time);
    bool is_switch = record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    bool is_change = record->type != PERF_RECORD_SAMPLE && !is_switch;
    RkPerfSample sample;
    if (!(is_change ? rk_perf_apply_sideband(import, record) : rk_perf_record_decode(record, import->header, &sample)))
        return rk_perf_record_refuse(record, import->input->path, error);
    if (is_change)
        return import->census.mappings <= MAPPING_LIMIT ||
               rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "%s has more mappings at one time than the limit of %d",
                       import->input->path, MAPPING_LIMIT);
    if (!is_switch)
        return add_sample(import, record, &sample, error);
    return !import->off_cpu || !record->time ||
           rk_off_cpu_switch(import->off_cpu, record->misc,
                             rk_perf_tasks_thread(import->tasks, sample.pid, sample.tid, import->now), import->now,
                             error);
}

static bool finish(RkPerfImport *import, GError **error)
{
    if (import->header->events->len == 0)
        return rk_fail(error, RK_EXPERIMENT_ERROR_CUT, "%s is cut short: it ends before its first event",
                       import->input->path);
    const RkPerfEvent *first = import->header->events->pdata[0];
    if (!import->samples && !first->attr.sample_period)
        return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED,
                       "%s holds the counts of `perf stat`, and no samples; make it with `perf record`",
                       import->input->path);
    if (!import->sink)
        start_packets(import);
    rk_perf_counters_update(import->counters);
    if (!rk_packet_sink_flush(import->sink, error) ||
        (import->off_cpu && !rk_off_cpu_finish(import->off_cpu, import->input->path, import->end, error)))
        return false;
    import->recording->host = rk_catalog_add_text(rk_dataset_edit_catalog(import->dataset), import->header->host);
    rk_perf_give_account(import);
    rk_perf_tasks_finish(import->tasks, import->end);
    rk_perf_objects_name(&import->objects);
    return true;
}

static bool import_perf(RkDataset *dataset, const RkImportFile *file, GError **error)
{
    g_auto(RkPerfInput) input = {0};
    g_auto(RkPerfHeader) header = {0};
    if (!rk_perf_input_open(&input, file, error) || !rk_perf_header_read(&header, &input, error))
        return false;
    g_autoptr(GHashTable) embedded_files = rk_embedded_files_read(&header, file->path, error);
    RkHiperfTables *tables = embedded_files ? rk_hiperf_tables_read(&header, file->path, error) : NULL;
    if (!tables)
        return false;
    RkPerfImport import = {
        .dataset = dataset,
        .recording = rk_dataset_add_recording(dataset),
        .input = &input,
        .header = &header,
        .stream = {.take = take_record, .context = &import},
        .objects = {.dataset = dataset, .input = &input, .header = &header, .embedded_files = embedded_files},
        .counters = rk_perf_counters_new(dataset, &header, file->path),
    };
    rk_perf_objects_init(&import.objects);
    import.tasks = rk_perf_tasks_new(dataset, import.recording);
    import.stacks = rk_perf_stacks_new(&import.objects, tables, &import.faults);

    bool succeeded = rk_perf_stream_run(&import.stream, &input, &header, error) && finish(&import, error);

    g_clear_pointer(&import.off_cpu, rk_off_cpu_free);
    rk_packet_sink_free(import.sink);
    rk_perf_stacks_free(import.stacks);
    rk_perf_tasks_free(import.tasks);
    rk_perf_maps_unref(import.kernel_maps);
    rk_perf_counters_free(import.counters);
    rk_perf_objects_clear(&import.objects);
    rk_hiperf_tables_free(tables);
    return succeeded;
}

const RkImporter rk_perf_importer = {
    .description = "perf.data from perf, hiperf or simpleperf",
    .recognises = rk_perf_input_recognises,
    .import = import_perf,
};
