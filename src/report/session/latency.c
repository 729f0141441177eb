#include "report/session/latency.h"

#include "experiment/latency/path_cache.h"
#include "metrics/query/packet_walk.h"
#include "metrics/stacks/function_lookup.h"
#include "report/base/error.h"

#include <inttypes.h>

#define LARGEST_FACTOR 1e6

// What if

void rk_scale_stacks(const RkCatalog *catalog, const GArray *functions, double factor, double *factors)
{
    size_t function_count = 0, stack_count = 0;
    rk_catalog_functions(catalog, &function_count);
    const RkStack *stacks = rk_catalog_stacks(catalog, &stack_count);
    const RkSite *sites = rk_catalog_sites(catalog, &(size_t){0});
    const RkFrame *frames = rk_catalog_frames(catalog, &(size_t){0});
    const RkObject *objects = rk_catalog_objects(catalog, &(size_t){0});
    g_autofree bool *is_wanted = g_new0(bool, function_count), *holds = g_new0(bool, stack_count);
    for (size_t i = 0; i < functions->len; i++)
        is_wanted[g_array_index(functions, uint32_t, i)] = true;
    for (size_t stack = 1; stack < stack_count; stack++) {
        const RkSite *site = &sites[stacks[stack].site];
        holds[stack] = holds[stacks[stack].parent] || (site->object && is_wanted[objects[site->object].stand_in]);
        for (size_t i = 0; i < site->frame_count; i++)
            holds[stack] |= is_wanted[frames[site->first_frame + i].function];
        factors[stack] *= holds[stack] ? factor : 1;
    }
}

// All functions of that name; failing those, the program or library.
static GArray *find_scaled(const RkCatalog *catalog, const char *name, GError **error)
{
    g_autoptr(GArray) functions = rk_functions_named(catalog, name);
    size_t count = 0;
    const RkObject *objects = rk_catalog_objects(catalog, &count);
    bool is_function = functions->len > 0;
    for (size_t i = 1; !is_function && i < count; i++)
        if (g_str_equal(rk_catalog_text(catalog, objects[i].name), name))
            g_array_append_val(functions, objects[i].stand_in);
    if (functions->len > 0)
        return g_steal_pointer(&functions);
    rk_function_look_up(catalog, name, NULL, &(uint32_t){0}, error);
    g_prefix_error(error, "-whatif: ");
    return NULL;
}

double *rk_latency_factors(RkSession *session, GError **error)
{
    const RkCatalog *catalog = rk_dataset_catalog(session->dataset);
    size_t count = RK_COUNT_OF(rk_catalog_stacks, catalog);
    g_autofree double *factors = g_new0(double, count);
    for (size_t i = 0; i < count; i++)
        factors[i] = 1;
    RK_EACH (const RkWhatIf, whatif, session->whatifs) {
        g_autoptr(GArray) functions = find_scaled(catalog, whatif->function, error);
        if (!functions)
            return NULL;
        rk_scale_stacks(catalog, functions, whatif->factor, factors);
    }
    return g_steal_pointer(&factors);
}

static bool require(const RkSession *session, const char *command, RkPacketType type, GError **error)
{
    return rk_slice_require(&(RkSlice){.dataset = session->dataset}, type, &(RkReport){.view = command}, error);
}

static bool apply_whatifs(RkSession *session, GError **error)
{
    if (!session->dataset || session->whatifs->len == 0)
        return true;
    double *factors = require(session, "whatif", RK_PACKET_WAKEUP, error) ? rk_latency_factors(session, error) : NULL;
    if (factors)
        rk_path_cache_set_factors(session->dataset, factors);
    rk_session_definitions_changed(session);
    return factors != NULL;
}

bool rk_set_whatif(RkSession *session, const char *const *arguments, GError **error)
{
    char *end = NULL;
    RkWhatIf whatif = {g_intern_string(arguments[0]), g_ascii_strtod(arguments[1], &end)};
    if (end == arguments[1] || *end || !(whatif.factor >= 0 && whatif.factor <= LARGEST_FACTOR))
        return rk_refuse(error, "whatif takes a function and a factor for its time, such as 0.5 for half; not '%s'",
                         arguments[1]);
    GArray *whatifs = session->whatifs;
    for (size_t i = whatifs->len; i-- > 0;)
        if (g_array_index(whatifs, RkWhatIf, i).function == whatif.function)
            g_array_remove_index(whatifs, i);
    g_array_append_val(whatifs, whatif);
    if (apply_whatifs(session, error))
        return true;
    g_array_set_size(whatifs, whatifs->len - 1);
    return false;
}

// The path of regions

typedef struct {
    const RkDataset *dataset;
    GArray *targets;
} Regions;

enum { START, END, THREAD, REGION_PROPERTIES };

static bool add_regions(const RkKeptPackets *packets, void *data, G_GNUC_UNUSED GError **error)
{
    const Regions *regions = data;
    const GArray *chunks = rk_dataset_spans(regions->dataset, RK_PACKET_REGION);
    for (size_t i = 0; i < packets->row_count; i++) {
        RkPathTarget target = {g_array_index(chunks, RkChunkSpan, packets->chunk).recording,
                               rk_kept_value(packets, THREAD, i, 0), rk_kept_value(packets, START, i, 0),
                               rk_kept_value(packets, END, i, 0)};
        g_array_append_val(regions->targets, target);
    }
    return true;
}

static int compare_targets(const void *left, const void *right)
{
    const RkPathTarget *a = left, *b = right;
    return RK_COMPARE((uintptr_t)a->recording, (uintptr_t)b->recording) ?: RK_COMPARE(a->thread, b->thread) ?: RK_COMPARE(a->start, b->start) ?: RK_COMPARE(b->end, a->end);
}

// A region inside another that is explained would count twice.
static void drop_nested(GArray *array)
{
    g_array_sort(array, compare_targets);
    RkPathTarget *targets = (RkPathTarget *)array->data;
    size_t kept = 0;
    for (size_t i = 0; i < array->len; i++) {
        const RkPathTarget *last = kept > 0 ? &targets[kept - 1] : NULL;
        if (!last || last->recording != targets[i].recording || last->thread != targets[i].thread ||
            last->end < targets[i].end)
            targets[kept++] = targets[i];
    }
    g_array_set_size(array, kept);
}

static GArray *find_regions(RkSession *session, GError **error)
{
    if (!require(session, "path_of", RK_PACKET_WAKEUP, error) || !require(session, "path_of", RK_PACKET_REGION, error))
        return NULL;
    g_autoptr(RkFilter) filter = rk_filter_new(session->dataset, rk_definitions_macros(session->definitions),
                                               "-path_of", session->settings.path_of, error);
    g_autoptr(RkMetrics) metrics = filter ? rk_metrics_new(session->definitions, session->dataset) : NULL;
    g_autoptr(GArray) targets = g_array_new(false, false, sizeof(RkPathTarget));
    const RkProperty *properties[] = {rk_dataset_find_property(session->dataset, "TSTAMP_LO"),
                                      rk_dataset_find_property(session->dataset, "TSTAMP_HI"), &rk_thread_index};
    RkPacketWalk walk = {RK_PACKET_REGION, properties, REGION_PROPERTIES, add_regions,
                         &(Regions){session->dataset, targets}};
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    RkQuery query = rk_slice_new_query(&(RkSlice){session, session->dataset, metrics, filter}, none);
    if (!filter || !rk_query_packets(metrics, &query, &walk, error))
        return NULL;
    if (targets->len == 0)
        rk_session_warn(session, "no region passes -path_of %s; -regions lists them", session->settings.path_of);
    drop_nested(targets);
    return g_steal_pointer(&targets);
}

static bool apply_path_of(RkSession *session, GError **error)
{
    GArray *targets = NULL;
    if (session->dataset && session->settings.path_of && !(targets = find_regions(session, error)))
        return false;
    if (session->dataset)
        rk_path_cache_set_targets(session->dataset, targets);
    return true;
}

bool rk_set_path_of(RkSession *session, const char *condition, GError **error)
{
    const char *before = session->settings.path_of;
    session->settings.path_of = condition[strspn(condition, " \t")] ? g_intern_string(condition) : NULL;
    if (apply_path_of(session, error))
        return true;
    session->settings.path_of = before;
    return false;
}

bool rk_latency_apply(RkSession *session, GError **error)
{
    return apply_whatifs(session, error) && apply_path_of(session, error);
}

// Breaks

static double seconds(int64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
}

static void warn_of_path(RkSession *session, const char *name, const RkCriticalPath *path)
{
    const RkPathBreaks *breaks = &path->breaks;
    int64_t notable = MAX(path->length / 100, 1000000);
    if (breaks->unknown_time > notable)
        rk_session_warn(session,
                        "%s: the cause of %" PRIu64 " wait%s on the critical path could not be told; those %.3f s stay "
                        "with the waiting call",
                        name, breaks->unknown_waits, breaks->unknown_waits == 1 ? "" : "s",
                        seconds(breaks->unknown_time));
    if (breaks->unrecorded_time > notable && breaks->first_unrecorded < INT64_MAX)
        rk_session_warn(session,
                        "%s: the critical path breaks at %.3f s, where a thread was not recorded; %.3f s are missing, "
                        "and what comes before is that thread's own path",
                        name, seconds(breaks->first_unrecorded), seconds(breaks->unrecorded_time));
    // The first process has no creator.
    if (breaks->unreached_time > notable && breaks->orphan &&
        (breaks->orphan->values[RK_SOURCE_IS_DESCENDANT] || breaks->orphan->values[RK_SOURCE_THREAD_NUMBER] > 1 ||
         breaks->unreached_time > 10 * notable))
        rk_session_warn(
            session,
            "%s: the critical path breaks at thread %" PRId64 " of %s (pid %" PRId64 "), since what "
            "started it was not recorded; the %.3f s before that are missing",
            name, breaks->orphan->values[RK_SOURCE_THREAD_NUMBER],
            rk_catalog_text(rk_dataset_catalog(session->dataset), breaks->orphan->values[RK_SOURCE_PROCESS_NAME]),
            breaks->orphan->values[RK_SOURCE_PID], seconds(breaks->unreached_time));
}

void rk_latency_warn_of_breaks(RkSession *session)
{
    size_t count = 0;
    const RkExperiment *experiments = session->dataset ? rk_dataset_experiments(session->dataset, &count) : NULL;
    for (size_t i = 0; i < count; i++) {
        const RkCriticalPath *path = rk_path_cache_peek(session->dataset, i);
        if (!path || path->thread_count == 0)
            continue;
        warn_of_path(session, experiments[i].path, path);
        g_autoptr(RkDataset) run = rk_dataset_slice(session->dataset, i);
        RkRunSummary summary = rk_dataset_summary(run);
        double ended = rk_command_duration(session->dataset, i);
        if (summary.duration - ended > MAX(ended / 100, 1e-3) && !session->settings.path_of)
            rk_session_warn(session,
                            "%s: the critical path ends with the command, at %.3f s, and its descendants ran until "
                            "%.3f s; after `collect --wait` it follows them",
                            experiments[i].path, ended, summary.duration);
        if (summary.lost > 0)
            rk_session_warn(session, "%s: where a wake-up was lost, the critical path stays with the waiting call",
                            experiments[i].path);
        else if (summary.partial && !session->settings.path_of)
            rk_session_warn(session,
                            "%s: the run is not whole, so the critical path leads to where its recording stops",
                            experiments[i].path);
    }
}
