#include "metrics/query/packet_walk.h"

#include "base/idioms.h"
#include "experiment/dataset/recordings.h"
#include "metrics/define/binding.h"
#include "metrics/query/scan_result.h"
#include "metrics/scan/chunks.h"

static size_t list_kept(RkChunkIterator *chunks, uint32_t *kept)
{
    size_t kept_count = 0;
    for (size_t first = 0, count; (count = rk_chunk_iterator_run(chunks, first)); first += count) {
        const RkTruth *keep = rk_machine_output(chunks->machine, RK_OUTPUT_KEEP);
        for (size_t i = 0; i < count; i++)
            if (keep[i])
                kept[kept_count++] = first + i;
    }
    return kept_count;
}

// A walk that cuts spans reads these after the caller's properties.
enum { ENDS, WHOLE_LENGTHS };

static int64_t *share_out(const RkPieces *pieces, const int64_t *values, const int64_t *lengths)
{
    int64_t *shares = g_new(int64_t, pieces->count);
    for (size_t i = 0; i < pieces->count; i++)
        shares[i] = lengths[i] > 0 ? (int64_t)((__int128)values[i] * pieces->microseconds[i] / lengths[i]) : 0;
    return shares;
}

// The column that a property has for pieces which stand as packets, or NULL if it is the cutter's.
static int64_t *column_of_pieces(const RkPacketWalk *walk, size_t column, const RkPieces *pieces)
{
    const RkProperty *property = walk->properties[column];
    const int64_t *ends = pieces->columns[walk->property_count + ENDS];
    bool is_start = g_str_equal(property->name, "TSTAMP_LO");
    if (g_str_equal(property->name, "NTICK_USEC"))
        return g_memdup2(pieces->microseconds, pieces->count * sizeof(int64_t));
    if (g_str_equal(property->name, "PATHTIME"))
        return share_out(pieces, pieces->columns[column], pieces->columns[walk->property_count + WHOLE_LENGTHS]);
    if (g_str_equal(property->name, "NTICK") && pieces->packets)
        return g_new0(int64_t, pieces->count);
    if (!is_start && !g_str_equal(property->name, "TSTAMP_HI"))
        return NULL;
    int64_t *times = g_new(int64_t, pieces->count);
    for (size_t i = 0; i < pieces->count; i++)
        times[i] = RK_WRAP(ends[i], -, RK_WRAP(pieces->microseconds[i], *, is_start ? 1000 : 0));
    return times;
}

static bool visit_pieces(RkChunkIterator *chunks, const RkPacketWalk *walk, GError **error)
{
    const RkPieces *pieces = &chunks->pieces;
    g_autofree uint32_t *kept = g_new(uint32_t, pieces->count);
    g_autofree const int64_t **columns = g_new0(const int64_t *, walk->property_count);
    g_autoptr(GPtrArray) made = g_ptr_array_new_with_free_func(g_free);
    const int64_t *ends = chunks->queue->cuts && pieces->microseconds ? pieces->columns[walk->property_count] : NULL;
    for (size_t i = 0; i < walk->property_count; i++) {
        int64_t *own = ends && pieces->columns[i] ? column_of_pieces(walk, i, pieces) : NULL;
        g_ptr_array_add(made, own);
        columns[i] = own ?: pieces->columns[i];
    }
    RkKeptPackets packets = {chunks->chunk, columns, kept, list_kept(chunks, kept), pieces->packets};
    return packets.row_count == 0 || walk->visit(&packets, walk->data, error);
}

static bool walk_chunks(const RkScan *scan, const GArray *cuts, const RkPacketWalk *walk, GError **error)
{
    g_autoptr(GPtrArray) properties = g_ptr_array_new();
    for (size_t i = 0; i < walk->property_count; i++)
        g_ptr_array_add(properties, rk_unconst(walk->properties[i]));
    if (cuts) {
        g_ptr_array_add(properties, rk_unconst(rk_dataset_find_property(scan->dataset, "TSTAMP")));
        g_ptr_array_add(properties, rk_unconst(rk_dataset_find_property(scan->dataset, "NTICK_USEC")));
    }
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(size_t));
    for (size_t chunk = 0; chunk < rk_dataset_chunk_count(scan->dataset, walk->type); chunk++)
        g_array_append_val(all, chunk);
    g_autoptr(GArray) damage = rk_damage_list_new();
    g_auto(RkChunkQueue) queue = {scan, all, cuts, damage, .properties = properties};
    rk_chunk_queue_init(&queue);

    g_auto(RkChunkIterator) chunks = rk_chunk_iterator(&queue);
    GError *problem = NULL;
    while (rk_chunk_iterator_next(&chunks, &problem)) {
        do {
            if (!visit_pieces(&chunks, walk, error))
                return false;
        } while (rk_chunk_iterator_next_pieces(&chunks));
    }
    if (problem) {
        g_propagate_error(error, problem);
        return false;
    }
    rk_damage_list_describe(damage, scan->dataset, scan->damage_warnings);
    return true;
}

bool rk_query_packets(const RkMetrics *metrics, const RkQuery *query, const RkPacketWalk *walk, GError **error)
{
    RkQuery unmeasured = *query;
    unmeasured.metric_count = 0;
    g_autoptr(RkScanResult) scanned = rk_scan_result_new(metrics, &unmeasured);
    g_autoptr(RkPlan) plan = rk_scan_result_plan(scanned, walk->type, NULL, error);
    RkScan scan;
    g_autofree bool *is_tested = plan ? rk_scan_result_prepare(scanned, plan, NULL, &scan, error) : NULL;
    if (!is_tested)
        return false;
    g_autoptr(GArray) cuts = rk_plan_cuts(plan, metrics->dataset);
    size_t count;
    const RkProperty *schema = rk_dataset_properties(metrics->dataset, &count);
    bool is_cut = cuts->len > 0;
    for (size_t i = 0; i < count; i++)
        is_cut |= is_tested[i] && rk_property_is_of_interval(&schema[i]);
    return walk_chunks(&scan, is_cut ? cuts : NULL, walk, error);
}
