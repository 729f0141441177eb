// Finds the time that the filter leaves, cuts it into slices, and adds the layer by lane and slice.
#include "report/html/layer.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_SLICES = 500, FEWEST_SLICES = 20, MOST_CELLS = 100000, MILLISECOND = 1000000 };

typedef struct {
    int64_t start, end;
} Extent;

// Leaves the extent empty if the packets have no times.
static bool find_unfiltered(const RkSlice *slice, RkPacketType type, Extent *extent, GError **error)
{
    g_autofree char *definition = g_strdup_printf("end = max(%s: TSTAMP)", rk_schema_packet(type)->name);
    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    if (!rk_add_private_metric(metrics, slice->metrics, definition, NULL))
        return true;
    RkQuery query = rk_slice_new_query(slice, metrics);
    query.filter = NULL;
    g_autoptr(RkValues) values = rk_query_groups(slice->metrics, &query, &(RkGrouping){type, .keys = {"0"}}, error);
    double end = values ? 1e9 * rk_values_get(values, RK_ROW_TOTAL, 0, RK_EXCLUSIVE) : NAN;
    if (end >= 0)
        extent->end = (int64_t)fmin(end, 0x1p62) + 1;
    return values != NULL;
}

// Narrows the extent to the steps that have packets. min() and max() would miss the pieces of spans that a filter cuts.
static bool narrow(const RkSlice *slice, RkPacketType type, int64_t step, Extent *extent, GError **error)
{
    g_autofree char *count = g_strdup_printf("packets = count(%s)", rk_schema_packet(type)->name),
                    *key = g_strdup_printf("TSTAMP / %" PRId64, step);
    const char *definition = type == RK_PACKET_CLOCK ? "time = sum(clock: NTICK_USEC)" : count;
    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    if (!rk_add_private_metric(metrics, slice->metrics, definition, NULL))
        return true;
    RkQuery query = rk_slice_new_query(slice, metrics);
    g_autoptr(RkValues) values = rk_query_groups(slice->metrics, &query, &(RkGrouping){type, .keys = {key}}, error);
    if (!values)
        return false;
    Extent found = {INT64_MAX, 0};
    for (size_t row = 0; row < rk_values_row_count(values); row++) {
        int64_t start = CLAMP(rk_values_key(values, row, 0), 0, extent->end / step) * step;
        if (rk_values_get(values, row, 0, RK_EXCLUSIVE) > 0)
            found = (Extent){MIN(found.start, start), MAX(found.end, start + step)};
    }
    *extent = (Extent){MAX(extent->start, found.start), MIN(extent->end, found.end)};
    return true;
}

static bool find_extent(const RkSlice *slice, RkPacketType type, Extent *extent, GError **error)
{
    enum { STEPS = 2000 };
    if (!find_unfiltered(slice, type, extent, error))
        return false;
    for (int64_t earlier = INT64_MAX; slice->filter && extent->start < extent->end;) {
        int64_t step = ((extent->end - extent->start) / STEPS / MILLISECOND + 1) * MILLISECOND;
        if (step > earlier / 2)
            break;
        if (!narrow(slice, type, step, extent, error))
            return false;
        earlier = step;
    }
    return true;
}

static bool find_ends(RkPage *page, GError **error)
{
    Extent all = {INT64_MAX, 0};
    for (size_t part = 0; part < rk_page_part_count(page); part++) {
        RkSlice slice = rk_page_slice(page, part);
        for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++) {
            Extent own = {0};
            if (rk_dataset_chunk_count(slice.dataset, type) > 0 && !find_extent(&slice, type, &own, error))
                return false;
            if (own.start < own.end)
                all = (Extent){MIN(all.start, own.start), MAX(all.end, own.end)};
        }
    }
    page->lanes->start = all.start < all.end ? all.start : 0;
    page->lanes->end = MAX(all.end, 1);
    return true;
}

// The period is 1, 2 or 5 times a power of ten.
static void slice_time(RkPage *page)
{
    RkLanes *lanes = page->lanes;
    int64_t rows = (int64_t)(MAX(lanes->lane_of->len, 1) * rk_page_part_count(page));
    int64_t most = CLAMP(MOST_CELLS / rows, FEWEST_SLICES, MOST_SLICES);
    lanes->period = MILLISECOND;
    for (int i = 0; (lanes->end - lanes->start) / lanes->period >= most; i++)
        lanes->period = i % 3 == 1 ? lanes->period / 2 * 5 : lanes->period * 2;
    lanes->origin = lanes->start - lanes->start % (lanes->period * RK_LONGEST_STEP);
    lanes->slice_count = (size_t)((lanes->end - 1 - lanes->origin) / lanes->period) + 1;
    rk_json_set(page->model, "start", rk_json_number((double)lanes->start / 1e9));
    rk_json_set(page->model, "end", rk_json_number((double)lanes->end / 1e9));
    rk_json_set(page->model, "origin", rk_json_number((double)lanes->origin / 1e9));
    rk_json_set(page->model, "period", rk_json_number((double)lanes->period / 1e9));
    rk_json_set(page->model, "sliceCount", json_object_new_uint64(lanes->slice_count));
}

bool rk_page_add_timeline(RkPage *page, GError **error)
{
    if (!find_ends(page, error))
        return false;
    slice_time(page);
    g_autoptr(RkLayer) layer = rk_layer_new(page, (RkLayerShape){.has_lanes = true, .step = 1}, NULL, error);
    if (layer)
        rk_json_set(page->model, "timeline", rk_layer_describe(layer, page, rk_layer_pack(layer, page)));
    return layer != NULL;
}
