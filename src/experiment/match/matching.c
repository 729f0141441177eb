#include "experiment/match/matching.h"

#include "experiment/dataset/dataset_builder.h"
#include "experiment/match/matched_functions.h"

struct RkMatching {
    const RkDataset *dataset;
    RkMatchedFunctions *matches;
    const RkFunction *originals;
    size_t function_count;
    GArray *frames;       // the dataset's, each in the first of its function's matches
    GArray *objects;      // likewise for their stand-ins
    GArray *processes;    // EXPID_CMP by EXPID
    RkCatalog *catalog;   // has the texts of `matches->symbols`
    GPtrArray *catalogs;  // of the slices
    GHashTable *binaries; // by object, once it has been looked for; NULL if it was not found
};

// Processes

typedef struct {
    GHashTable *firsts;  // by ordinal and name: the EXPID of the first such process in any experiment
    GHashTable *counts;  // by name: of this experiment's processes so far
    GHashTable *matches; // by EXPID
    int64_t root_name;
} Processes;

// The Nth process of a name matches the Nth of that name. The programs that were run may differ in name.
static int64_t match_process(Processes *processes, const int64_t *thread)
{
    void *number = GSIZE_TO_POINTER(thread[RK_SOURCE_PROCESS_NUMBER]);
    if (!g_hash_table_contains(processes->matches, number)) {
        if (g_hash_table_size(processes->counts) == 0)
            processes->root_name = thread[RK_SOURCE_PROCESS_NAME];
        size_t name = thread[RK_SOURCE_PROCESS_NAME] == processes->root_name ? 0 : thread[RK_SOURCE_PROCESS_NAME] + 1;
        size_t ordinal = GPOINTER_TO_SIZE(g_hash_table_lookup(processes->counts, GSIZE_TO_POINTER(name)));
        g_hash_table_insert(processes->counts, GSIZE_TO_POINTER(name), GSIZE_TO_POINTER(ordinal + 1));
        char *key = g_strdup_printf("%zu %zu", ordinal, name);
        void *first = g_hash_table_lookup(processes->firsts, key);
        g_hash_table_insert(processes->firsts, key, first ? first : number);
        g_hash_table_insert(processes->matches, number, first ? first : number);
    }
    return (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(processes->matches, number));
}

static GArray *match_processes(const RkDataset *dataset)
{
    GArray *table = g_array_new(false, true, sizeof(int64_t));
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL), matches = g_hash_table_new(NULL, NULL);
    Processes processes = {firsts, counts, matches, 0};
    const GPtrArray *recordings = rk_dataset_recordings(dataset);
    for (size_t i = 0; i < recordings->len; i++) {
        const RkRecording *recording = recordings->pdata[i];
        if (i > 0 && recording->experiment != ((RkRecording *)recordings->pdata[i - 1])->experiment)
            g_hash_table_remove_all(counts);
        for (size_t j = 0; j < recording->threads->len; j++) {
            const int64_t *thread = g_array_index(recording->threads, RkThread, j).values;
            int64_t own = thread[RK_SOURCE_PROCESS_NUMBER];
            g_array_set_size(table, MAX(table->len, own + 1));
            g_array_index(table, int64_t, own) = own ? match_process(&processes, thread) : 0;
        }
    }
    return table;
}

// Functions

static GArray *copy_of(const void *items, size_t count, size_t size)
{
    return g_array_append_vals(g_array_new(false, false, size), items, count);
}

RkMatching *rk_matching_new(const RkDataset *dataset)
{
    const RkCatalog *catalog = rk_dataset_catalog(dataset);
    size_t function_count = 0, frame_count = 0, object_count = 0;
    const RkFunction *originals = rk_catalog_functions(catalog, &function_count);
    const RkFrame *frames = rk_catalog_frames(catalog, &frame_count);
    const RkObject *objects = rk_catalog_objects(catalog, &object_count);
    g_autoptr(GArray) functions = copy_of(originals, function_count, sizeof *originals);
    RkMatching *matching = RK_NEW(
        (RkMatching){dataset, .originals = originals, .function_count = function_count,
                     .frames = copy_of(frames, frame_count, sizeof *frames),
                     .objects = copy_of(objects, object_count, sizeof *objects), .processes = match_processes(dataset),
                     .catalogs = g_ptr_array_new_with_free_func((GDestroyNotify)rk_catalog_free),
                     .binaries = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)rk_binary_free)});
    matching->catalog = rk_catalog_derive(catalog, functions, matching->frames, matching->objects);
    matching->matches = rk_matched_functions_new(dataset, matching->catalog);
    for (size_t i = 0; i < frame_count; i++)
        g_array_index(matching->frames, RkFrame, i).function = matching->matches->first[frames[i].function];
    for (size_t i = 1; i < object_count; i++)
        g_array_index(matching->objects, RkObject, i).stand_in = matching->matches->first[objects[i].stand_in];
    return matching;
}

void rk_matching_free(RkMatching *matching)
{
    g_hash_table_unref(matching->binaries);
    g_ptr_array_unref(matching->catalogs);
    rk_catalog_free(matching->catalog);
    g_array_unref(matching->processes);
    g_array_unref(matching->objects);
    g_array_unref(matching->frames);
    rk_matched_functions_free(matching->matches);
    g_free(matching);
}

// NULL if it has none that is known to be of that experiment.
static const RkFunction *match_in(const RkMatching *matching, size_t function, size_t experiment)
{
    for (; function != RK_NO_MATCH; function = matching->matches->next[function])
        if (rk_matched_functions_has_object(matching->matches, matching->originals[function].object, experiment))
            return &matching->originals[function];
    return NULL;
}

static RkFunction function_in(const RkMatching *matching, size_t number, size_t experiment)
{
    const RkFunction *own = experiment == RK_ALL_EXPERIMENTS ? NULL : match_in(matching, number, experiment);
    RkFunction function = own ? *own : matching->originals[number];
    function.symbol = matching->matches->symbols[number];
    if (!own && experiment != RK_ALL_EXPERIMENTS)
        function.size = function.address = 0;
    return function;
}

RkDataset *rk_matching_slice(RkMatching *matching, size_t experiment, bool earlier)
{
    g_autoptr(GArray) functions =
        g_array_set_size(g_array_new(false, true, sizeof(RkFunction)), matching->function_count);
    for (size_t i = 0; i < matching->function_count; i++)
        if (matching->matches->first[i] == i)
            g_array_index(functions, RkFunction, i) = function_in(matching, i, experiment);
    RkCatalog *catalog = rk_catalog_derive(matching->catalog, functions, matching->frames, matching->objects);
    g_ptr_array_add(matching->catalogs, catalog);
    RkDataset *slice = experiment == RK_ALL_EXPERIMENTS ? rk_dataset_slice(matching->dataset, RK_WHOLE_DATASET)
                                                        : rk_dataset_slice_run(matching->dataset, experiment, earlier);
    rk_dataset_match(slice, catalog, matching->processes);
    return slice;
}

static bool defines(RkMatching *matching, uint32_t object, RkText symbol)
{
    void *key = GUINT_TO_POINTER(object);
    if (!g_hash_table_contains(matching->binaries, key)) {
        g_autoptr(GError) ignored = NULL;
        g_hash_table_insert(matching->binaries, key,
                            rk_locator_open(rk_dataset_locator(matching->dataset), object, &ignored));
    }
    RkBinary *binary = g_hash_table_lookup(matching->binaries, key);
    return binary && rk_binary_defines(binary, rk_catalog_text(matching->catalog, symbol));
}

// The catalog has only the functions that some packet met, so the experiment's own build is asked about the others.
bool rk_matching_has_code(RkMatching *matching, size_t function, size_t experiment)
{
    if (function >= matching->function_count || matching->originals[function].object == 0)
        return false;
    if (match_in(matching, function, experiment))
        return true;
    size_t count = 0;
    const RkObject *objects = rk_catalog_objects(matching->catalog, NULL);
    const uint32_t *own = rk_dataset_objects_of(matching->dataset, experiment, &count);
    for (size_t i = 0; i < count; i++)
        if (objects[own[i]].stand_in == objects[matching->originals[function].object].stand_in &&
            defines(matching, own[i], matching->matches->symbols[function]))
            return true;
    return false;
}
