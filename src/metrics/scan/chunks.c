#include "metrics/scan/chunks.h"

#include "base/idioms.h"
#include "experiment/dataset/recordings.h"

void rk_chunk_queue_init(RkChunkQueue *queue)
{
    size_t count;
    const RkProperty *schema = rk_dataset_properties(queue->scan->dataset, &count);
    queue->first_input = queue->properties->len;
    for (size_t i = 0; i < count; i++)
        if (queue->scan->columns[i])
            g_ptr_array_add(queue->properties, rk_unconst(&schema[i]));
    g_mutex_init(&queue->damage_lock);
}

void rk_chunk_queue_clear(RkChunkQueue *queue)
{
    g_mutex_clear(&queue->damage_lock);
}

RkChunkIterator rk_chunk_iterator(RkChunkQueue *queue)
{
    const RkScan *scan = queue->scan;
    size_t column_count = rk_piece_column(scan->dataset) + 1;
    return (RkChunkIterator){
        .queue = queue,
        .cutter = rk_cutter_new(scan->dataset, scan->plan->type, (const RkProperty *const *)queue->properties->pdata,
                                queue->properties->len, queue->cuts, scan->unspliced_stacks),
        .program = rk_chunk_program_new(scan),
        .columns = g_new0(const RkInteger *, column_count),
        .is_unused = g_new0(bool, queue->properties->len),
        .selected = g_malloc_n(column_count, sizeof(RkInteger[RK_BATCH_ROWS])),
    };
}

void rk_chunk_iterator_clear(RkChunkIterator *iterator)
{
    rk_chunk_program_free(iterator->program);
    rk_cutter_free(iterator->cutter);
    g_free(iterator->columns);
    g_free(iterator->is_unused);
    g_free(iterator->selected);
}

// The plan's number for one of the queue's properties.
static size_t column_of(const RkChunkQueue *queue, size_t property)
{
    return (const RkProperty *)queue->properties->pdata[property] -
           rk_dataset_properties(queue->scan->dataset, &(size_t){0});
}

static void set_range(RkChunkProgram *program, size_t column, RkValueRange range)
{
    program->column_bounds[column] = (RkBounds){{range.minimum}, {range.maximum}};
    program->missing[column] = range.is_missing;
}

static void accept_pieces(RkChunkIterator *iterator)
{
    const RkChunkQueue *queue = iterator->queue;
    for (size_t i = queue->first_input; i < queue->properties->len; i++)
        iterator->columns[column_of(queue, i)] = iterator->pieces.columns[i];
    iterator->columns[rk_piece_column(queue->scan->dataset)] = iterator->pieces.microseconds;
}

// Returns false if the chunk can add nothing, or with an error.
static bool read_chunk(RkChunkIterator *iterator, GError **error)
{
    const RkChunkQueue *queue = iterator->queue;
    RkChunkProgram *program = iterator->program;
    RkPieceRanges ranges;
    if (!rk_cutter_read_ranges(iterator->cutter, iterator->chunk, &ranges, error))
        return false;
    for (size_t i = queue->first_input; i < queue->properties->len; i++)
        set_range(program, column_of(queue, i), ranges.columns[i]);
    set_range(program, rk_piece_column(queue->scan->dataset), ranges.microseconds);
    if (!rk_chunk_program_bound(program))
        return false;

    rk_chunk_program_compile(program);
    iterator->machine = program->machine;
    iterator->outputs = program->outputs;
    for (size_t i = queue->first_input; i < queue->properties->len; i++)
        iterator->is_unused[i] = !program->is_read[column_of(queue, i)];
    return rk_cutter_read(iterator->cutter, iterator->is_unused, &iterator->pieces, error);
}

bool rk_chunk_iterator_next(RkChunkIterator *iterator, GError **error)
{
    RkChunkQueue *queue = iterator->queue;
    const RkScan *scan = queue->scan;
    for (size_t next; (next = queue->next++) < queue->chunks->len;) {
        g_autoptr(GError) problem = NULL;
        iterator->chunk = g_array_index(queue->chunks, size_t, next);
        if (scan->cancel && *scan->cancel) {
            problem = g_error_new_literal(G_FILE_ERROR, G_FILE_ERROR_INTR, "interrupted");
        } else if (read_chunk(iterator, &problem)) {
            accept_pieces(iterator);
            return true;
        }
        if (!problem)
            continue;
        G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->damage_lock);
        if (!rk_damage_list_add(queue->damage, scan->dataset, scan->plan->type, iterator->chunk, problem)) {
            g_propagate_error(error, g_steal_pointer(&problem));
            queue->next = queue->chunks->len;
        }
    }
    return false;
}

bool rk_chunk_iterator_next_pieces(RkChunkIterator *iterator)
{
    if (!rk_cutter_next(iterator->cutter, &iterator->pieces))
        return false;
    accept_pieces(iterator);
    return true;
}

static void run_selected(RkChunkIterator *iterator, RkInput input, size_t first, size_t count)
{
    rk_machine_run(iterator->program->selector_machine, input, first, count);
    const RkTruth *is_selected = rk_machine_output(iterator->program->selector_machine, 0);
    uint32_t rows[RK_BATCH_ROWS];
    size_t kept = 0, column_count = rk_piece_column(iterator->queue->scan->dataset) + 1;
    for (size_t i = 0; i < count; i++) {
        rows[kept] = first + i;
        kept += is_selected[i] ? 1 : 0;
    }
    if (kept == count) {
        rk_machine_run(iterator->machine, input, first, count);
        return;
    }
    g_autofree const RkInteger **columns = g_new(const RkInteger *, column_count);
    for (size_t column = 0; column < column_count; column++) {
        const RkInteger *all = input.columns[column];
        RkInteger *selected = iterator->selected[column];
        for (size_t i = 0; all && i < kept; i++)
            selected[i] = all[rows[i]];
        columns[column] = selected;
    }
    rk_machine_run(iterator->machine, (RkInput){columns, input.tables}, 0, kept);
    iterator->row_count = kept;
}

size_t rk_chunk_iterator_run(RkChunkIterator *iterator, size_t first)
{
    size_t count = iterator->row_count = MIN(iterator->pieces.count - first, RK_BATCH_ROWS);
    RkInput input = {iterator->columns, iterator->queue->scan->tables};
    if (count > 0 && iterator->program->selector_machine)
        run_selected(iterator, input, first, count);
    else if (count > 0)
        rk_machine_run(iterator->machine, input, first, count);
    return count;
}
