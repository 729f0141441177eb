// The size of the heap over time, for each part: in each slice, the sum of every process's largest size.
#include "report/html/page.h"

#include <inttypes.h>
#include <math.h>

enum { HIGHEST, CHANGE, END, FIGURES };

static const char *const definitions[FIGURES] = {
    "highest = max(heap: HMEM_USAGE)",
    "change = sum(heap: (HSIZE * ALLOCATED - HFREED) * HWEIGHT where HTYPE IN (MALLOC, FREE, REALLOC))",
    "end = max(heap: TSTAMP - ETSTAMP + PROCTIME where PROCTIME > 0) unit ns",
};

// Adds the process whose rows start at `row`, and returns the row after them. Its row -1 is all before the start.
static size_t add_process(const RkLanes *lanes, const RkValues *values, bool knows_end, size_t row, double *sizes)
{
    int64_t process = rk_values_key(values, row, 0), first = lanes->origin / lanes->period;
    double end = knows_end ? rk_values_get(values, row, END, RK_EXCLUSIVE) * 1e9 : NAN, level = 0;
    size_t count = rk_values_row_count(values);
    if (rk_values_key(values, row, 1) < 0)
        level = rk_values_get(values, row++, CHANGE, RK_EXCLUSIVE);
    for (int64_t slice = lanes->start / lanes->period; slice < first + (int64_t)lanes->slice_count; slice++) {
        double highest = (double)MAX(slice * lanes->period, lanes->start) > end ? 0 : level;
        for (; row < count && rk_values_key(values, row, 0) == process && rk_values_key(values, row, 1) <= slice;
             row++) {
            highest = fmax(highest, rk_values_get(values, row, HIGHEST, RK_EXCLUSIVE));
            level += rk_values_get(values, row, CHANGE, RK_EXCLUSIVE);
        }
        sizes[slice - first] += highest;
    }
    return row;
}

static bool add_curve(RkPage *page, const RkSlice *slice, json_object *curve, GError **error)
{
    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    for (size_t i = 0; i < FIGURES; i++)
        if (!rk_add_private_metric(metrics, slice->metrics, definitions[i], NULL) && i != END)
            return true;
    // No filter: it could keep a free() and drop its malloc().
    RkQuery query = rk_slice_new_query(slice, metrics);
    query.filter = NULL;
    g_autofree char *slices = rk_lanes_time_key(page->lanes, 1);
    g_autofree char *time = g_strdup_printf("TSTAMP >= %" PRId64 " ? %s : -1", page->lanes->start, slices),
                    *before_end = g_strdup_printf("TSTAMP < %" PRId64, page->lanes->end);
    RkGrouping grouping = {RK_PACKET_HEAP, {"EXPID", time}, page->lanes->end > 1 ? before_end : NULL};
    g_autoptr(RkValues) values = rk_query_groups(slice->metrics, &query, &grouping, error);
    if (!values)
        return false;
    g_autofree double *sizes = g_new0(double, page->lanes->slice_count);
    for (size_t row = 0; row < rk_values_row_count(values);)
        row = add_process(page->lanes, values, metrics->len > END, row, sizes);
    for (size_t slice = 0; slice < page->lanes->slice_count; slice++)
        rk_json_push(curve, rk_json_number(sizes[slice]));
    return true;
}

bool rk_page_add_heap(RkPage *page, GError **error)
{
    json_object *curves = rk_json_set(page->model, "heap", json_object_new_array());
    bool is_done = true;
    for (size_t part = 0; is_done && part < rk_page_part_count(page); part++) {
        RkSlice slice = rk_page_slice(page, part);
        is_done = add_curve(page, &slice, rk_json_push(curves, json_object_new_array()), error);
    }
    return is_done;
}
