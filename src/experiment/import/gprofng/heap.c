// Heap calls, stored as `collect` stores its own, so that the same book settles leaks, peaks and lifetimes.
#include "experiment/heap/book.h"
#include "experiment/import/gprofng/stacks.h"

enum { PROCESSOR = RK_HEAP_EARLY_COLUMNS, INTERVAL, COLUMNS };
enum { BATCH = 64 };

typedef struct {
    RkGpProcess *process;
    RkHeapBook *book;
    GArray *last_blocks; // of uint64_t, by thread: the row after that of its last allocation
} Heap;

static uint64_t *last_block_of(const Heap *heap, int64_t thread)
{
    size_t index = thread - heap->process->first_thread;
    if (index >= heap->last_blocks->len)
        g_array_set_size(heap->last_blocks, index + 1);
    return &g_array_index(heap->last_blocks, uint64_t, index);
}

static int64_t release_bits(const Heap *heap, uint64_t address, int64_t thread)
{
    const RkBlock *block = address ? rk_blocks_find(&heap->book->blocks, address) : NULL;
    if (!block)
        return 0;
    return RK_CALL_RELEASES | (*last_block_of(heap, thread) == block->row + 1 ? RK_CALL_TEMPORARY : 0);
}

// Sets the call's bits, and returns the address under which the book is to know its block.
static uint64_t classify(const Heap *heap, uint64_t row, int64_t *cells)
{
    RkGpExperiment *experiment = heap->process->experiment;
    RkHeapType type = cells[RK_HEAP_CALL];
    uint64_t address = cells[RK_HEAP_ADDRESS],
             old = type == RK_HTYPE_FREE ? address : (uint64_t)cells[RK_HEAP_OLD_ADDRESS];
    if (type == RK_HTYPE_FREE || type == RK_HTYPE_REALLOC)
        cells[RK_HEAP_CALL] |= release_bits(heap, old, cells[RK_HEAP_THREAD]);
    if (!address || (type != RK_HTYPE_MALLOC && type != RK_HTYPE_REALLOC))
        return address;
    cells[RK_HEAP_CALL] |= RK_CALL_ALLOCATES;
    *last_block_of(heap, cells[RK_HEAP_THREAD]) = row + 1;
    experiment->blind_reallocs += type == RK_HTYPE_REALLOC && !old;
    if ((type == RK_HTYPE_REALLOC && old == address) || !rk_blocks_find(&heap->book->blocks, address))
        return address;
    // As in gprofng, the older block keeps the address, and this one is never freed.
    experiment->lost_frees++;
    return UINT64_C(1) << 63 | row << 4;
}

static bool add_call(const Heap *heap, const RkGpEvent *event, GError **error)
{
    RkGpExperiment *experiment = heap->process->experiment;
    int64_t common[RK_GP_COMMON];
    int64_t type = rk_gp_field(event, RK_GP_HTYPE), size = rk_gp_field(event, RK_GP_HSIZE);
    int64_t address = rk_gp_field(event, RK_GP_HVADDR);
    if (type < RK_HTYPE_MALLOC || type > RK_HTYPE_MUNMAP) {
        experiment->unusable_events++;
        return true;
    }
    rk_gp_read_common(heap->process, event, common);
    int64_t cells[COLUMNS] = {
        [RK_HEAP_CALL] = type,
        [RK_HEAP_STACK] = common[RK_GP_STACK],
        [RK_HEAP_SIZE] = size,
        [RK_HEAP_WEIGHT] = 1,
        [RK_HEAP_THREAD] = common[RK_GP_THREAD],
        [RK_HEAP_TIME] = common[RK_GP_TIME],
        [RK_HEAP_ADDRESS] = address = address == -1 ? 0 : address,
        [RK_HEAP_OLD_ADDRESS] = rk_gp_field(event, RK_GP_HOVADDR),
        [PROCESSOR] = common[RK_GP_PROCESSOR],
        [INTERVAL] = common[RK_GP_INTERVAL],
    };
    uint64_t row = experiment->packets[RK_GP_HEAP]++, usage = heap->book->usage;
    cells[RK_HEAP_ADDRESS] = (int64_t)classify(heap, row, cells);
    int64_t freed = rk_heap_book_enter(heap->book, row, cells);
    cells[RK_HEAP_ADDRESS] = address;
    cells[type == RK_HTYPE_FREE ? RK_HEAP_SIZE : RK_HEAP_FREED] = freed;

    // The column holds what the calls of its chunk do not explain.
    if (row % RK_CHUNK_ROWS == 0)
        experiment->chunk_change = 0;
    cells[RK_HEAP_USAGE] = (int64_t)(usage - experiment->chunk_change);
    experiment->chunk_change += heap->book->usage - usage;
    return rk_packet_sink_add(experiment->sinks[RK_GP_HEAP], cells, error);
}

// A block is fetched into the cache in two steps, the second of which needs the first to have arrived.
static bool take_calls(void *context, const RkGpEvent *events, size_t count, GError **error)
{
    const Heap *heap = context;
    const RkBlocks *blocks = &heap->book->blocks;
    for (size_t first = 0; first < count; first += BATCH) {
        const RkGpEvent *batch = events + first, *end = events + MIN(first + BATCH, count);
        for (const RkGpEvent *event = batch; event < end; event++) {
            rk_blocks_prefetch_tags(blocks, rk_gp_field(event, RK_GP_HVADDR));
            rk_gp_stacks_prefetch(heap->process->stacks, rk_gp_field(event, RK_GP_FRINFO));
        }
        for (const RkGpEvent *event = batch; event < end; event++)
            rk_blocks_prefetch(blocks, rk_gp_field(event, RK_GP_HVADDR));
        for (const RkGpEvent *event = batch; event < end; event++)
            if (!add_call(heap, event, error))
                return false;
    }
    return true;
}

bool rk_gp_import_heap(RkGpProcess *process, GError **error)
{
    RkGpExperiment *experiment = process->experiment;
    const char *columns[COLUMNS] = {[PROCESSOR] = "CPUID", [INTERVAL] = "SAMPLE_MAP"};
    for (RkHeapColumn column = 0; column < RK_HEAP_EARLY_COLUMNS; column++)
        columns[column] = rk_heap_columns[column].name;
    experiment->fates = experiment->fates ?: rk_fates_new(-1);
    g_autoptr(GArray) last_blocks = g_array_new(false, true, sizeof(uint64_t));
    Heap heap = {process, rk_heap_book_new(experiment->fates), last_blocks};
    bool is_read = rk_gp_replay(process, RK_GP_HEAP, columns, COLUMNS, take_calls, &heap, error);
    rk_heap_book_end(heap.book, process->end - experiment->recording->raw_start);
    return is_read;
}
