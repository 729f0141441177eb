#include "experiment/match/matching.h"

#include "experiment/cluster/leader.h"
#include "experiment/match/matched_functions.h"

struct RkMatching {
    RkDataset *dataset;
    RkCatalog *catalog;
    RkMatchedFunctions *counterparts;
    RkFunction *originals;
    size_t function_count;
    uint32_t *frame_functions; // as they were
    size_t frame_count;
    uint32_t *stand_ins; // of the objects, as they were
    size_t object_count;
    GHashTable *binaries; // by object, once it has been looked for; NULL if it was not found
};

// Processes

typedef struct {
    GHashTable *firsts;  // by place and name: the EXPID of the first such process in any experiment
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
        size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(processes->counts, GSIZE_TO_POINTER(name)));
        g_hash_table_insert(processes->counts, GSIZE_TO_POINTER(name), GSIZE_TO_POINTER(place + 1));
        char *key = g_strdup_printf("%zu %zu", place, name);
        void *first = g_hash_table_lookup(processes->firsts, key);
        g_hash_table_insert(processes->firsts, key, first ? first : number);
        g_hash_table_insert(processes->matches, number, first ? first : number);
    }
    return (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(processes->matches, number));
}

void rk_dataset_match_processes(RkDataset *dataset, bool across_experiments)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL), matches = g_hash_table_new(NULL, NULL);
    Processes processes = {firsts, counts, matches, 0};
    const GPtrArray *recordings = rk_dataset_recordings(dataset);
    rk_leader_note_change(rk_dataset_leader(dataset));
    for (size_t i = 0; i < recordings->len; i++) {
        const RkRecording *recording = recordings->pdata[i];
        if (i > 0 && recording->experiment != ((RkRecording *)recordings->pdata[i - 1])->experiment)
            g_hash_table_remove_all(counts);
        for (size_t j = 0; j < recording->threads->len; j++) {
            int64_t *thread = g_array_index(recording->threads, RkThread, j).values,
                    own = thread[RK_SOURCE_PROCESS_NUMBER];
            thread[RK_SOURCE_MATCHED_PROCESS] = across_experiments && own ? match_process(&processes, thread) : own;
        }
    }
}

// Functions

static void free_binary(void *binary)
{
    if (binary)
        rk_binary_free(binary);
}

RkMatching *rk_matching_new(RkDataset *dataset)
{
    RkMatching *matching = g_new0(RkMatching, 1);
    matching->dataset = dataset;
    matching->binaries = g_hash_table_new_full(NULL, NULL, NULL, free_binary);
    matching->catalog = rk_dataset_edit_catalog(dataset);
    matching->counterparts = rk_matched_functions_new(dataset);
    const RkFunction *functions = rk_catalog_functions(matching->catalog, &matching->function_count);
    matching->originals = g_memdup2(functions, matching->function_count * sizeof *functions);

    RkFrame *frames = (RkFrame *)rk_catalog_frames(matching->catalog, &matching->frame_count);
    matching->frame_functions = g_new(uint32_t, matching->frame_count);
    for (size_t i = 0; i < matching->frame_count; i++) {
        matching->frame_functions[i] = frames[i].function;
        frames[i].function = matching->counterparts->first[frames[i].function];
    }
    RkObject *objects = (RkObject *)rk_catalog_objects(matching->catalog, &matching->object_count);
    matching->stand_ins = g_new(uint32_t, matching->object_count);
    for (size_t i = 1; i < matching->object_count; i++) {
        matching->stand_ins[i] = objects[i].stand_in;
        objects[i].stand_in = matching->counterparts->first[objects[i].stand_in];
    }
    rk_matching_show(matching, RK_ALL_EXPERIMENTS);
    rk_dataset_match_processes(dataset, true);
    return matching;
}

void rk_matching_free(RkMatching *matching)
{
    rk_dataset_match_processes(matching->dataset, false);
    RkFunction *functions = (RkFunction *)rk_catalog_functions(matching->catalog, NULL);
    for (size_t i = 0; i < matching->function_count; i++)
        functions[i] = matching->originals[i];
    RkFrame *frames = (RkFrame *)rk_catalog_frames(matching->catalog, NULL);
    for (size_t i = 0; i < matching->frame_count; i++)
        frames[i].function = matching->frame_functions[i];
    RkObject *objects = (RkObject *)rk_catalog_objects(matching->catalog, NULL);
    for (size_t i = 1; i < matching->object_count; i++)
        objects[i].stand_in = matching->stand_ins[i];
    g_free(matching->stand_ins);
    g_hash_table_unref(matching->binaries);
    rk_matched_functions_free(matching->counterparts);
    g_free(matching->frame_functions);
    g_free(matching->originals);
    g_free(matching);
}

// NULL if it has none that is known to be of that experiment.
static const RkFunction *counterpart_in(const RkMatching *matching, size_t function, size_t experiment)
{
    for (; function != RK_NO_MATCH; function = matching->counterparts->next[function])
        if (rk_matched_functions_has_object(matching->counterparts, matching->originals[function].object, experiment))
            return &matching->originals[function];
    return NULL;
}

void rk_matching_show(RkMatching *matching, size_t experiment)
{
    RkFunction *functions = (RkFunction *)rk_catalog_functions(matching->catalog, NULL);
    for (size_t i = 0; i < matching->function_count; i++) {
        if (matching->counterparts->first[i] != i) {
            functions[i] = (RkFunction){0};
            continue;
        }
        const RkFunction *own = experiment == RK_ALL_EXPERIMENTS ? NULL : counterpart_in(matching, i, experiment);
        functions[i] = own ? *own : matching->originals[i];
        functions[i].symbol = matching->counterparts->symbols[i];
        if (!own && experiment != RK_ALL_EXPERIMENTS)
            functions[i].size = functions[i].address = 0;
    }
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
    if (counterpart_in(matching, function, experiment))
        return true;
    size_t count = 0;
    const RkObject *objects = rk_catalog_objects(matching->catalog, NULL);
    const uint32_t *own = rk_dataset_objects_of(matching->dataset, experiment, &count);
    for (size_t i = 0; i < count; i++)
        if (objects[own[i]].stand_in == objects[matching->originals[function].object].stand_in &&
            defines(matching, own[i], matching->counterparts->symbols[function]))
            return true;
    return false;
}
