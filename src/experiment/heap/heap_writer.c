#include "experiment/heap/heap_writer.h"

#include "experiment/write/writer_files.h"

struct RkHeapWriter {
    RkWriter *writer;
    RkWriterParts parts;
    RkPacketWriter *packets;
    RkFates *fates;
    uint64_t rows;
    uint64_t chunk_change; // of usage, over the packets of the chunk being filled
};

static void free_heap_writer(void *data)
{
    RkHeapWriter *heap = data;
    rk_fates_free(heap->fates);
    g_free(heap);
}

static void write_fates(void *data)
{
    RkHeapWriter *heap = data;
    GError **failure = heap->parts.failure;
    RkPacketWriter *file =
        rk_writer_add_file(heap->writer, RK_FATES_FILE, rk_heap_columns + RK_HEAP_EARLY_COLUMNS, RK_HEAP_LATE_COLUMNS);
    g_autofree int64_t *cells = g_new(int64_t, (size_t)RK_HEAP_LATE_COLUMNS * RK_FATE_ROWS);
    for (uint64_t row = 0; row < heap->rows && !*failure; row += RK_FATE_ROWS)
        if (rk_fates_get_chunk(heap->fates, row / RK_FATE_ROWS, cells, failure))
            rk_packet_writer_add_chunk(file, cells, RK_FATE_ROWS, MIN(heap->rows - row, RK_FATE_ROWS), failure);
}

RkHeapWriter *rk_heap_writer_new(RkWriter *writer)
{
    RkHeapWriter *heap = g_new0(RkHeapWriter, 1);
    heap->writer = writer;
    heap->parts = rk_writer_parts(writer);
    heap->fates = rk_fates_new(heap->parts.folder_fd);
    const char *name = rk_schema_packet(RK_PACKET_HEAP)->name;
    rk_writer_add_feature(writer, name);
    heap->packets = rk_writer_add_file(writer, name, rk_heap_columns, RK_HEAP_EARLY_COLUMNS);
    rk_writer_set_last_job(writer, (RkLastJob){write_fates, free_heap_writer, heap});
    return heap;
}

RkLiveHeap *rk_heap_writer_begin_process(RkHeapWriter *heap)
{
    return rk_live_heap_new(heap->fates);
}

void rk_heap_writer_end_process(RkHeapWriter *heap, RkLiveHeap *live, int64_t time)
{
    rk_live_heap_end(live, time - *heap->parts.start_time);
}

static int64_t call_bits(const RkHeapPacket *packet)
{
    bool allocates = packet->address && (packet->type == RK_HTYPE_MALLOC || packet->type == RK_HTYPE_REALLOC);
    return packet->type | allocates * RK_CALL_ALLOCATES | (packet->released ? RK_CALL_RELEASES : 0) |
           packet->is_temporary * RK_CALL_TEMPORARY | (allocates && packet->is_runtime) * RK_CALL_RUNTIME;
}

void rk_heap_writer_add(RkHeapWriter *heap, RkLiveHeap *live, const RkHeapPacket *packet)
{
    int64_t cells[RK_HEAP_EARLY_COLUMNS] = {
        [RK_HEAP_CALL] = call_bits(packet),  [RK_HEAP_STACK] = packet->stack,
        [RK_HEAP_SIZE] = packet->size,       [RK_HEAP_WEIGHT] = packet->weight,
        [RK_HEAP_THREAD] = packet->thread,   [RK_HEAP_TIME] = (packet->time - *heap->parts.start_time) & -RK_HEAP_TICK,
        [RK_HEAP_ADDRESS] = packet->address, [RK_HEAP_OLD_ADDRESS] = packet->old_address,
    };
    uint64_t usage = live->usage;
    int64_t freed = rk_live_heap_enter(live, heap->rows++, cells, packet->released);
    if (*heap->parts.failure)
        return;
    // Where a program only calls malloc and free, `freed` and `usage` are thus constant and take no room.
    cells[packet->type == RK_HTYPE_FREE ? RK_HEAP_SIZE : RK_HEAP_FREED] = freed;
    RkRowBuffer *chunk = rk_packet_writer_rows(heap->packets);
    if (chunk->count == 0)
        heap->chunk_change = 0;
    cells[RK_HEAP_USAGE] = usage - heap->chunk_change;
    heap->chunk_change += live->usage - usage;
    if (G_UNLIKELY(packet->tags))
        rk_packet_writer_tag(heap->packets, packet->tags);
    if (!rk_row_buffer_add(chunk, cells, RK_HEAP_EARLY_COLUMNS))
        rk_packet_writer_flush(heap->packets, heap->parts.failure);
}

uint64_t rk_heap_writer_rows(const RkHeapWriter *heap)
{
    return heap->rows;
}
