#include "experiment/base/intern.h"
#include "report/html/layer.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_LANES = 200, MOST_SLICES = 500, FEWEST_SLICES = 20, MOST_CELLS = 50000, SHORTEST_PERIOD_NS = 1000000 };
enum { PROCESS, THREAD, PID, TID, THREAD_NAME, PROCESS_NAME, KEYS };

typedef struct {
    int64_t keys[KEYS];
    uint32_t number;
    double work; // says which threads get a lane of their own
} Thread;

typedef struct {
    GArray *threads;
    double end; // in nanoseconds
} ThreadList;

void rk_lanes_free(RkLanes *lanes)
{
    g_hash_table_unref(lanes->threads);
    g_array_unref(lanes->lane_of);
    g_free(lanes);
}

static uint32_t number_thread(const RkLanes *lanes, const RkValues *values, size_t row, size_t first_key, uint32_t next)
{
    return rk_intern_wide_pair(lanes->threads, rk_values_key(values, row, first_key),
                               rk_values_key(values, row, first_key + 1), next);
}

uint32_t rk_lanes_find(const RkLanes *lanes, const RkValues *values, size_t row, size_t first_key)
{
    return g_array_index(lanes->lane_of, uint32_t, number_thread(lanes, values, row, first_key, 0));
}

char *rk_lanes_time_key(const RkLanes *lanes, size_t step)
{
    return g_strdup_printf("TSTAMP / %" PRId64, lanes->period * (int64_t)step);
}

static bool count_type(RkPage *page, const RkSlice *slice, RkPacketType type, ThreadList *found, GError **error)
{
    const char *name = rk_schema_packet(type)->name;
    g_autofree char *end = g_strdup_printf("end = max(%s: TSTAMP)", name),
                    *work = g_strdup_printf("work = count(%s)", name);
    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    g_ptr_array_add(metrics, (RkMetric *)rk_metrics_private(slice->metrics, work, NULL));
    const RkMetric *latest = rk_metrics_private(slice->metrics, end, NULL);
    if (!metrics->pdata[0])
        return true;
    if (latest)
        g_ptr_array_add(metrics, (RkMetric *)latest);
    RkQuery query = rk_slice_new_query(slice, metrics);
    RkGrouping grouping = {type, .keys = {RK_LANE_KEYS, "PID", "TID", "THRNAME", "PROCNAME"}};
    g_autoptr(RkValues) values = rk_query_groups(slice->metrics, &query, &grouping, error);
    if (!values)
        return false;
    for (size_t row = 0; row < rk_values_row_count(values); row++) {
        Thread thread = {.number = number_thread(page->lanes, values, row, 0, found->threads->len)};
        for (size_t key = 0; key < KEYS; key++)
            thread.keys[key] = rk_values_key(values, row, key);
        if (thread.number == found->threads->len)
            g_array_append_val(found->threads, thread);
        g_array_index(found->threads, Thread, thread.number).work += rk_values_get(values, row, 0, RK_EXCLUSIVE);
    }
    page->lanes->packet_count += (uint64_t)rk_values_get(values, RK_ROW_TOTAL, 0, RK_EXCLUSIVE);
    if (latest)
        found->end = fmax(found->end, 1e9 * rk_values_get(values, RK_ROW_TOTAL, 1, RK_EXCLUSIVE));
    return true;
}

static bool count_threads(RkPage *page, ThreadList *found, GError **error)
{
    bool is_done = true;
    for (size_t part = 0; is_done && part < rk_page_part_count(page); part++) {
        RkSlice slice = rk_page_slice(page, part);
        for (RkPacketType type = 0; is_done && type < RK_PACKET_TYPES; type++)
            if (rk_dataset_chunk_count(slice.dataset, type) > 0)
                is_done = count_type(page, &slice, type, found, error);
    }
    return is_done;
}

static int compare_keys(const void *left, const void *right)
{
    const int64_t *a = ((const Thread *)left)->keys, *b = ((const Thread *)right)->keys;
    size_t key = a[PROCESS] == b[PROCESS] ? THREAD : PROCESS;
    return (a[key] > b[key]) - (a[key] < b[key]);
}

static int compare_work(const void *left, const void *right)
{
    const Thread *a = left, *b = right;
    return a->work == b->work ? compare_keys(a, b) : a->work > b->work ? -1 : 1;
}

static json_object *describe_lane(const RkCatalog *catalog, const Thread *thread)
{
    json_object *lane = json_object_new_object();
    rk_json_set(lane, "threads", json_object_new_int(1));
    rk_json_set(lane, "name", rk_json_text(rk_catalog_text(catalog, thread->keys[THREAD_NAME])));
    rk_json_set(lane, "program", rk_json_text(rk_catalog_text(catalog, thread->keys[PROCESS_NAME])));
    rk_json_set(lane, "number", json_object_new_int64(thread->keys[THREAD]));
    rk_json_set(lane, "pid", json_object_new_int64(thread->keys[PID]));
    rk_json_set(lane, "tid", json_object_new_int64(thread->keys[TID]));
    return lane;
}

static void assign_lanes(RkPage *page, GArray *threads)
{
    RkLanes *lanes = page->lanes;
    size_t own = threads->len > MOST_LANES ? MOST_LANES - 1 : threads->len;
    lanes->count = MIN(threads->len, MOST_LANES);
    g_array_sort(threads, compare_work);
    if (own > 0)
        qsort(threads->data, own, sizeof(Thread), compare_keys);
    g_array_set_size(lanes->lane_of, threads->len);
    json_object *list = rk_json_set(page->model, "lanes", json_object_new_array());
    for (size_t i = 0; i < threads->len; i++) {
        const Thread *thread = &g_array_index(threads, Thread, i);
        g_array_index(lanes->lane_of, uint32_t, thread->number) = MIN(i, own);
        if (i > own)
            continue;
        json_object *lane = rk_json_push(list, describe_lane(rk_dataset_catalog(page->session->dataset), thread));
        if (i == own)
            rk_json_set(lane, "threads", json_object_new_uint64(threads->len - own));
    }
}

// The period is 1, 2 or 5 times a power of ten.
static void slice_time(RkPage *page, const ThreadList *found)
{
    RkLanes *lanes = page->lanes;
    size_t rows = MAX(found->threads->len, 1) * rk_page_part_count(page);
    double most = CLAMP(MOST_CELLS / rows, FEWEST_SLICES, MOST_SLICES);
    lanes->period = SHORTEST_PERIOD_NS;
    for (int i = 0; found->end / (double)lanes->period >= most; i++)
        lanes->period = i % 3 == 1 ? lanes->period / 2 * 5 : lanes->period * 2;
    lanes->slice_count = (size_t)(found->end / (double)lanes->period) + 1;
    rk_json_set(page->model, "period", rk_json_number((double)lanes->period / 1e9));
    rk_json_set(page->model, "sliceCount", json_object_new_uint64(lanes->slice_count));
}

bool rk_page_add_timeline(RkPage *page, GError **error)
{
    page->lanes = g_new(RkLanes, 1);
    *page->lanes = (RkLanes){rk_wide_pairs_new(), .lane_of = g_array_new(FALSE, TRUE, sizeof(uint32_t))};
    g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(Thread));
    ThreadList found = {threads, 0};
    if (!count_threads(page, &found, error))
        return false;
    assign_lanes(page, threads);
    slice_time(page, &found);
    g_autoptr(RkLayer) layer = rk_layer_new(page, (RkLayerShape){.has_lanes = true, .step = 1}, NULL, error);
    if (layer)
        rk_json_set(page->model, "timeline", rk_layer_describe(layer, page, rk_layer_pack(layer, page)));
    return layer != NULL;
}
