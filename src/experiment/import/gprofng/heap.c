// Heap calls, stored as `collect` stores its own, so that the same live settles leaks, peaks and lifetimes.
#include "experiment/heap/live_heap.h"
#include "experiment/import/gprofng/frame_info.h"
#include "symbols/base/pool.h"

enum { PROCESSOR = RK_HEAP_EARLY_COLUMNS, COLUMNS };
enum { BATCH_CALLS = 1 << 13, BATCHES = 6, PREFETCH_DISTANCE = 16 };

typedef struct {
    uint64_t address, old_address;
    int64_t size, time;
    uint32_t stack, thread;
    int16_t processor;
    uint8_t type; // and, once the live has seen it, the other bits of RK_HEAP_CALL
    int64_t freed, usage;
} Call;

typedef struct {
    size_t count;
    Call calls[BATCH_CALLS];
} Batch;

// A batch goes from the reader to the bookkeeper, to the packer and back. Each is a thread, or else NULL.
typedef struct {
    RkGpProcess *process;
    Batch *batch; // being filled
    GAsyncQueue *spare_batches;
    GThreadPool *bookkeeper, *packer;

    // The bookkeeper's.
    RkLiveHeap *live;
    GArray *last_blocks; // of uint64_t, by thread: the row after that of its last allocation
    uint64_t rows, blind_reallocs, lost_frees;
    uint64_t chunk_change; // of usage, over the chunk being filled
    size_t first_thread;

    // The packer's.
    RkPacketSink *sink;
    GError *failure;
} Heap;

static uint64_t *last_block_of(const Heap *heap, int64_t thread)
{
    size_t index = thread - heap->first_thread;
    if (index >= heap->last_blocks->len)
        g_array_set_size(heap->last_blocks, index + 1);
    return &g_array_index(heap->last_blocks, uint64_t, index);
}

static int64_t release_bits(const Heap *heap, const RkBlock *block, int64_t thread)
{
    if (!block)
        return 0;
    return RK_CALL_RELEASES | (*last_block_of(heap, thread) == block->row + 1 ? RK_CALL_TEMPORARY : 0);
}

// Sets the call's bits and the block that it releases, and returns the address under which the live is to know its
// block.
static uint64_t classify(Heap *heap, uint64_t row, int64_t *cells, RkBlock **released)
{
    RkHeapType type = cells[RK_HEAP_CALL];
    uint64_t address = cells[RK_HEAP_ADDRESS],
             old = type == RK_HTYPE_FREE ? address : (uint64_t)cells[RK_HEAP_OLD_ADDRESS];
    bool may_release = old && (type == RK_HTYPE_FREE || type == RK_HTYPE_REALLOC);
    *released = may_release ? rk_blocks_find(&heap->live->blocks, old) : NULL;
    cells[RK_HEAP_CALL] |= release_bits(heap, *released, cells[RK_HEAP_THREAD]);
    if (!address || (type != RK_HTYPE_MALLOC && type != RK_HTYPE_REALLOC))
        return address;
    cells[RK_HEAP_CALL] |= RK_CALL_ALLOCATES;
    *last_block_of(heap, cells[RK_HEAP_THREAD]) = row + 1;
    RkBlock *older = rk_blocks_find(&heap->live->blocks, address);
    heap->blind_reallocs += type == RK_HTYPE_REALLOC && !old && !older;
    // The block that had the address has gone: this realloc grew it in place, or an earlier one moved it.
    if (older && !*released) {
        *released = older;
        cells[RK_HEAP_CALL] |= RK_CALL_RELEASES;
    }
    if (!older || older == *released)
        return address;
    // A call ends at most one block, so the older keeps the address, and this one is never freed.
    heap->lost_frees++;
    return UINT64_C(1) << 63 | row << 4;
}

static inline void fill_cells(const Call *call, int64_t *cells)
{
    const int64_t all[COLUMNS] = {
        [RK_HEAP_CALL] = call->type,
        [RK_HEAP_STACK] = call->stack,
        [RK_HEAP_SIZE] = call->size,
        [RK_HEAP_WEIGHT] = 1,
        [RK_HEAP_THREAD] = call->thread,
        [RK_HEAP_TIME] = call->time,
        [RK_HEAP_ADDRESS] = (int64_t)call->address,
        [RK_HEAP_OLD_ADDRESS] = (int64_t)call->old_address,
        [RK_HEAP_FREED] = call->freed,
        [RK_HEAP_USAGE] = call->usage,
        [PROCESSOR] = call->processor,
    };
    memcpy(cells, all, sizeof all);
}

static void enter(Heap *heap, Call *call)
{
    int64_t cells[COLUMNS];
    fill_cells(call, cells);
    uint64_t row = heap->rows++, usage = heap->live->usage;
    RkBlock *released;
    cells[RK_HEAP_ADDRESS] = (int64_t)classify(heap, row, cells, &released);
    int64_t freed = rk_live_heap_enter(heap->live, row, cells, released);
    *(call->type == RK_HTYPE_FREE ? &call->size : &call->freed) = freed;
    call->type = cells[RK_HEAP_CALL];

    // The column holds what the calls of its chunk do not explain.
    if (row % RK_CHUNK_ROWS == 0)
        heap->chunk_change = 0;
    call->usage = (int64_t)(usage - heap->chunk_change);
    heap->chunk_change += heap->live->usage - usage;
}

static void hand_over(Heap *heap, Batch *batch, GThreadPool *thread, GFunc work)
{
    if (thread)
        g_thread_pool_push(thread, batch, NULL);
    else
        work(batch, heap);
}

static void pack_batch(void *data, void *context)
{
    Heap *heap = context;
    Batch *batch = data;
    for (size_t i = 0; i < batch->count && !heap->failure; i++) {
        int64_t cells[COLUMNS];
        fill_cells(&batch->calls[i], cells);
        rk_packet_sink_add(heap->sink, cells, &heap->failure);
    }
    batch->count = 0;
    g_async_queue_push(heap->spare_batches, batch);
}

static void enter_batch(void *data, void *context)
{
    Heap *heap = context;
    Batch *batch = data;
    for (size_t first = 0; first < batch->count; first += RK_BLOCKS_AT_ONCE) {
        size_t count = MIN(batch->count - first, RK_BLOCKS_AT_ONCE);
        uint64_t addresses[RK_BLOCKS_AT_ONCE];
        for (size_t i = 0; i < count; i++)
            addresses[i] = batch->calls[first + i].address;
        rk_blocks_prefetch(&heap->live->blocks, addresses, count);
        for (size_t i = 0; i < count; i++)
            enter(heap, &batch->calls[first + i]);
    }
    hand_over(heap, batch, heap->packer, pack_batch);
}

static bool take_calls(void *context, const RkGpEvent *events, size_t count, G_GNUC_UNUSED GError **error)
{
    Heap *heap = context;
    RkGpProcess *process = heap->process;
    Batch *batch = heap->batch;
    for (const RkGpEvent *event = events; event < events + count; event++) {
        if (events + count - event > PREFETCH_DISTANCE)
            rk_gp_stacks_prefetch(process->stacks, rk_gp_field(event + PREFETCH_DISTANCE, RK_GP_FRINFO));
        uint64_t type = rk_gp_field(event, RK_GP_HTYPE), address = rk_gp_field(event, RK_GP_HVADDR);
        if (type > RK_HTYPE_MUNMAP) {
            process->experiment->unusable_events++;
            continue;
        }
        int64_t common[RK_GP_COMMON];
        rk_gp_read_common(process, event, common);
        batch->calls[batch->count++] = (Call){
            .address = address == UINT64_MAX ? 0 : address, // mmap's way to fail
            .old_address = rk_gp_field(event, RK_GP_HOVADDR),
            .size = rk_gp_field(event, RK_GP_HSIZE),
            .time = common[RK_GP_TIME],
            .stack = common[RK_GP_STACK],
            .thread = common[RK_GP_THREAD],
            .processor = (int16_t)common[RK_GP_PROCESSOR],
            .type = type,
        };
        if (batch->count == BATCH_CALLS) {
            hand_over(heap, batch, heap->bookkeeper, enter_batch);
            batch = heap->batch = g_async_queue_pop(heap->spare_batches);
        }
    }
    return true;
}

bool rk_gp_import_heap(RkGpProcess *process, GError **error)
{
    RkGpExperiment *experiment = process->experiment;
    const char *columns[COLUMNS] = {[PROCESSOR] = "CPUID"};
    for (RkHeapColumn column = 0; column < RK_HEAP_EARLY_COLUMNS; column++)
        columns[column] = rk_heap_columns[column].name;
    experiment->fates = experiment->fates ?: rk_fates_new(-1);
    g_autoptr(GArray) last_blocks = g_array_new(false, true, sizeof(uint64_t));
    g_autoptr(GAsyncQueue) spare_batches = g_async_queue_new();
    g_autofree Batch *batches = g_new(Batch, BATCHES);
    for (size_t i = 0; i < BATCHES; i++) {
        batches[i].count = 0;
        g_async_queue_push(spare_batches, &batches[i]);
    }
    Heap heap = {.process = process,
                 .batch = g_async_queue_pop(spare_batches),
                 .spare_batches = spare_batches,
                 .live = rk_live_heap_new(experiment->fates),
                 .last_blocks = last_blocks,
                 .rows = experiment->packets[RK_GP_HEAP],
                 .chunk_change = experiment->chunk_change,
                 .sink = rk_gp_sink(experiment, RK_GP_HEAP, columns, COLUMNS),
                 .first_thread = process->first_thread};
    heap.bookkeeper = rk_pool_new(enter_batch, &heap, 1);
    heap.packer = rk_pool_new(pack_batch, &heap, 1);
    bool is_read = rk_gp_replay(process, RK_GP_HEAP, columns, COLUMNS, take_calls, &heap, error);
    hand_over(&heap, heap.batch, heap.bookkeeper, enter_batch);
    if (heap.bookkeeper)
        g_thread_pool_free(heap.bookkeeper, false, true);
    if (heap.packer)
        g_thread_pool_free(heap.packer, false, true);

    rk_live_heap_end(heap.live, process->end - experiment->recording->raw_start);
    experiment->packets[RK_GP_HEAP] = heap.rows;
    experiment->chunk_change = heap.chunk_change;
    experiment->blind_reallocs += heap.blind_reallocs;
    experiment->lost_frees += heap.lost_frees;
    if (heap.failure)
        g_propagate_error(is_read ? error : NULL, heap.failure);
    return is_read && !heap.failure;
}
