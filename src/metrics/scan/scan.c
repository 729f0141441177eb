#include "metrics/scan/scan.h"

#include "experiment/roster.h"
#include "experiment/team/sharing.h"
#include "experiment/threads.h"
#include "expr/program.h"
#include "metrics/scan/cuts.h"
#include "metrics/scan/interrupt.h"

#include <stdatomic.h>

// Each thread has accumulators of its own, so with very many stacks fewer threads are used.
enum { TALLY_BUDGET_BYTES = 128 << 20 };

typedef struct {
    const RkScan *scan;
    size_t schema_size;
    GPtrArray *properties; // those to read
    const RkProperty *schema;
    const GArray *chunks;
    const GArray *cuts;
    atomic_size_t next_chunk;
    GArray *damage;
    GMutex damage_lock;
} Job;

typedef struct {
    Job *job;
    GPtrArray *accumulators;
    bool *seen;
    size_t room; // of the accumulators
    size_t number;
    GError *error;
    size_t failed_chunk;

    // The program is compiled again when a chunk lacks other columns than the last did.
    bool *missing;
    RkProgram *program;
    RkMachine *machine;
} Worker;

static void accumulate_batch(Worker *worker, size_t count, bool are_earlier)
{
    const RkScan *scan = worker->job->scan;
    if (scan->keys) {
        RkInteger indices[RK_BATCH_ROWS];
        rk_index_groups(scan->keys, scan->plan, worker->machine, count, worker->accumulators, &worker->room, indices);
        rk_plan_accumulate(scan->plan, worker->machine, indices, count, are_earlier, worker->accumulators);
        return;
    }
    const RkInteger *stacks = rk_machine_output(worker->machine, RK_OUTPUT_STACK);
    const RkTruth *keep = rk_machine_output(worker->machine, RK_OUTPUT_KEEP);
    bool *seen = worker->seen;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        if (!seen[stacks[i]])
            seen[stacks[i]] = keep[i];
    }
    rk_plan_accumulate(scan->plan, worker->machine, stacks, count, are_earlier, worker->accumulators);
}

// The number of groups is not known in advance, so the later threads leave off as it grows.
static bool is_within_budget(const Worker *worker)
{
    return !worker->job->scan->keys ||
           worker->number * worker->room * worker->accumulators->len * sizeof(int64_t) <= TALLY_BUDGET_BYTES / 4;
}

static void drop_program(Worker *worker)
{
    g_clear_pointer(&worker->machine, rk_machine_free);
    g_clear_pointer(&worker->program, rk_program_free);
}

// Files what the cutter read under the columns' numbers, and makes the program fit it.
static void accept_columns(Worker *worker, const RkPieces *pieces, const RkInteger **columns)
{
    const Job *job = worker->job;
    for (size_t i = 0; i <= job->properties->len; i++) {
        bool is_property = i < job->properties->len;
        size_t column = is_property ? (size_t)((const RkProperty *)job->properties->pdata[i] - job->schema)
                                    : rk_piece_column(job->scan->dataset);
        columns[column] = is_property ? pieces->columns[i] : pieces->microseconds;
        if (worker->missing[column] != !columns[column])
            drop_program(worker);
        worker->missing[column] = !columns[column];
    }
    if (!worker->program) {
        const RkPlan *plan = job->scan->plan;
        worker->program =
            rk_program_new(plan->graph, (RkRef *)plan->outputs->data, plan->outputs->len, worker->missing);
        worker->machine = rk_machine_new(worker->program);
    }
}

static void accumulate_pieces(Worker *worker, const RkPieces *pieces, const RkInteger **columns)
{
    accept_columns(worker, pieces, columns);
    for (size_t first = 0; first < pieces->count; first += RK_BATCH_ROWS) {
        size_t count = MIN(pieces->count - first, RK_BATCH_ROWS);
        rk_machine_run(worker->machine, (RkInput){columns, worker->job->scan->tables}, first, count);
        accumulate_batch(worker, count, pieces->packets != NULL);
    }
}

// Returns whether the scan can do without the chunk that failed.
static bool leave_out(Worker *worker, size_t chunk)
{
    Job *job = worker->job;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&job->damage_lock);
    if (rk_damage_list_add(job->damage, job->scan->dataset, job->scan->plan->type, chunk, worker->error))
        g_clear_error(&worker->error);
    return !worker->error;
}

static void work(gpointer data, G_GNUC_UNUSED gpointer unused)
{
    Worker *worker = data;
    Job *job = worker->job;
    g_autoptr(RkCutter) cutter =
        rk_cutter_new(job->scan->dataset, job->scan->plan->type, (const RkProperty *const *)job->properties->pdata,
                      job->properties->len, job->cuts);
    g_autofree const RkInteger **columns = g_new0(const RkInteger *, job->schema_size + 1);
    for (size_t next; is_within_budget(worker) && (next = job->next_chunk++) < job->chunks->len;) {
        RkPieces pieces;
        size_t chunk = g_array_index(job->chunks, size_t, next);
        if (!rk_check_interrupt(&worker->error) || !rk_cutter_read(cutter, chunk, &pieces, &worker->error)) {
            if (leave_out(worker, chunk))
                continue;
            worker->failed_chunk = chunk;
            job->next_chunk = job->chunks->len;
            return;
        }
        do
            accumulate_pieces(worker, &pieces, columns);
        while (rk_cutter_next(cutter, &pieces));
    }
}

static void worker_init(Worker *worker, Job *job, size_t number)
{
    const RkScan *scan = job->scan;
    *worker = (Worker){.job = job,
                       .accumulators = g_ptr_array_new_with_free_func((GDestroyNotify)rk_accumulator_free),
                       .seen = g_new0(bool, scan->stack_count),
                       .room = scan->stack_count,
                       .number = number,
                       .failed_chunk = SIZE_MAX,
                       .missing = g_new0(bool, job->schema_size + 1)};
    for (size_t i = 0; i < scan->plan->aggregates->len; i++) {
        const RkAggregate *aggregate = g_ptr_array_index(scan->plan->aggregates, i);
        g_ptr_array_add(worker->accumulators, rk_accumulator_new(aggregate->kind, scan->stack_count));
    }
}

// Adds the worker's results to the first's, and frees the rest. The earliest chunk's error is the one that is kept.
static void worker_finish(Worker *worker, Worker *first, bool *seen)
{
    for (size_t stack = 0; stack < worker->job->scan->stack_count; stack++)
        seen[stack] |= worker->seen[stack];
    drop_program(worker);
    g_free(worker->seen);
    g_free(worker->missing);
    if (worker == first)
        return;
    for (size_t i = 0; i < worker->accumulators->len; i++)
        rk_accumulator_merge(g_ptr_array_index(first->accumulators, i), g_ptr_array_index(worker->accumulators, i));
    g_ptr_array_unref(worker->accumulators);
    if (worker->failed_chunk < first->failed_chunk) {
        g_clear_error(&first->error);
        first->error = g_steal_pointer(&worker->error);
        first->failed_chunk = worker->failed_chunk;
    }
    g_clear_error(&worker->error);
}

static size_t count_workers(const Job *job)
{
    const RkScan *scan = job->scan;
    size_t bytes_each = scan->stack_count * (scan->plan->aggregates->len * sizeof(int64_t) + sizeof(bool));
    size_t wanted = scan->threads ? scan->threads : MIN(rk_usable_cpus(), TALLY_BUDGET_BYTES / bytes_each);
    return MAX(MIN(wanted, job->chunks->len), 1);
}

static GArray *list_own_chunks(const RkDataset *dataset, RkPacketType type)
{
    GArray *chunks = g_array_new(false, false, sizeof(size_t));
    for (size_t chunk = 0; chunk < rk_dataset_chunk_count(dataset, type); chunk++)
        if (rk_dataset_owns_chunk(dataset, type, chunk))
            g_array_append_val(chunks, chunk);
    return chunks;
}

GPtrArray *rk_scan_run(const RkScan *scan, bool *seen, GArray *damage, GError **error)
{
    g_autoptr(GPtrArray) properties = g_ptr_array_new();
    g_autoptr(GArray) own_chunks = scan->chunks ? NULL : list_own_chunks(scan->dataset, scan->plan->type);
    g_autoptr(GArray) cuts = rk_plan_cuts(scan->plan, scan->dataset);
    Job job = {
        .scan = scan, .cuts = cuts, .properties = properties, .chunks = own_chunks ?: scan->chunks, .damage = damage};
    g_mutex_init(&job.damage_lock);
    job.schema = rk_dataset_properties(scan->dataset, &job.schema_size);
    for (size_t i = 0; i < job.schema_size; i++) {
        if (scan->columns[i])
            g_ptr_array_add(properties, (gpointer)&job.schema[i]);
    }

    size_t count = count_workers(&job);
    g_autofree Worker *workers = g_new0(Worker, count);
    for (size_t i = 0; i < count; i++)
        worker_init(&workers[i], &job, i);
    rk_run_at_once(work, workers, count, sizeof *workers);
    g_mutex_clear(&job.damage_lock);
    for (size_t i = 0; i < count; i++)
        worker_finish(&workers[i], &workers[0], seen);
    if (workers[0].error) {
        g_propagate_error(error, workers[0].error);
        g_clear_pointer(&workers[0].accumulators, g_ptr_array_unref);
    }
    return workers[0].accumulators;
}
