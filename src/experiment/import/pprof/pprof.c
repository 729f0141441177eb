// pprof profiles: each sample type is a counter, and each of a sample's values that is not 0 is a packet.
#include "experiment/base/error.h"
#include "experiment/import/packet_sink.h"
#include "experiment/import/pprof/locations.h"
#include "experiment/import/pprof/sample_labels.h"
#include "experiment/import/weights.h"

#include <inttypes.h>
#include <math.h>

enum { STACK, TAG, VALUE, SAMPLES, LABELS, COLUMN_LIMIT = LABELS + RK_PPROF_LABEL_LIMIT };
enum { TYPE_LIMIT = 256, NO_TYPE = TYPE_LIMIT, COMMENTS_LIMIT = 1 << 12 };

typedef struct {
    uint32_t tag;
    int64_t scale;
    int64_t magnitude;       // of its values so far
    size_t counted, sampled; // see `pair_types`
} SampleType;

typedef struct {
    RkDataset *dataset;
    RkPprofReader *reader;
    SampleType types[TYPE_LIMIT]; // in the order of a sample's values
    size_t type_count;
    RkPprofLabels *labels;
    RkPprofStacks *stacks;
    const char *columns[COLUMN_LIMIT];
    RkPacketSink *sinks[RK_SIDE_SUBTRACTED + 1]; // each NULL until it is needed
    uint64_t samples, packets;
} Import;

static void add_type(Import *import, const RkPprof__ValueType *given, uint32_t *tags)
{
    size_t count = import->type_count++;
    SampleType *type = &import->types[count];
    RkValueKind kind = rk_pprof_unit(rk_pprof_text(import->reader, given->unit_text), &type->scale);
    type->tag = tags[count] =
        rk_add_foreign_counter(import->dataset, rk_pprof_text(import->reader, given->type_text), kind, tags, count);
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
    uint32_t tags[TYPE_LIMIT] = {0};
    add_type(import, tables->sample_types[chief], tags);
    for (size_t i = 0; i < tables->n_sample_types; i++)
        if (i != chief)
            add_type(import, tables->sample_types[i], tags);
    SampleType first = import->types[0];
    memmove(import->types, import->types + 1, chief * sizeof first);
    import->types[chief] = first;
}

static RkPacketSink *sink_of(Import *import, RkSide side)
{
    if (!import->sinks[side]) {
        RkRecording *recording = rk_dataset_add_recording(import->dataset);
        recording->side = side;
        import->sinks[side] = rk_packet_sink_new(import->dataset, recording, RK_PACKET_HWC, import->columns,
                                                 LABELS + import->labels->count);
    }
    return import->sinks[side];
}

// `pprof -diff_base` negates the values of the baseline's samples, and gives them this label.
static bool is_of_base(const RkPprofReader *reader, const RkPprof__Sample *sample)
{
    for (size_t i = 0; i < sample->n_labels; i++)
        if (g_str_equal(rk_pprof_text(reader, sample->labels[i]->key_text), "pprof::base") &&
            g_str_equal(rk_pprof_text(reader, sample->labels[i]->value_text), "true"))
            return true;
    return false;
}

static bool add_packet(Import *import, int64_t *cells, bool is_subtracted, GError **error)
{
    import->packets++;
    if (!rk_packet_sink_add(sink_of(import, is_subtracted ? RK_SIDE_SUBTRACTED : RK_SIDE_OWN), cells, error))
        return false;
    cells[VALUE] = -cells[VALUE];
    return !is_subtracted || rk_packet_sink_add(sink_of(import, RK_SIDE_BASELINE), cells, error);
}

static bool has_unit(const RkPprofReader *reader, size_t type, const char *unit)
{
    return type < reader->tables->n_sample_types &&
           g_str_equal(rk_pprof_text(reader, reader->tables->sample_types[type]->unit_text), unit);
}

// Types come in pairs, such as a count of objects and then their bytes, of which one is sampled once in each period.
// Finds those two for the type at `index`; NO_TYPE for one that there is not.
static void pair_types(const RkPprofReader *reader, size_t index, SampleType *type)
{
    const RkPprof__Profile *tables = reader->tables;
    size_t counted = has_unit(reader, index, "count") ? index : index - 1;
    bool is_counted = has_unit(reader, counted, "count");
    const char *unit = tables->period_type ? rk_pprof_text(reader, tables->period_type->unit_text) : "";
    size_t sampled = has_unit(reader, index, unit) || !is_counted ? index : counted + !has_unit(reader, counted, unit);
    type->counted = is_counted ? counted : NO_TYPE;
    type->sampled = tables->period > 0 && has_unit(reader, sampled, unit) ? sampled : NO_TYPE;
}

// How many samples lie behind a value. No more can have been sampled than were counted.
static int64_t count_samples(const RkPprofReader *reader, const RkPprof__Sample *sample, const SampleType *type)
{
    double samples = type->counted == NO_TYPE ? INFINITY : fabs((double)sample->values[type->counted]);
    if (type->sampled != NO_TYPE)
        samples = fmin(samples, fabs((double)sample->values[type->sampled]) / (double)reader->tables->period);
    return samples >= 1 && samples < 0x1p62 ? llround(samples) : 1;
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
        cells[SAMPLES] = count_samples(import->reader, sample, type);
        if (!add_packet(import, cells, is_of_base(import->reader, sample), error))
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
    g_autoptr(RkPprofStacks) stacks = rk_pprof_stacks_new(dataset, reader);
    Import import = {.dataset = dataset,
                     .reader = reader,
                     .labels = labels,
                     .stacks = stacks,
                     .columns = {[STACK] = "STACKID", [TAG] = "HWCTAG", [VALUE] = "HWCINT", [SAMPLES] = "HWCSAMPLES"}};
    memcpy(import.columns + LABELS, labels->columns, sizeof labels->columns);
    sink_of(&import, RK_SIDE_OWN);
    add_types(&import);
    for (size_t i = 0; i < type_count; i++)
        pair_types(reader, i, &import.types[i]);
    bool is_read = rk_pprof_each_sample(reader, add_sample, &import, error);
    for (size_t side = 0; side < G_N_ELEMENTS(import.sinks); side++) {
        is_read = is_read && (!import.sinks[side] || rk_packet_sink_flush(import.sinks[side], error));
        g_clear_pointer(&import.sinks[side], rk_packet_sink_free);
    }
    if (!is_read)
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
