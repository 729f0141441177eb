#include "experiment/base/intern.h"
#include "report/html/page.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_LANES = 1000, LONGEST_COMMAND = 2000 };
enum { PROCESS, THREAD, PID, TID, THREAD_NAME, PROCESS_NAME, COMMAND, KEYS };
enum { PACKETS, TIME, CPU_TIME, AMOUNTS };

typedef struct {
    int64_t keys[KEYS];
    uint32_t number;
    double amounts[AMOUNTS];
    double weight; // says which threads get a lane of their own
} Thread;

void rk_lanes_free(RkLanes *lanes)
{
    g_hash_table_unref(lanes->threads);
    g_array_unref(lanes->lane_of);
    g_free(lanes);
}

uint32_t rk_lanes_find(const RkLanes *lanes, int64_t process, int64_t thread)
{
    uint32_t number = rk_intern_wide_pair(lanes->threads, process, thread, RK_NO_LANE);
    return number == RK_NO_LANE ? RK_NO_LANE : g_array_index(lanes->lane_of, uint32_t, number);
}

char *rk_lanes_time_key(const RkLanes *lanes, size_t step)
{
    return g_strdup_printf("TSTAMP / %" PRId64, lanes->period * (int64_t)step);
}

static bool count_type(RkLanes *lanes, const RkSlice *slice, RkPacketType type, GArray *threads, GError **error)
{
    g_autofree char *count = g_strdup_printf("packets = count(%s)", rk_schema_packet(type)->name);
    const char *definitions[AMOUNTS] = {count, "total", "totalcpu"};
    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    for (size_t i = 0; i < (type == RK_PACKET_CLOCK ? AMOUNTS : 1) && metrics->len == i; i++)
        rk_add_private_metric(metrics, slice->metrics, definitions[i], NULL);
    if (metrics->len == 0)
        return true;
    RkQuery query = rk_slice_new_query(slice, metrics);
    RkGrouping grouping = {type, .keys = {RK_LANE_KEYS, "PID", "TID", "THRNAME", "PROCNAME", "CMDLINE"}};
    g_autoptr(RkValues) values = rk_query_groups(slice->metrics, &query, &grouping, error);
    if (!values)
        return false;
    for (size_t row = 0; row < rk_values_row_count(values); row++) {
        Thread thread = {0};
        for (size_t key = 0; key < KEYS; key++)
            thread.keys[key] = rk_values_key(values, row, key);
        thread.number = rk_intern_wide_pair(lanes->threads, thread.keys[PROCESS], thread.keys[THREAD], threads->len);
        if (thread.number == threads->len)
            g_array_append_val(threads, thread);
        for (size_t i = 0; i < metrics->len; i++)
            g_array_index(threads, Thread, thread.number).amounts[i] += rk_values_get(values, row, i, RK_EXCLUSIVE);
    }
    lanes->packet_count += (uint64_t)rk_values_get(values, RK_ROW_TOTAL, PACKETS, RK_EXCLUSIVE);
    return true;
}

static bool count_threads(RkPage *page, GArray *threads, GError **error)
{
    bool is_done = true;
    for (size_t part = 0; is_done && part < rk_page_part_count(page); part++) {
        RkSlice slice = rk_page_slice(page, part);
        for (RkPacketType type = 0; is_done && type < RK_PACKET_TYPES; type++)
            if (rk_dataset_chunk_count(slice.dataset, type) > 0)
                is_done = count_type(page->lanes, &slice, type, threads, error);
    }
    return is_done;
}

// A thread's share of all time plus its share of the CPU time, so that neither a slow sleeper nor a busy thread among
// idle ones is merged. Packets count only where no time was recorded.
static void weigh_threads(GArray *threads)
{
    double sums[AMOUNTS] = {0};
    RK_EACH (const Thread, thread, threads)
        for (size_t amount = 0; amount < AMOUNTS; amount++)
            sums[amount] += thread->amounts[amount];
    RK_EACH (Thread, thread, threads)
        for (size_t amount = sums[TIME] > 0 ? TIME : PACKETS; amount < AMOUNTS; amount++)
            thread->weight += sums[amount] > 0 ? thread->amounts[amount] / sums[amount] : 0;
}

static int compare_keys(const void *left, const void *right)
{
    const int64_t *a = ((const Thread *)left)->keys, *b = ((const Thread *)right)->keys;
    return RK_COMPARE(a[PROCESS], b[PROCESS]) ?: RK_COMPARE(a[THREAD], b[THREAD]);
}

static int compare_weights(const void *left, const void *right)
{
    const Thread *a = left, *b = right;
    return a->weight == b->weight ? compare_keys(a, b) : a->weight > b->weight ? -1 : 1;
}

static json_object *describe_lane(const RkCatalog *catalog, const Thread *thread)
{
    json_object *lane = json_object_new_object();
    rk_json_set(lane, "threads", json_object_new_int(1));
    rk_json_set(lane, "name", rk_json_text(rk_catalog_text(catalog, thread->keys[THREAD_NAME])));
    rk_json_set(lane, "program", rk_json_text(rk_catalog_text(catalog, thread->keys[PROCESS_NAME])));
    const char *command = rk_catalog_text(catalog, thread->keys[COMMAND]);
    g_autofree char *head = g_strndup(command, LONGEST_COMMAND);
    g_autofree char *marked = g_strconcat(head, strlen(command) > LONGEST_COMMAND ? " <cut short>" : "", NULL);
    rk_json_set(lane, "command", rk_json_text(marked));
    rk_json_set(lane, "process", json_object_new_int64(thread->keys[PROCESS]));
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
    weigh_threads(threads);
    g_array_sort(threads, compare_weights);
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

bool rk_page_add_lanes(RkPage *page, GError **error)
{
    page->lanes = RK_NEW((RkLanes){rk_wide_pairs_new(), .lane_of = g_array_new(FALSE, TRUE, sizeof(uint32_t))});
    g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(Thread));
    if (!count_threads(page, threads, error))
        return false;
    assign_lanes(page, threads);
    return true;
}
