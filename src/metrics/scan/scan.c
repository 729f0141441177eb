#include "metrics/scan/scan.h"

#include "experiment/base/parallel.h"
#include "experiment/dataset/recordings.h"
#include "metrics/scan/chunks.h"

// Each thread has accumulators of its own, so with very many stacks fewer threads are used.
enum { ACCUMULATOR_BUDGET_BYTES = 128 << 20 };

typedef struct {
    RkChunkQueue *queue;
    GPtrArray *accumulators;
    RkPartSet *seen;
    size_t room; // of the accumulators
    size_t number;
    GError *error;
    size_t failed_chunk;
} Worker;

static void mark_seen(RkPartSet *seen, const RkInteger *stacks, const RkInteger *keep, size_t count)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        if (G_UNLIKELY(keep[i] & ~seen[stacks[i]]))
            seen[stacks[i]] |= keep[i];
}

static void mark_all_seen(RkPartSet *seen, const RkInteger *stacks, RkPartSet parts, size_t count)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        seen[stacks[i]] = parts;
}

static void accumulate_batch(Worker *worker, const RkChunkIterator *chunks)
{
    const RkScan *scan = worker->queue->scan;
    const RkMachine *machine = chunks->machine;
    RkInteger groups[RK_BATCH_ROWS];
    const RkInteger *indices = scan->keys ? groups : rk_machine_output(machine, RK_OUTPUT_STACK);
    if (scan->keys)
        rk_index_groups(scan->keys, scan->plan, machine, chunks->row_count, worker->accumulators, &worker->room,
                        groups);
    else if (chunks->program->bounds[chunks->outputs[RK_OUTPUT_KEEP]].low.integer == scan->plan->all_parts)
        mark_all_seen(worker->seen, indices, scan->plan->all_parts, chunks->row_count);
    else
        mark_seen(worker->seen, indices, rk_machine_output(machine, RK_OUTPUT_KEEP), chunks->row_count);
    rk_plan_accumulate(scan->plan, chunks->outputs, machine, indices, chunks->row_count, chunks->pieces.packets != NULL,
                       worker->accumulators);
}

// The number of groups is not known in advance, so the threads with a higher `number` stop as `room` grows.
static bool is_within_budget(const Worker *worker)
{
    return !worker->queue->scan->keys ||
           worker->number * worker->room * worker->accumulators->len * sizeof(int64_t) <= ACCUMULATOR_BUDGET_BYTES / 4;
}

static void work(gpointer data, G_GNUC_UNUSED gpointer unused)
{
    Worker *worker = data;
    g_auto(RkChunkIterator) chunks = rk_chunk_iterator(worker->queue);
    rk_cutter_use_slices(chunks.cutter);
    while (is_within_budget(worker) && rk_chunk_iterator_next(&chunks, &worker->error)) {
        do {
            for (size_t first = 0, count; (count = rk_chunk_iterator_run(&chunks, first)); first += count)
                accumulate_batch(worker, &chunks);
        } while (rk_chunk_iterator_next_pieces(&chunks));
    }
    worker->failed_chunk = worker->error ? chunks.chunk : SIZE_MAX;
}

static void worker_init(Worker *worker, RkChunkQueue *queue, size_t number)
{
    const RkScan *scan = queue->scan;
    *worker = (Worker){.queue = queue,
                       .accumulators = g_ptr_array_new_with_free_func((GDestroyNotify)rk_accumulator_free),
                       .seen = g_new0(RkPartSet, scan->stack_count),
                       .room = scan->stack_count,
                       .number = number};
    for (size_t i = 0; i < scan->plan->aggregates->len; i++) {
        const RkAggregate *aggregate = g_ptr_array_index(scan->plan->aggregates, i);
        g_ptr_array_add(worker->accumulators, rk_accumulator_new(aggregate->kind, scan->stack_count));
    }
}

// Adds the worker's results to the first's, and frees the rest. The earliest chunk's error is the one that is kept.
static void worker_finish(Worker *worker, Worker *first, RkPartSet *seen)
{
    for (size_t stack = 0; stack < worker->queue->scan->stack_count; stack++)
        seen[stack] |= worker->seen[stack];
    g_free(worker->seen);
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

static size_t count_workers(const RkChunkQueue *queue)
{
    const RkScan *scan = queue->scan;
    size_t bytes_each = scan->stack_count * (scan->plan->aggregates->len * sizeof(int64_t) + sizeof(RkPartSet));
    size_t wanted = scan->threads ? scan->threads : MIN(rk_usable_cpus(), ACCUMULATOR_BUDGET_BYTES / bytes_each);
    return MAX(MIN(wanted, queue->chunks->len), 1);
}

static GArray *list_own_chunks(const RkDataset *dataset, RkPacketType type)
{
    GArray *chunks = g_array_new(false, false, sizeof(size_t));
    for (size_t chunk = 0; chunk < rk_dataset_chunk_count(dataset, type); chunk++)
        if (rk_dataset_owns_chunk(dataset, type, chunk))
            g_array_append_val(chunks, chunk);
    return chunks;
}

GPtrArray *rk_scan_run(const RkScan *scan, RkPartSet *seen, GArray *damage, GError **error)
{
    g_autoptr(GPtrArray) properties = g_ptr_array_new();
    g_autoptr(GArray) own_chunks = scan->chunks ? NULL : list_own_chunks(scan->dataset, scan->plan->type);
    g_autoptr(GArray) cuts = rk_plan_cuts(scan->plan, scan->dataset);
    g_auto(RkChunkQueue) queue = {scan, own_chunks ?: scan->chunks, cuts, damage, .properties = properties};
    rk_chunk_queue_init(&queue);

    size_t count = count_workers(&queue);
    g_autofree Worker *workers = g_new0(Worker, count);
    for (size_t i = 0; i < count; i++)
        worker_init(&workers[i], &queue, i);
    rk_run_at_once(work, workers, count, sizeof *workers);
    for (size_t i = 0; i < count; i++)
        worker_finish(&workers[i], &workers[0], seen);
    if (workers[0].error) {
        g_propagate_error(error, workers[0].error);
        g_clear_pointer(&workers[0].accumulators, g_ptr_array_unref);
    }
    return workers[0].accumulators;
}
