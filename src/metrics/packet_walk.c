#include "metrics/packet_walk.h"

#include "experiment/roster.h"
#include "metrics/binding.h"
#include "metrics/filter.h"
#include "metrics/interrupt.h"
#include "metrics/tallied.h"

typedef struct {
    const RkTallied *tallied;
    const RkPlan *plan;
    const RkProperty *schema;
    size_t schema_size;
    GPtrArray *properties; // the caller's, and from `first_tested` on the filter's
    size_t first_tested;
} Sieve;

// Experiments differ in the columns that they lack, so each chunk gets a program of its own.
static size_t sift(const Sieve *sieve, const int64_t *const *read, size_t rows, uint32_t *kept)
{
    g_autofree const RkInteger **columns = g_new0(const RkInteger *, sieve->schema_size);
    g_autofree bool *missing = g_new0(bool, sieve->schema_size);
    for (size_t i = sieve->first_tested; i < sieve->properties->len; i++) {
        size_t column = (const RkProperty *)sieve->properties->pdata[i] - sieve->schema;
        columns[column] = read[i];
        missing[column] = !read[i];
    }
    const GArray *outputs = sieve->plan->outputs;
    g_autoptr(RkProgram) program = rk_program_new(sieve->plan->graph, (RkRef *)outputs->data, outputs->len, missing);
    g_autoptr(RkMachine) machine = rk_machine_new(program);
    RkInput input = {columns, (const uint32_t *const *)sieve->tallied->tables->pdata};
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

static bool walk_chunks(const Sieve *sieve, const RkPacketWalk *walk, GError **error)
{
    const RkDataset *dataset = sieve->tallied->metrics->dataset;
    g_autoptr(RkCursor) cursor =
        rk_cursor_new(dataset, walk->type, (const RkProperty *const *)sieve->properties->pdata, sieve->properties->len);
    g_autofree const int64_t **read = g_new0(const int64_t *, sieve->properties->len);
    g_autofree uint32_t *kept = g_new(uint32_t, RK_CHUNK_MAX_ROWS);
    g_autoptr(GArray) damage = rk_damage_list_new();
    for (size_t chunk = 0, rows = 0; chunk < rk_dataset_chunk_count(dataset, walk->type); chunk++) {
        GError *problem = NULL;
        if (!rk_check_interrupt(&problem) || !rk_cursor_read(cursor, chunk, read, &rows, &problem)) {
            if (!rk_damage_list_add(damage, dataset, walk->type, chunk, problem)) {
                g_propagate_error(error, problem);
                return false;
            }
            g_error_free(problem);
            continue;
        }
        RkKeptPackets packets = {chunk, read, kept, sift(sieve, read, rows, kept)};
        if (packets.row_count > 0 && !walk->visit(&packets, walk->data, error))
            return false;
    }
    rk_dataset_note_damage(dataset, damage);
    return true;
}

bool rk_query_packets(RkMetrics *metrics, const RkQuery *query, const RkPacketWalk *walk, GError **error)
{
    RkQuery unmeasured = *query;
    unmeasured.metric_count = 0;
    g_autoptr(RkTallied) tallied = rk_tallied_new(metrics, &unmeasured);
    RkRef keep;
    if (!rk_packets_compile_filter(metrics->packets, walk->type, query->filter ? query->filter->statement : NULL, &keep,
                                   error))
        return false;
    g_autoptr(RkPlan) plan = rk_plan_new(metrics->packets, walk->type, tallied->aggregates, keep);
    g_autoptr(GPtrArray) properties = g_ptr_array_new();
    Sieve sieve = {tallied, plan, .properties = properties, .first_tested = walk->property_count};
    sieve.schema = rk_dataset_properties(metrics->dataset, &sieve.schema_size);
    g_autofree bool *is_tested = g_new0(bool, sieve.schema_size);
    if (!rk_tallied_prepare_inputs(tallied, plan, is_tested, error))
        return false;
    for (size_t i = 0; i < walk->property_count; i++)
        g_ptr_array_add(properties, (void *)walk->properties[i]);
    for (size_t i = 0; i < sieve.schema_size; i++)
        if (is_tested[i])
            g_ptr_array_add(properties, (void *)&sieve.schema[i]);
    return walk_chunks(&sieve, walk, error);
}
