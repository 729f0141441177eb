#include "metrics/coverage.h"

#include "experiment/dataset/gaps.h"
#include "experiment/dataset/recordings.h"
#include "metrics/imbalance/ranks_or_threads.h"

void rk_coverage_clear(RkCoverage *coverage)
{
    g_clear_pointer(&coverage->missing, g_free);
}

typedef struct {
    const RkDataset *dataset;
    RkPacketType type;
    unsigned extents;
    GHashTable *selected; // a set of EXPID; NULL for all
    GPtrArray *gaps;
    const char *bystander; // the path of an experiment that was not asked for such packets; or NULL
    bool has_traced_process;
} Search;

static bool is_selected(const Search *search, int64_t process)
{
    return !search->selected || g_hash_table_contains(search->selected, GSIZE_TO_POINTER(process));
}

static void search_participant(Search *search, size_t participant)
{
    const RkProperty *expid = rk_schema_find("EXPID");
    RkRecordingInfo whole = rk_recordings_info(search->dataset, participant);
    g_autoptr(GHashTable) traced = g_hash_table_new(NULL, NULL);
    for (size_t thread = 0; thread < whole.thread_count; thread++) {
        int64_t process = rk_recordings_value(search->dataset, participant, thread, expid);
        if (is_selected(search, process))
            g_hash_table_add(traced, GSIZE_TO_POINTER(process));
    }
    if (g_hash_table_size(traced) == 0 && whole.thread_count > 0)
        return;
    if (rk_schema_packet(search->type)->trace && !rk_recordings_asked_for(search->dataset, participant, search->type)) {
        size_t count;
        const RkExperiment *experiments = rk_dataset_experiments(search->dataset, &count);
        search->bystander = experiments[count > 1 ? whole.experiment : 0].path;
        return;
    }
    RK_EACH_OF (gap, rk_recordings_gaps, search->dataset, participant) {
        if (gap->type != search->type || !(search->extents >> gap->extent & 1) ||
            (gap->process && !is_selected(search, gap->process)))
            continue;
        g_ptr_array_add(search->gaps, rk_unconst(gap));
        if (gap->extent == RK_GAP_ALL && gap->process)
            g_hash_table_remove(traced, GSIZE_TO_POINTER(gap->process));
        else if (gap->extent == RK_GAP_ALL)
            g_hash_table_remove_all(traced);
    }
    search->has_traced_process |= g_hash_table_size(traced) > 0;
}

static GHashTable *select_processes(const RkDataset *dataset, const RkFilter *filter, GError **error)
{
    g_autoptr(GArray) threads = rk_ranks_or_threads_list(dataset, filter, RK_OVER_THREADS, error);
    if (!threads)
        return NULL;
    GHashTable *processes = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < threads->len; i++)
        g_hash_table_add(processes, GSIZE_TO_POINTER(rk_owner_process(g_array_index(threads, RkRankOrThread, i).id)));
    return processes;
}

bool rk_coverage_find(const RkDataset *dataset, const RkFilter *filter, RkPacketType type, unsigned extents,
                      RkCoverage *coverage, GError **error)
{
    g_autoptr(GHashTable) selected = filter ? select_processes(dataset, filter, error) : NULL;
    if (filter && !selected)
        return false;
    g_autoptr(GPtrArray) gaps = g_ptr_array_new();
    Search search = {dataset, type, extents, selected, .gaps = gaps};
    for (size_t participant = 0; participant < rk_recordings_count(dataset); participant++)
        search_participant(&search, participant);

    g_autofree char *programs = rk_gaps_describe(dataset, gaps);
    GString *missing = g_string_new(programs);
    if (search.bystander)
        g_string_append_printf(missing, "%s%s (recorded without %s)", missing->len ? "; " : "", search.bystander,
                               rk_schema_packet(type)->option);
    bool is_whole = missing->len == 0;
    *coverage = (RkCoverage){g_string_free(missing, is_whole), !is_whole && !search.has_traced_process};
    return true;
}
