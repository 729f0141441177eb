// speedscope's own JSON (https://www.speedscope.app/file-format-schema.json): profiles over shared frames.
// Other tools write a profile for each thread, so those of one unit are one counter. Reckon writes one for each metric.
#include "experiment/base/error.h"
#include "experiment/import/json/document.h"
#include "experiment/import/packet_sink.h"
#include "experiment/import/weights.h"

#include <inttypes.h>
#include <math.h>

enum { STACK, TAG, WHOLE, FRACTION, PROFILE, COLUMNS };
enum { METRIC_LIMIT = 256 };

typedef struct {
    const char *name, *metric;
    RkValueKind kind;
    double scale;
} Unit;

static const Unit units[] = {
    {"none", "samples", RK_VALUE_NUMBER, 1},
    {"bytes", "bytes", RK_VALUE_BYTES, 1},
    {"nanoseconds", "time", RK_VALUE_NANOSECONDS, 1},
    {"microseconds", "time", RK_VALUE_NANOSECONDS, 1e3},
    {"milliseconds", "time", RK_VALUE_NANOSECONDS, 1e6},
    {"seconds", "time", RK_VALUE_NANOSECONDS, 1e9},
};

typedef struct {
    RkDataset *dataset;
    RkCatalog *catalog;
    const char *path;
    RkPacketSink *sink;
    GArray *sites; // of uint32_t, by frame
    bool is_own_export;
    uint32_t own_tags[METRIC_LIMIT];
    size_t own_count;
    bool has_fractions;
    int64_t total;
    uint64_t packets;

    // Of the profile that is being read.
    size_t index;
    const Unit *unit;
    int64_t cells[COLUMNS];
} Import;

static bool recognises(const RkImportFile *file)
{
    return rk_json_head_matches(file, "\"\\$schema\"\\s*:\\s*\"[^\"]*speedscope|\"shared\"\\s*:\\s*\\{\\s*\"frames\"|"
                                      "\"type\"\\s*:\\s*\"(sampled|evented)\"|^[^\\[]*\"profiles\"\\s*:\\s*\\[\\s*\\{");
}

bool rk_speedscope_is_own_export(const RkImportFile *file)
{
    return rk_json_head_matches(file, "\"exporter\":\"Reckon ");
}

static bool read_frames(Import *import, RkJson *document, GError **error)
{
    RkJson *frames = rk_json_member(json_object_object_get(document, "shared"), "frames", json_type_array);
    if (!frames)
        return rk_json_fail(import->path, error, "shared.frames is no list");
    for (size_t i = 0; i < rk_json_length(frames); i++) {
        RkJson *given = json_object_array_get_idx(frames, i);
        if (!rk_json_member(given, "name", json_type_string))
            return rk_json_fail(import->path, error, "shared.frames[%zu] has no name", i);
        const char *file = rk_json_get_text(given, "file");
        size_t line;
        rk_json_index(json_object_object_get(given, "line"), UINT32_MAX, &line);
        RkSourceFrame frame = {rk_json_get_text(given, "name"), file, .line_file = file, .line = *file ? line : 0};
        uint32_t site = rk_catalog_add_described_site(import->catalog, 0, 0, &frame, 1);
        g_array_append_val(import->sites, site);
    }
    return true;
}

// `value` is in the profile's unit.
static bool add_packet(Import *import, uint32_t stack, double value, GError **error)
{
    RkWeight weight;
    value *= import->unit->scale;
    if (!rk_weight_of(import->unit->kind == RK_VALUE_NANOSECONDS ? round(value) : value, &weight) ||
        __builtin_add_overflow(import->total, weight.whole, &import->total))
        return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED,
                       "%s: in profiles[%zu] the values add up to more than %" PRId64, import->path, import->index,
                       INT64_MAX);
    if (!weight.whole && !weight.billionths)
        return true;
    if (weight.billionths) {
        import->has_fractions = true;
        rk_dataset_note_fractions(import->dataset, import->cells[TAG]);
    }
    import->cells[STACK] =
        stack ?: rk_catalog_add_stack(import->catalog, 0, rk_catalog_add_named_site(import->catalog, "<Unknown>"));
    import->cells[WHOLE] = weight.whole;
    import->cells[FRACTION] = weight.billionths;
    import->packets++;
    return rk_packet_sink_add(import->sink, import->cells, error);
}

static bool read_samples(Import *import, RkJson *profile, GError **error)
{
    RkJson *samples = rk_json_member(profile, "samples", json_type_array);
    RkJson *weights = rk_json_member(profile, "weights", json_type_array);
    if (!samples || !weights || rk_json_length(samples) != rk_json_length(weights))
        return rk_json_fail(import->path, error, "profiles[%zu] lacks lists of samples and weights of one length",
                            import->index);
    for (size_t i = 0; i < rk_json_length(samples); i++) {
        RkJson *frames = json_object_array_get_idx(samples, i);
        bool is_stack = json_object_is_type(frames, json_type_array);
        uint32_t stack = 0;
        for (size_t depth = 0, frame; is_stack && depth < rk_json_length(frames); depth++)
            if ((is_stack = rk_json_index(json_object_array_get_idx(frames, depth), import->sites->len, &frame)))
                stack = rk_catalog_add_stack(import->catalog, stack, g_array_index(import->sites, uint32_t, frame));
        if (!is_stack)
            return rk_json_fail(import->path, error, "profiles[%zu].samples[%zu] is no list of the %u frames' numbers",
                                import->index, i, import->sites->len);
        double weight = rk_json_get_number(json_object_array_get_idx(weights, i));
        if (!(weight >= 0))
            return rk_json_fail(import->path, error, "profiles[%zu].weights[%zu] is negative, or no number",
                                import->index, i);
        if (!add_packet(import, stack, weight, error))
            return false;
    }
    return true;
}

// Opens or closes a frame. Returns what is wrong with the event, or NULL.
static const char *apply_event(const Import *import, RkJson *event, uint32_t *stack)
{
    size_t frame;
    if (!rk_json_index(json_object_object_get(event, "frame"), import->sites->len, &frame))
        return "names no frame";
    uint32_t site = g_array_index(import->sites, uint32_t, frame);
    const char *type = rk_json_get_text(event, "type");
    if (g_str_equal(type, "O")) {
        *stack = rk_catalog_add_stack(import->catalog, *stack, site);
        return NULL;
    }
    if (!g_str_equal(type, "C"))
        return "is neither of type O nor of type C";
    const RkStack *open = &rk_catalog_stacks(import->catalog, NULL)[*stack];
    if (!*stack || open->site != site)
        return "closes a frame that is not the innermost open one";
    *stack = open->parent;
    return NULL;
}

// What passes between two events is charged to the frames that are open, if any are.
static bool read_events(Import *import, RkJson *profile, GError **error)
{
    RkJson *events = rk_json_member(profile, "events", json_type_array);
    if (!events)
        return rk_json_fail(import->path, error, "profiles[%zu].events is no list", import->index);
    uint32_t stack = 0;
    double last = -INFINITY;
    for (size_t i = 0; i < rk_json_length(events); i++) {
        RkJson *event = json_object_array_get_idx(events, i);
        double at = rk_json_get_number(json_object_object_get(event, "at"));
        uint32_t before = stack;
        const char *fault = !isfinite(at) ? "has no `at`"
                            : at < last   ? "is earlier than the one before it"
                                          : apply_event(import, event, &stack);
        if (fault)
            return rk_json_fail(import->path, error, "profiles[%zu].events[%zu] %s", import->index, i, fault);
        if (before && !add_packet(import, before, at - last, error))
            return false;
        last = at;
    }
    return !stack || rk_json_fail(import->path, error, "profiles[%zu] ends with frames still open", import->index);
}

static bool read_profile(Import *import, RkJson *profile, GError **error)
{
    const char *name = rk_json_get_text(profile, "name"), *type = rk_json_get_text(profile, "type");
    import->unit = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_str_equal(units[i].name, rk_json_get_text(profile, "unit")))
            import->unit = &units[i];
    if (!import->unit)
        return rk_json_fail(import->path, error, "profiles[%zu].unit is none of speedscope's", import->index);
    if (import->own_count == METRIC_LIMIT)
        return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "%s has more metrics than the limit of %d", import->path,
                       METRIC_LIMIT);
    import->cells[TAG] = rk_add_foreign_counter(import->dataset, import->is_own_export ? name : import->unit->metric,
                                                import->unit->kind, import->own_tags, import->own_count);
    if (import->is_own_export)
        import->own_tags[import->own_count++] = import->cells[TAG];
    import->cells[PROFILE] = rk_catalog_add_text(import->catalog, name);
    if (g_str_equal(type, "sampled"))
        return read_samples(import, profile, error);
    if (g_str_equal(type, "evented"))
        return read_events(import, profile, error);
    return rk_json_fail(import->path, error, "profiles[%zu].type is neither sampled nor evented", import->index);
}

static bool import_speedscope(RkDataset *dataset, const RkImportFile *file, GError **error)
{
    g_autoptr(RkJson) document = rk_json_read(file, error);
    if (!document)
        return false;
    const char *columns[COLUMNS] = {"STACKID", "HWCTAG", "HWCINT", "HWCFRAC",
                                    rk_dataset_add_label(dataset, "profile", RK_VALUE_TEXT)};
    g_autoptr(RkPacketSink) sink =
        rk_packet_sink_new(dataset, rk_dataset_add_recording(dataset), RK_PACKET_HWC, columns, COLUMNS);
    g_autoptr(GArray) sites = g_array_new(false, false, sizeof(uint32_t));
    const char *exporter = rk_json_get_text(document, "exporter");
    Import import = {.dataset = dataset,
                     .catalog = rk_dataset_edit_catalog(dataset),
                     .path = file->path,
                     .sink = sink,
                     .sites = sites,
                     .is_own_export = g_str_has_prefix(exporter, "Reckon ")};
    if (!read_frames(&import, document, error))
        return false;
    RkJson *profiles = rk_json_member(document, "profiles", json_type_array);
    if (rk_json_length(profiles) == 0)
        return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "%s is a speedscope file with no profiles", file->path);
    for (; import.index < rk_json_length(profiles); import.index++)
        if (!read_profile(&import, json_object_array_get_idx(profiles, import.index), error))
            return false;
    if (!import.has_fractions)
        rk_packet_sink_hide_column(sink, "HWCFRAC");
    if (*rk_json_get_text(document, "name"))
        rk_dataset_set_fact(dataset, "note", "Note", "%s", rk_json_get_text(document, "name"));
    rk_dataset_set_fact(dataset, "format", "Format", "speedscope%s%s", *exporter ? ", from " : "", exporter);
    rk_dataset_set_fact(dataset, "packets", "Packets", "%" PRIu64, import.packets);
    return rk_packet_sink_flush(sink, error);
}

const RkImporter rk_speedscope_importer = {
    .description = "speedscope's JSON",
    .recognises = recognises,
    .import = import_speedscope,
};
