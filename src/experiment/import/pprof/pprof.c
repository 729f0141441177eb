// pprof profiles: each sample type is a counter, and each of a sample's values that is not 0 is a packet.
#include "experiment/error.h"
#include "experiment/import/pprof/labels.h"
#include "experiment/import/pprof/stacks.h"
#include "experiment/import/spool.h"

#include <inttypes.h>
#include <math.h>

enum { STACK, TAG, VALUE, LABELS, COLUMN_LIMIT = LABELS + RK_PPROF_LABEL_LIMIT };
enum { TYPE_LIMIT = 256, COMMENTS_LIMIT = 1 << 12 };

typedef struct {
    uint32_t tag;
    int64_t scale;
    int64_t magnitude; // of its values so far
} SampleType;

typedef struct {
    RkDataset *dataset;
    RkPprofReader *reader;
    SampleType types[TYPE_LIMIT]; // in the order of a sample's values
    size_t type_count;
    RkPprofLabels *labels;
    RkPprofStacks *stacks;
    RkPacketSink *sink;
    uint64_t samples, packets;
} Import;

static bool is_name_taken(const Import *import, const char *name, RkValueKind kind)
{
    size_t count;
    const RkCounter *counters = rk_dataset_counters(import->dataset, &count);
    for (size_t i = 0; i < import->type_count; i++)
        if (g_str_equal(counters[import->types[i].tag].name, name))
            return true;
    for (size_t i = 0; i < count; i++)
        if (g_str_equal(counters[i].name, name) && counters[i].kind != kind)
            return true;
    return g_strv_contains((const char *[]){"name", "size", "address", "all", "any", "hwc", "default", NULL}, name);
}

static void add_type(Import *import, const RkPprof__ValueType *given)
{
    const char *title = rk_pprof_text(import->reader, given->type_text);
    SampleType type = {0};
    RkValueKind kind = rk_pprof_unit(rk_pprof_text(import->reader, given->unit_text), &type.scale);
    g_autofree char *stem = rk_spell_name(title, "value");
    g_autofree char *name = g_strdup(stem);
    for (unsigned number = 2; is_name_taken(import, name, kind); number++) {
        g_free(name);
        name = g_strdup_printf("%s_%u", stem, number);
    }
    type.tag = rk_dataset_add_counter(import->dataset, &(RkCounter){name, name, kind, NULL});
    import->types[import->type_count++] = type;
}

// The one that pprof shows unless it is told otherwise.
static size_t find_default_type(const RkPprofReader *reader)
{
    const RkPprof__Profile *tables = reader->tables;
    const char *wanted = rk_pprof_text(reader, tables->default_sample_type_text);
    size_t index = 0;
    while (index + 1 < tables->n_sample_types &&
           !(*wanted && g_str_equal(rk_pprof_text(reader, tables->sample_types[index]->type_text), wanted)))
        index++;
    return index;
}

// Reports are sorted by the first counter.
static void add_types(Import *import)
{
    const RkPprof__Profile *tables = import->reader->tables;
    size_t chief = find_default_type(import->reader);
    add_type(import, tables->sample_types[chief]);
    for (size_t i = 0; i < tables->n_sample_types; i++)
        if (i != chief)
            add_type(import, tables->sample_types[i]);
    SampleType first = import->types[0];
    memmove(import->types, import->types + 1, chief * sizeof first);
    import->types[chief] = first;
}

static bool add_sample(void *context, const RkPprof__Sample *sample, GError **error)
{
    Import *import = context;
    if (sample->n_values != import->type_count)
        return rk_fail(error, RK_EXPERIMENT_ERROR_DAMAGED, "it has %zu values, but the profile has %zu sample types",
                       sample->n_values, import->type_count);
    int64_t cells[COLUMN_LIMIT];
    cells[STACK] = rk_pprof_stacks_add(import->stacks, sample);
    rk_pprof_labels_read(import->labels, sample, cells + LABELS);
    import->samples++;
    for (size_t i = 0; i < import->type_count; i++) {
        SampleType *type = &import->types[i];
        if (sample->values[i] == 0)
            continue;
        if (__builtin_mul_overflow(sample->values[i], type->scale, &cells[VALUE]) || cells[VALUE] == INT64_MIN ||
            __builtin_add_overflow(type->magnitude, ABS(cells[VALUE]), &type->magnitude))
            return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "the values add up to more than %" PRId64, INT64_MAX);
        cells[TAG] = type->tag;
        import->packets++;
        if (!rk_packet_sink_add(import->sink, cells, error))
            return false;
    }
    return true;
}

static void describe(const Import *import)
{
    RkDataset *dataset = import->dataset;
    const RkPprofReader *reader = import->reader;
    const RkPprof__Profile *tables = reader->tables;
    if (tables->n_mappings > 0 && *rk_pprof_text(reader, tables->mappings[0]->path_text))
        rk_dataset_set_fact(dataset, "command", "Command", "%s", rk_pprof_text(reader, tables->mappings[0]->path_text));
    rk_dataset_set_date(dataset, tables->time_nanos / 1000000000);
    if (tables->period_type && tables->period)
        rk_dataset_set_fact(dataset, "period", "Period", "%" PRId64 " %s of %s", tables->period,
                            rk_pprof_text(reader, tables->period_type->unit_text),
                            rk_pprof_text(reader, tables->period_type->type_text));
    g_autoptr(GString) comments = g_string_new(NULL);
    for (size_t i = 0; i < tables->n_comments_text && comments->len < COMMENTS_LIMIT; i++)
        g_string_append_printf(comments, "%s%s", i ? "; " : "", rk_pprof_text(reader, tables->comments_text[i]));
    if (comments->len > 0)
        rk_dataset_set_fact(dataset, "note", "Note", "%s", comments->str);
    rk_dataset_set_fact(dataset, "format", "Format", "pprof profile");
    if (tables->duration_nanos > 0)
        rk_dataset_set_fact(dataset, "duration", "Duration", "%.3f s", tables->duration_nanos / 1e9);
    rk_dataset_set_fact(dataset, "packets", "Packets", "%" PRIu64, import->packets);
}

static void summarise(const Import *import)
{
    const RkPprofReader *reader = import->reader;
    uint64_t dangling = rk_pprof_stacks_dangling(import->stacks);
    bool lacks_texts = reader->texts->len == 0;
    if (reader->is_cut || lacks_texts)
        rk_dataset_warn(import->dataset,
                        "%s is cut short after %" PRIu64 " bytes of the profile: its first %" PRIu64
                        " samples are read, and %s",
                        reader->path, reader->size, import->samples,
                        lacks_texts ? "all names are missing" : "names that came later are missing");
    else if (dangling > 0)
        rk_dataset_warn(import->dataset,
                        "%s refers %" PRIu64 " times to a location, function or mapping that it lacks; such frames "
                        "are <Unknown>",
                        reader->path, dangling);
    int64_t duration = reader->tables->duration_nanos;
    rk_dataset_add_summary(import->dataset, (RkRunSummary){.duration = duration > 0 ? duration / 1e9 : NAN,
                                                           .exit_status = NAN,
                                                           .lost = NAN,
                                                           .partial = reader->is_cut || lacks_texts || dangling > 0});
}

static bool import_pprof(RkDataset *dataset, const RkImportFile *file, GError **error)
{
    g_autoptr(RkPprofReader) reader = rk_pprof_reader_new(file, error);
    if (!reader)
        return false;
    size_t type_count = reader->tables->n_sample_types;
    if (type_count == 0 || type_count > TYPE_LIMIT)
        return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "%s %s %zu sample types; a pprof profile needs 1 to %d",
                       file->path, reader->is_cut ? "is cut short, and so has" : "has", type_count, TYPE_LIMIT);
    g_autoptr(RkPprofLabels) labels = rk_pprof_labels_new(dataset, reader, error);
    if (!labels)
        return false;
    const char *columns[COLUMN_LIMIT] = {[STACK] = "STACKID", [TAG] = "HWCTAG", [VALUE] = "HWCINT"};
    g_autoptr(RkPacketSink) sink =
        rk_packet_sink_new(dataset, rk_dataset_add_recording(dataset), RK_PACKET_HWC, columns,
                           LABELS + rk_pprof_labels_columns(labels, columns + LABELS));
    g_autoptr(RkPprofStacks) stacks = rk_pprof_stacks_new(dataset, reader);
    Import import = {.dataset = dataset, .reader = reader, .labels = labels, .stacks = stacks, .sink = sink};
    add_types(&import);
    if (!rk_pprof_each_sample(reader, add_sample, &import, error) || !rk_packet_sink_flush(sink, error))
        return false;
    describe(&import);
    summarise(&import);
    return true;
}

const RkImporter rk_pprof_importer = {
    .description = "pprof profiles",
    .recognises = rk_pprof_recognises,
    .import = import_pprof,
};
