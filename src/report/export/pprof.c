// pprof's gzipped protocol buffer. Messages that follow each other merge, so it is written one entry at a time.
#include "experiment/import/pprof/profile.pb-c.h"
#include "report/base/error.h"
#include "report/base/interrupt.h"
#include "report/export/profile.h"
#include "report/render/text.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>
#include <zlib.h>

#define MESSAGE(type) .base = PROTOBUF_C_MESSAGE_INIT(&rk_pprof__##type##__descriptor)
#define PUT(writer, ...) put(writer, &(RkPprof__Profile){MESSAGE(profile), __VA_ARGS__})

typedef struct {
    const RkProperty *property;
    const char *key;
} Label;

typedef struct {
    const RkProfile *profile;
    const RkExportStacks *stacks;
    Label labels[RK_MAX_KEYS - 1];
    size_t label_count;
    GHashTable *texts;  // their indexes
    bool *is_location;  // by frame: it is the innermost of a location, whose id is its number plus 1
    RkPaths *functions; // of a function and then a file; the number of such a path is an id
    GByteArray *packed;
    gzFile out;
} Writer;

static void put(const Writer *writer, const RkPprof__Profile *part)
{
    g_byte_array_set_size(writer->packed, rk_pprof__profile__get_packed_size(part));
    gzwrite(writer->out, writer->packed->data, rk_pprof__profile__pack(part, writer->packed->data));
}

static int64_t text_index(const Writer *writer, const char *text)
{
    void *known = NULL;
    if (g_hash_table_lookup_extended(writer->texts, text, NULL, &known))
        return GPOINTER_TO_UINT(known);
    unsigned index = g_hash_table_size(writer->texts);
    g_hash_table_insert(writer->texts, g_strdup(text), GUINT_TO_POINTER(index));
    g_autofree char *valid = rk_text_valid(text);
    PUT(writer, .n_texts = 1, .texts = &(ProtobufCBinaryData){strlen(valid), (uint8_t *)valid});
    return index;
}

static void add_label(Writer *writer, RkSession *session, Label label)
{
    if (writer->label_count < G_N_ELEMENTS(writer->labels))
        writer->labels[writer->label_count++] = label;
    else
        rk_session_warn(session, "a pprof export keeps %zu labels, so it lacks `%s`", writer->label_count, label.key);
}

static bool has_property(const RkDataset *dataset, const char *name)
{
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        if (rk_dataset_packet_count(dataset, type) > 0 && rk_dataset_has_property(dataset, type, rk_schema_find(name)))
            return true;
    return false;
}

// Those that came from pprof go back to it.
static void choose_labels(Writer *writer, RkSession *session)
{
    static const char *const own[][2] = {{"THRNAME", "thread"}, {"TID", "tid"}, {"PID", "pid"}, {"REGION", "region"}};
    size_t first = RK_COUNT_OF(rk_schema_properties), count = 0;
    const RkProperty *properties = rk_dataset_properties(session->dataset, &count);
    for (size_t i = first; i < count; i++)
        if (properties[i].packet_types)
            add_label(writer, session, (Label){&properties[i], properties[i].name});
    for (size_t i = 0; i < G_N_ELEMENTS(own) && has_property(session->dataset, "TID"); i++)
        add_label(writer, session, (Label){rk_schema_find(own[i][0]), own[i][1]});
}

static RkPprof__Label make_label(const Writer *writer, const Label *label, int64_t value)
{
    static const char *const units[] = {[RK_VALUE_NUMBER] = "",
                                        [RK_VALUE_BYTES] = "bytes",
                                        [RK_VALUE_NANOSECONDS] = "nanoseconds",
                                        [RK_VALUE_MICROSECONDS] = "microseconds"};
    RkPprof__Label made = {MESSAGE(label), .key_text = text_index(writer, label->key)};
    if (label->property->kind == RK_VALUE_TEXT) {
        made.value_text = text_index(writer, rk_catalog_text(writer->stacks->catalog, value));
    } else {
        made.number = value;
        made.unit_text = text_index(writer, units[label->property->kind]);
    }
    return made;
}

static void list_locations(const Writer *writer, uint32_t path, GArray *ids)
{
    const RkPaths *paths = writer->stacks->paths;
    g_array_set_size(ids, 0);
    for (bool is_inside = false; path != 0; path = rk_paths_parent(paths, path)) {
        if (!is_inside) {
            writer->is_location[rk_paths_function(paths, path)] = true;
            g_array_append_vals(ids, &(uint64_t){rk_paths_function(paths, path) + 1ULL}, 1);
        }
        is_inside = rk_export_stacks_leaf(writer->stacks, path)->is_inlined;
    }
}

static void put_samples(const Writer *writer)
{
    const RkProfile *profile = writer->profile;
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autofree int64_t *values = g_new0(int64_t, profile->metrics->len);
    RkPprof__Label labels[RK_MAX_KEYS], *label_list[RK_MAX_KEYS];
    for (size_t i = 0; i < profile->samples->len && !rk_is_interrupted(); i++) {
        const RkSample *source = rk_profile_sample(profile, i);
        list_locations(writer, source->path, ids);
        for (size_t metric = 0; metric < profile->metrics->len; metric++)
            values[metric] = llround(rk_profile_value(profile, i, metric));
        RkPprof__Sample sample = {MESSAGE(sample), ids->len, (uint64_t *)ids->data, profile->metrics->len, values, 0,
                                  label_list};
        for (size_t j = 0; j < writer->label_count; j++) {
            int64_t value = rk_values_key(profile->groups, source->group, j + 1);
            if (value != 0) {
                labels[j] = make_label(writer, &writer->labels[j], value);
                label_list[sample.n_labels++] = &labels[j];
            }
        }
        PUT(writer, .n_samples = 1, .samples = (RkPprof__Sample *[]){&sample});
    }
}

// pprof takes a line's file from its function, so a function is listed for each file that it has lines in. It would cut
// the brackets from a name that equals its symbol.
static uint64_t function_id(const Writer *writer, const RkExportFrame *frame)
{
    size_t known = rk_paths_count(writer->functions);
    uint32_t id = rk_paths_add(writer->functions, rk_paths_add(writer->functions, 0, frame->function), frame->file);
    if (id < known)
        return id;
    RkExportFunction source = rk_export_stacks_function(writer->stacks, frame->function);
    RkPprof__Function function = {MESSAGE(function), .id = id, .name_text = text_index(writer, source.name)};
    function.symbol_text = g_str_equal(source.name, source.symbol) ? 0 : text_index(writer, source.symbol);
    function.file_text =
        text_index(writer, frame->file ? rk_catalog_text(writer->stacks->catalog, frame->file) : source.file);
    PUT(writer, .n_functions = 1, .functions = (RkPprof__Function *[]){&function});
    return id;
}

// The frames of one address follow each other, outermost first.
static void put_location(const Writer *writer, size_t innermost)
{
    const RkExportFrame *frame = &g_array_index(writer->stacks->frames, RkExportFrame, innermost);
    size_t count = 1;
    while ((frame - count + 1)->is_inlined)
        count++;
    g_autofree RkPprof__Line *lines = g_new(RkPprof__Line, count);
    g_autofree RkPprof__Line **line_list = g_new(RkPprof__Line *, count);
    for (size_t i = 0; i < count; i++) {
        const RkExportFrame *outer = frame - i;
        lines[i] = (RkPprof__Line){MESSAGE(line), function_id(writer, outer), outer->line};
        line_list[i] = &lines[i];
    }
    uint32_t object = rk_export_stacks_function(writer->stacks, frame->function).object;
    RkPprof__Location location = {MESSAGE(location), innermost + 1, object + 1ULL, frame->address, count, line_list};
    PUT(writer, .n_locations = 1, .locations = (RkPprof__Location *[]){&location});
}

// A mapping of all addresses tells pprof that they are the file's own.
static void put_mapping(const Writer *writer, uint32_t number)
{
    const RkCatalog *catalog = writer->stacks->catalog;
    const RkObject *object = &rk_catalog_objects(catalog, NULL)[number];
    RkPprof__Mapping mapping = {MESSAGE(mapping), .id = number + 1ULL, .limit = UINT64_MAX};
    mapping.path_text = text_index(writer, rk_catalog_text(catalog, object->path));
    mapping.build_id_text = text_index(writer, rk_catalog_text(catalog, object->build_id));
    mapping.has_functions = mapping.has_files = mapping.has_lines = mapping.has_inlined_frames = true;
    PUT(writer, .n_mappings = 1, .mappings = (RkPprof__Mapping *[]){&mapping});
}

// Programs come before libraries, since pprof names a profile after its first mapping.
static void put_mappings(const Writer *writer)
{
    const RkCatalog *catalog = writer->stacks->catalog;
    size_t count = 0;
    const RkObject *objects = rk_catalog_objects(catalog, &count);
    g_autofree bool *is_used = g_new0(bool, count);
    for (size_t i = 0; i < writer->stacks->functions->len; i++)
        is_used[rk_catalog_functions(catalog, NULL)[g_array_index(writer->stacks->functions, size_t, i)].object] = true;
    for (int programs = 1; programs >= 0; programs--) {
        for (size_t i = 0; i < count; i++) {
            const char *name = rk_catalog_text(catalog, objects[i].name);
            if (is_used[i] && (*name && *name != '[' && !strstr(name, ".so")) == programs)
                put_mapping(writer, i);
        }
    }
}

static void put_header(const Writer *writer, const RkExport *export, const char *const *units)
{
    const RkMetric *const *metrics = (const RkMetric *const *)writer->profile->metrics->pdata;
    // By this start, rk_file_kind tells an export from a recording.
    PUT(writer, .n_texts = 1, .texts = &(ProtobufCBinaryData){0});
    g_hash_table_insert(writer->texts, g_strdup(""), NULL);
    for (size_t i = 0; i < writer->profile->metrics->len; i++) {
        RkPprof__ValueType type = {MESSAGE(value_type), .type_text = text_index(writer, metrics[i]->name)};
        type.unit_text = text_index(writer, units[i]);
        PUT(writer, .n_sample_types = 1, .sample_types = (RkPprof__ValueType *[]){&type});
    }
    double duration = rk_dataset_summary(export->session->dataset).duration * 1e9;
    PUT(writer, .default_sample_type_text = text_index(writer, metrics[0]->name),
        .duration_nanos = duration > 0 && duration < 0x1p63 ? llround(duration) : 0);
    for (size_t i = 0; i < export->report->captions->len; i++)
        PUT(writer, .n_comments_text = 1,
            .comments_text = &(int64_t){text_index(writer, export->report->captions->pdata[i])});
}

// Closing tells only of its own failure.
static bool close_stream(const Writer *writer)
{
    int status = Z_OK;
    gzerror(writer->out, &status);
    return gzclose(writer->out) == Z_OK && status == Z_OK;
}

bool rk_export_pprof(const RkExport *export, GError **error)
{
    Writer writer = {0};
    choose_labels(&writer, export->session);
    RkProfileShape shape = {.grain = RK_BY_ADDRESS, .allows_negative = true};
    for (size_t i = 0; i < writer.label_count; i++)
        shape.labels[i] = writer.labels[i].property->name;
    g_autoptr(RkProfile) profile = rk_profile_new(export, &shape, error);
    g_autofree const char **units = profile ? rk_profile_make_whole(profile, export, error) : NULL;
    if (!units)
        return false;
    writer.profile = profile;
    writer.stacks = profile->stacks;
    g_autoptr(GHashTable) texts = writer.texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree bool *is_location = writer.is_location = g_new0(bool, writer.stacks->frames->len);
    g_autoptr(RkPaths) functions = writer.functions = rk_paths_new();
    g_autoptr(GByteArray) packed = writer.packed = g_byte_array_new();
    writer.out = gzdopen(dup(fileno(export->out)), "wb1");
    if (writer.out) {
        put_header(&writer, export, units);
        put_mappings(&writer);
        put_samples(&writer);
        for (size_t frame = 0; frame < writer.stacks->frames->len; frame++)
            if (is_location[frame])
                put_location(&writer, frame);
    }
    return (writer.out && close_stream(&writer)) ||
           rk_refuse(error, "cannot write to %s: %s", export->path, g_strerror(errno));
}
