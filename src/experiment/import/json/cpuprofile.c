// V8's .cpuprofile, the type Profiler.Profile of the DevTools protocol: a tree of calls, and the node of each sample.
#include "experiment/import/json/document.h"
#include "experiment/import/packet_sink.h"
#include "experiment/import/weights.h"

#include <math.h>

enum { STACK, TAG, VALUE, TIME, COLUMNS };

// In microseconds: 30 years. It keeps nanoseconds within 63 bits.
#define LONGEST_RUN 1e15

typedef struct Node {
    RkJson *given;
    struct Node *parent;
    uint32_t site;
    uint32_t stack;
    bool has_stack;
} Node;

typedef struct {
    double time; // in microseconds since the start
    size_t order;
    uint32_t stack;
} Sample;

typedef struct {
    RkDataset *dataset;
    RkCatalog *catalog;
    const char *path;
    Node *nodes;
    size_t count;
    GHashTable *by_id;
} Import;

static bool recognises(const RkImportFile *file)
{
    return rk_json_head_matches(file, "\"nodes\"\\s*:\\s*\\[\\s*\\{[^{]*\"callFrame\"\\s*:") ||
           rk_json_head_matches(file, "^[^\\[]*\"(samples|timeDeltas)\"\\s*:\\s*\\[\\s*-?\\d");
}

static Node *find_node(const Import *import, RkJson *id)
{
    size_t number;
    return rk_json_index(id, UINT32_MAX, &number) ? g_hash_table_lookup(import->by_id, GSIZE_TO_POINTER(number)) : NULL;
}

// A node lists its children, or else names its parent.
static bool link_nodes(Import *import, RkJson *nodes, GError **error)
{
    for (size_t i = 0, id; i < import->count; i++) {
        RkJson *given = import->nodes[i].given = json_object_array_get_idx(nodes, i);
        if (!rk_json_index(json_object_object_get(given, "id"), UINT32_MAX, &id) ||
            !g_hash_table_insert(import->by_id, GSIZE_TO_POINTER(id), &import->nodes[i]))
            return rk_json_fail(import->path, error, "nodes[%zu] has no id of its own", i);
        if (!rk_json_member(given, "callFrame", json_type_object))
            return rk_json_fail(import->path, error, "nodes[%zu] has no callFrame", i);
    }
    for (size_t i = 0; i < import->count; i++) {
        Node *node = &import->nodes[i];
        RkJson *parent = json_object_object_get(node->given, "parent");
        if (parent && !(node->parent = find_node(import, parent)))
            return rk_json_fail(import->path, error, "nodes[%zu].parent is no node", i);
        RkJson *children = rk_json_member(node->given, "children", json_type_array);
        for (size_t k = 0; k < rk_json_length(children); k++) {
            Node *child = find_node(import, json_object_array_get_idx(children, k));
            if (!child || (child->parent && child->parent != node))
                return rk_json_fail(import->path, error, "nodes[%zu].children[%zu] is no node, or another's child", i,
                                    k);
            child->parent = node;
        }
    }
    return true;
}

static RkJson *call_frame(const Node *node)
{
    return json_object_object_get(node->given, "callFrame");
}

// ":LINE:COLUMN" of the function's start, counted from 1; or "".
static char *position_of(RkJson *frame)
{
    size_t line, column;
    if (!rk_json_index(json_object_object_get(frame, "lineNumber"), UINT32_MAX, &line))
        return g_strdup("");
    rk_json_index(json_object_object_get(frame, "columnNumber"), UINT32_MAX, &column);
    return g_strdup_printf(":%zu:%zu", line + 1, column + 1);
}

static char *name_in_script(RkJson *frame)
{
    return g_strconcat(rk_json_get_text(frame, "functionName"), "\n", rk_json_get_text(frame, "url"), NULL);
}

// A script may have many functions of one name, or of none. Their positions tell those apart.
static void add_sites(Import *import)
{
    g_autoptr(GHashTable) positions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free); // NULL if several
    for (size_t i = 0; i < import->count; i++) {
        char *key = name_in_script(call_frame(&import->nodes[i]));
        g_autofree char *position = position_of(call_frame(&import->nodes[i]));
        void *known;
        bool differs = g_hash_table_lookup_extended(positions, key, NULL, &known) && g_strcmp0(known, position) != 0;
        g_hash_table_insert(positions, key, differs ? NULL : g_steal_pointer(&position));
    }
    for (size_t i = 0; i < import->count; i++) {
        RkJson *frame = call_frame(&import->nodes[i]);
        const char *name = rk_json_get_text(frame, "functionName"), *url = rk_json_get_text(frame, "url");
        g_autofree char *key = name_in_script(frame), *position = position_of(frame);
        bool is_unique = *name && g_hash_table_lookup(positions, key);
        g_autofree char *symbol = g_strconcat(*name ? name : "(anonymous)", is_unique ? "" : position, NULL);
        g_autofree char *path = g_str_has_prefix(url, "file:///") ? g_filename_from_uri(url, NULL, NULL) : NULL;
        import->nodes[i].site =
            rk_catalog_add_described_site(import->catalog, 0, 0, &(RkSourceFrame){symbol, .file = path ?: url}, 1);
    }
}

// The root is a frame only of its own samples.
static bool add_stacks(Import *import, GError **error)
{
    g_autoptr(GPtrArray) callers = g_ptr_array_new();
    for (size_t i = 0; i < import->count; i++) {
        for (Node *node = &import->nodes[i]; node && !node->has_stack; node = node->parent) {
            if (callers->len == import->count)
                return rk_json_fail(import->path, error, "the callers of nodes[%zu] form a cycle", i);
            g_ptr_array_add(callers, node);
        }
        while (callers->len > 0) {
            Node *node = g_ptr_array_remove_index(callers, callers->len - 1), *parent = node->parent;
            bool is_outermost =
                !parent ||
                (!parent->parent && g_str_equal(rk_json_get_text(call_frame(parent), "functionName"), "(root)"));
            node->stack = rk_catalog_add_stack(import->catalog, is_outermost ? 0 : parent->stack, node->site);
            node->has_stack = true;
        }
    }
    return true;
}

static int compare_samples(const void *left, const void *right)
{
    const Sample *a = left, *b = right;
    return RK_COMPARE(a->time, b->time) ?: RK_COMPARE(a->order, b->order);
}

// Of Sample, by time: a delta is negative where V8 has logged two samples out of order.
static GArray *read_samples(const Import *import, RkJson *document, GError **error)
{
    RkJson *ids = rk_json_member(document, "samples", json_type_array);
    RkJson *deltas = rk_json_member(document, "timeDeltas", json_type_array);
    if (!ids || !deltas || rk_json_length(ids) != rk_json_length(deltas)) {
        rk_json_fail(import->path, error, "it lacks lists of samples and timeDeltas of one length");
        return NULL;
    }
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(Sample));
    double time = 0;
    for (size_t i = 0; i < rk_json_length(ids); i++) {
        const Node *node = find_node(import, json_object_array_get_idx(ids, i));
        time += rk_json_get_number(json_object_array_get_idx(deltas, i));
        if (!node || !(fabs(time) < LONGEST_RUN)) {
            rk_json_fail(import->path, error, node ? "timeDeltas[%zu] is no time" : "samples[%zu] is no node", i);
            return NULL;
        }
        g_array_append_vals(samples, &(Sample){time, i, node->stack}, 1);
    }
    g_array_sort(samples, compare_samples);
    return g_steal_pointer(&samples);
}

// Each sample lasts until the next.
static bool add_packets(const Import *import, const GArray *samples, GError **error)
{
    static const char *const columns[COLUMNS] = {"STACKID", "HWCTAG", "HWCINT", RK_TIME_COLUMN};
    RkDataset *dataset = import->dataset;
    g_autoptr(RkPacketSink) sink =
        rk_packet_sink_new(dataset, rk_dataset_add_recording(dataset), RK_PACKET_HWC, columns, COLUMNS);
    int64_t time_tag = rk_add_foreign_counter(dataset, "time", RK_VALUE_NANOSECONDS, NULL, 0);
    int64_t count_tag = rk_add_foreign_counter(dataset, "samples", RK_VALUE_NUMBER, NULL, 0);
    for (size_t i = 0; i < samples->len; i++) {
        const Sample *sample = &g_array_index(samples, Sample, i);
        int64_t start = llround(sample->time * 1e3), end = llround(sample[i + 1 < samples->len].time * 1e3);
        if (!rk_packet_sink_add(sink, (int64_t[]){sample->stack, time_tag, end - start, MAX(start, 0)}, error) ||
            !rk_packet_sink_add(sink, (int64_t[]){sample->stack, count_tag, 1, MAX(start, 0)}, error))
            return false;
    }
    rk_dataset_set_fact(dataset, "packets", "Packets", "%zu", 2 * (size_t)samples->len);
    return rk_packet_sink_flush(sink, error);
}

static bool import_cpuprofile(RkDataset *dataset, const RkImportFile *file, GError **error)
{
    g_autoptr(RkJson) document = rk_json_read(file, error);
    if (!document)
        return false;
    // The reply to Profiler.stop, saved as it came, has the profile as a member.
    RkJson *profile = rk_json_member(document, "profile", json_type_object) ?: document;
    RkJson *given = rk_json_member(profile, "nodes", json_type_array);
    if (rk_json_length(given) == 0)
        return rk_json_fail(file->path, error, "it has no list of nodes");
    g_autofree Node *nodes = g_new0(Node, rk_json_length(given));
    g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
    Import import = {dataset, rk_dataset_edit_catalog(dataset), file->path, nodes, rk_json_length(given), by_id};
    if (!link_nodes(&import, given, error))
        return false;
    add_sites(&import);
    g_autoptr(GArray) samples = add_stacks(&import, error) ? read_samples(&import, profile, error) : NULL;
    if (!samples)
        return false;
    rk_dataset_set_fact(dataset, "format", "Format", "V8 CPU profile");
    double span = rk_json_get_number(json_object_object_get(profile, "endTime")) -
                  rk_json_get_number(json_object_object_get(profile, "startTime"));
    if (span > 0 && span < LONGEST_RUN) {
        rk_dataset_set_fact(dataset, "duration", "Duration", "%.3f s", span / 1e6);
        rk_dataset_add_summary(dataset, (RkRunSummary){span / 1e6, NAN, NAN, .partial = false});
    }
    return add_packets(&import, samples, error);
}

const RkImporter rk_cpuprofile_importer = {
    .description = "V8's .cpuprofile",
    .recognises = recognises,
    .import = import_cpuprofile,
};
