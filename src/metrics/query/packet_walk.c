#include "metrics/query/packet_walk.h"

#include "experiment/roster.h"
#include "metrics/define/binding.h"
#include "metrics/packets/filter.h"
#include "metrics/query/scan_result.h"
#include "metrics/scan/cuts.h"
#include "metrics/scan/interrupt.h"

typedef struct {
    const RkScanResult *scanned;
    const RkPlan *plan;
    const RkProperty *schema;
    size_t schema_size;
    GPtrArray *properties; // the caller's, TSTAMP if spans are cut, and from `first_tested` on the filter's
    size_t first_tested;
    const GArray *cuts; // NULL if no span is cut
} Walk;

// Experiments differ in the columns that they lack, so each chunk gets a program of its own.
static size_t apply_filter(const Walk *state, const int64_t *const *read, size_t rows, uint32_t *kept)
{
    g_autofree const RkInteger **columns = g_new0(const RkInteger *, state->schema_size);
    g_autofree bool *missing = g_new0(bool, state->schema_size);
    for (size_t i = state->first_tested; i < state->properties->len; i++) {
        size_t column = (const RkProperty *)state->properties->pdata[i] - state->schema;
        columns[column] = read[i];
        missing[column] = !read[i];
    }
    const GArray *outputs = state->plan->outputs;
    g_autoptr(RkProgram) program = rk_program_new(state->plan->graph, (RkRef *)outputs->data, outputs->len, missing);
    g_autoptr(RkMachine) machine = rk_machine_new(program);
    RkInput input = {columns, (const uint32_t *const *)state->scanned->tables->pdata};
    size_t kept_count = 0;
    for (size_t first = 0; first < rows; first += RK_BATCH_ROWS) {
        size_t count = MIN(rows - first, RK_BATCH_ROWS);
        rk_machine_run(machine, input, first, count);
        const RkTruth *keep = rk_machine_output(machine, RK_OUTPUT_KEEP);
        for (size_t i = 0; i < count; i++)
            if (keep[i])
                kept[kept_count++] = first + i;
    }
    return kept_count;
}

// The column that a property has for pieces which stand as packets, or NULL if it is the cutter's. `ends` are the
// pieces' TSTAMP.
static int64_t *column_of_pieces(const RkProperty *property, const RkPieces *pieces, const int64_t *ends)
{
    bool is_start = g_str_equal(property->name, "TSTAMP_LO");
    if (g_str_equal(property->name, "NTICK_USEC"))
        return g_memdup2(pieces->microseconds, pieces->count * sizeof(int64_t));
    if (g_str_equal(property->name, "NTICK") && pieces->packets)
        return g_new0(int64_t, pieces->count);
    if (!is_start && !g_str_equal(property->name, "TSTAMP_HI"))
        return NULL;
    int64_t *times = g_new(int64_t, pieces->count);
    for (size_t i = 0; i < pieces->count; i++)
        times[i] = RK_WRAP(ends[i], -, RK_WRAP(pieces->microseconds[i], *, is_start ? 1000 : 0));
    return times;
}

static bool visit_pieces(const Walk *state, const RkPacketWalk *walk, size_t chunk, const RkPieces *pieces,
                         GError **error)
{
    g_autofree uint32_t *kept = g_new(uint32_t, pieces->count);
    g_autofree const int64_t **columns = g_new0(const int64_t *, walk->property_count);
    g_autoptr(GPtrArray) made = g_ptr_array_new_with_free_func(g_free);
    const int64_t *ends = state->cuts && pieces->microseconds ? pieces->columns[walk->property_count] : NULL;
    for (size_t i = 0; i < walk->property_count; i++) {
        int64_t *own = ends && pieces->columns[i] ? column_of_pieces(walk->properties[i], pieces, ends) : NULL;
        g_ptr_array_add(made, own);
        columns[i] = own ?: pieces->columns[i];
    }
    RkKeptPackets packets = {chunk, columns, kept, apply_filter(state, pieces->columns, pieces->count, kept),
                             pieces->packets};
    return packets.row_count == 0 || walk->visit(&packets, walk->data, error);
}

static bool walk_chunks(const Walk *state, const RkPacketWalk *walk, GError **error)
{
    const RkDataset *dataset = state->scanned->metrics->dataset;
    g_autoptr(RkCutter) cutter = rk_cutter_new(dataset, walk->type, (const RkProperty *const *)state->properties->pdata,
                                               state->properties->len, state->cuts);
    g_autoptr(GArray) damage = rk_damage_list_new();
    for (size_t chunk = 0; chunk < rk_dataset_chunk_count(dataset, walk->type); chunk++) {
        GError *problem = NULL;
        RkPieces pieces;
        if (!rk_check_interrupt(&problem) || !rk_cutter_read(cutter, chunk, &pieces, &problem)) {
            if (!rk_damage_list_add(damage, dataset, walk->type, chunk, problem)) {
                g_propagate_error(error, problem);
                return false;
            }
            g_error_free(problem);
            continue;
        }
        do {
            if (!visit_pieces(state, walk, chunk, &pieces, error))
                return false;
        } while (rk_cutter_next(cutter, &pieces));
    }
    rk_dataset_note_damage(dataset, damage);
    return true;
}

bool rk_query_packets(RkMetrics *metrics, const RkQuery *query, const RkPacketWalk *walk, GError **error)
{
    RkQuery unmeasured = *query;
    unmeasured.metric_count = 0;
    g_autoptr(RkScanResult) scanned = rk_scan_result_new(metrics, &unmeasured);
    RkRef keep;
    if (!rk_packets_compile_filter(metrics->packets, walk->type, query->filter ? query->filter->statement : NULL, &keep,
                                   error))
        return false;
    g_autoptr(RkPlan) plan = rk_plan_new(metrics->packets, walk->type, scanned->aggregates, keep, false);
    g_autoptr(GPtrArray) properties = g_ptr_array_new();
    Walk state = {scanned, plan, .properties = properties};
    state.schema = rk_dataset_properties(metrics->dataset, &state.schema_size);
    g_autofree bool *is_tested = g_new0(bool, state.schema_size + 1);
    if (!rk_scan_result_prepare_inputs(scanned, plan, is_tested, error))
        return false;
    for (size_t i = 0; i < walk->property_count; i++)
        g_ptr_array_add(properties, (void *)walk->properties[i]);
    g_autoptr(GArray) cuts = rk_plan_cuts(plan, metrics->dataset);
    bool is_cut = cuts->len > 0;
    for (size_t i = 0; i < state.schema_size; i++)
        is_cut |= is_tested[i] && rk_property_is_of_interval(&state.schema[i]);
    if (is_cut) {
        state.cuts = cuts;
        g_ptr_array_add(properties, (void *)rk_dataset_find_property(metrics->dataset, "TSTAMP"));
    }
    state.first_tested = properties->len;
    for (size_t i = 0; i < state.schema_size; i++)
        if (is_tested[i])
            g_ptr_array_add(properties, (void *)&state.schema[i]);
    return walk_chunks(&state, walk, error);
}
