#include "experiment/latency/path_cache.h"

#include "experiment/latency/replay.h"

typedef struct {
    const RkDataset *dataset;
    GMutex lock;
    GArray *targets;
    GPtrArray *found; // of RkCriticalPath, by experiment
    double *factors;
    double *predictions; // by experiment; 0 until it is needed
} Paths;

static Paths *paths_of(const RkDataset *dataset)
{
    return rk_dataset_path_source(dataset)->data;
}

static void forget(Paths *paths)
{
    size_t count = 0;
    rk_dataset_experiments(paths->dataset, &count);
    g_ptr_array_set_size(paths->found, 0);
    g_ptr_array_set_size(paths->found, (int)count);
}

const RkCriticalPath *rk_path_cache_get(const RkDataset *dataset, size_t experiment, GError **error)
{
    Paths *paths = paths_of(dataset);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&paths->lock);
    if (!paths->found->pdata[experiment]) {
        g_autoptr(RkWaitGraph) graph = rk_wait_graph_load(paths->dataset, experiment, RK_GRAPH_WAKES, error);
        paths->found->pdata[experiment] = graph ? rk_critical_path_find(graph, paths->targets) : NULL;
    }
    return paths->found->pdata[experiment];
}

const RkCriticalPath *rk_path_cache_peek(const RkDataset *dataset, size_t experiment)
{
    return paths_of(dataset)->found->pdata[experiment];
}

void rk_path_cache_set_targets(const RkDataset *dataset, GArray *targets)
{
    Paths *paths = paths_of(dataset);
    g_clear_pointer(&paths->targets, g_array_unref);
    paths->targets = targets;
    forget(paths);
}

void rk_path_cache_set_factors(const RkDataset *dataset, double *factors)
{
    Paths *paths = paths_of(dataset);
    g_free(paths->factors);
    g_free(paths->predictions);
    paths->factors = factors;
    paths->predictions = g_new0(double, paths->found->len);
}

bool rk_path_cache_predict(const RkDataset *dataset, double *seconds, GError **error)
{
    Paths *paths = paths_of(dataset);
    size_t sliced = rk_dataset_sliced_experiment(dataset);
    *seconds = 0;
    for (size_t i = 0; i < paths->found->len; i++) {
        if (sliced != RK_WHOLE_DATASET && sliced != i)
            continue;
        if (paths->factors && paths->predictions[i] == 0) {
            g_autoptr(RkReplay) replay = rk_replay_new(paths->dataset, i, error);
            if (!replay)
                return false;
            paths->predictions[i] = rk_replay_predict(replay, paths->factors);
        }
        *seconds += paths->factors ? paths->predictions[i] : rk_command_duration(paths->dataset, i);
    }
    return true;
}

static bool read_path_times(const RkDataset *dataset, const RkChunkSpan *chunk, int64_t *values, GError **error)
{
    const RkCriticalPath *path = rk_path_cache_get(dataset, chunk->recording->experiment, error);
    const GArray *times = path ? g_hash_table_lookup(path->times, chunk->recording) : NULL;
    for (size_t i = 0; i < chunk->rows; i++)
        values[i] =
            times && chunk->first_row + i < times->len ? g_array_index(times, int64_t, chunk->first_row + i) : 0;
    return path != NULL;
}

static void free_paths(void *data)
{
    Paths *paths = data;
    g_clear_pointer(&paths->targets, g_array_unref);
    g_ptr_array_unref(paths->found);
    g_free(paths->factors);
    g_free(paths->predictions);
    g_mutex_clear(&paths->lock);
    g_free(paths);
}

void rk_path_cache_attach(RkDataset *dataset)
{
    Paths *paths = g_new(Paths, 1);
    *paths = (Paths){dataset, .found = g_ptr_array_new_with_free_func((GDestroyNotify)rk_critical_path_free)};
    g_mutex_init(&paths->lock);
    forget(paths);
    rk_dataset_set_path_source(dataset, (RkPathSource){paths, read_path_times, free_paths});
}
