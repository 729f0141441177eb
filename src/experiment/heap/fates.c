#include "experiment/heap/fates.h"

#include "experiment/base/files.h"

#define SCRATCH_NAME "the temporary file of heap blocks' fates"

enum { BUFFER_LIMIT = 1 << 18, LEAST_BATCH = 16 };

// From the high bits down: row % RK_FATE_ROWS, the life in RK_LIFE_BITS, and the fate in RK_FATE_BITS.
typedef uint32_t Entry;
G_STATIC_ASSERT((uint64_t)RK_FATE_ROWS << RK_LIFE_BITS << RK_FATE_BITS == UINT64_C(1) << 32);

// Where a batch of entries is in the file. Each batch starts with the Link to its chunk's batch before.
typedef struct {
    uint64_t offset;
    uint64_t count; // 0 if there is no batch
} Link;

typedef struct {
    Link last;
    Entry *entries; // not yet in a batch
    GSList *unmapped;
    uint16_t count;
    uint16_t open;
} Chunk;

typedef struct {
    uint64_t row;
    int64_t bytes;
} Unmapped;

struct RkFates {
    GArray *chunks;
    int folder_fd;
    int fd;
    uint64_t written;
    GByteArray *buffer; // the bytes from `written` on
    GError *failure;
};

static void clear_chunk(void *chunk)
{
    g_free(((Chunk *)chunk)->entries);
    g_slist_free_full(((Chunk *)chunk)->unmapped, g_free);
}

RkFates *rk_fates_new(int folder_fd)
{
    RkFates *fates = g_new0(RkFates, 1);
    fates->chunks = g_array_new(false, true, sizeof(Chunk));
    g_array_set_clear_func(fates->chunks, clear_chunk);
    fates->folder_fd = folder_fd;
    fates->fd = -1;
    fates->buffer = g_byte_array_new();
    return fates;
}

void rk_fates_free(RkFates *fates)
{
    if (fates->fd >= 0)
        close(fates->fd);
    g_clear_error(&fates->failure);
    g_byte_array_unref(fates->buffer);
    g_array_unref(fates->chunks);
    g_free(fates);
}

static void write_buffer(RkFates *fates)
{
    if (!fates->failure) {
        if (fates->fd < 0)
            fates->fd = rk_open_nameless(fates->folder_fd);
        if (fates->fd < 0 || !rk_write_at(fates->fd, fates->written, fates->buffer->data, fates->buffer->len))
            rk_fail_errno(&fates->failure, "write", SCRATCH_NAME);
    }
    fates->written += fates->buffer->len;
    g_byte_array_set_size(fates->buffer, 0);
}

// A chunk keeps no more entries than it has open rows, and so makes about ten batches at most.
static void batch_if_due(RkFates *fates, Chunk *chunk)
{
    if (chunk->count == 0 || (chunk->open > 0 && chunk->count < MAX(chunk->open, LEAST_BATCH)))
        return;
    Link link = {fates->written + fates->buffer->len, chunk->count};
    g_byte_array_append(fates->buffer, (const uint8_t *)&chunk->last, sizeof chunk->last);
    g_byte_array_append(fates->buffer, (const uint8_t *)chunk->entries, chunk->count * sizeof(Entry));
    g_clear_pointer(&chunk->entries, g_free);
    chunk->count = 0;
    chunk->last = link;
    if (fates->buffer->len >= BUFFER_LIMIT)
        write_buffer(fates);
}

void rk_fates_open(RkFates *fates, uint64_t row)
{
    size_t index = row / RK_FATE_ROWS, count = fates->chunks->len;
    if (index >= count) {
        if (count > 0)
            batch_if_due(fates, &g_array_index(fates->chunks, Chunk, count - 1));
        g_array_set_size(fates->chunks, index + 1);
    }
    g_array_index(fates->chunks, Chunk, index).open++;
}

void rk_fates_settle(RkFates *fates, uint64_t row, unsigned fate, uint32_t life)
{
    size_t index = row / RK_FATE_ROWS;
    Chunk *chunk = &g_array_index(fates->chunks, Chunk, index);
    if ((chunk->count & (chunk->count - 1)) == 0)
        chunk->entries = g_renew(Entry, chunk->entries, MAX(2 * chunk->count, LEAST_BATCH));
    chunk->entries[chunk->count++] = (row % RK_FATE_ROWS << RK_LIFE_BITS | life) << RK_FATE_BITS | fate;
    chunk->open--;
    if (index + 1 < fates->chunks->len)
        batch_if_due(fates, chunk);
}

void rk_fates_set_unmapped(RkFates *fates, uint64_t row, int64_t bytes)
{
    Chunk *chunk = &g_array_index(fates->chunks, Chunk, row / RK_FATE_ROWS);
    chunk->unmapped = g_slist_prepend(chunk->unmapped, RK_NEW((Unmapped){row, bytes}));
}

static int64_t *late_column(int64_t *cells, RkHeapColumn column)
{
    return cells + (size_t)(column - RK_HEAP_EARLY_COLUMNS) * RK_FATE_ROWS;
}

static void scatter(const Entry *entries, size_t count, int64_t *cells)
{
    for (size_t i = 0; i < count; i++) {
        size_t row = entries[i] >> RK_FATE_BITS >> RK_LIFE_BITS;
        late_column(cells, RK_HEAP_FATE)[row] = entries[i] & ((1 << RK_FATE_BITS) - 1);
        late_column(cells, RK_HEAP_LIFE)[row] = entries[i] >> RK_FATE_BITS & ((1 << RK_LIFE_BITS) - 1);
    }
}

static bool scatter_batches(const RkFates *fates, Link link, int64_t *cells, GError **error)
{
    struct {
        Link before;
        Entry entries[RK_FATE_ROWS];
    } batch;
    for (; link.count > 0; link = batch.before) {
        size_t size = sizeof batch.before + link.count * sizeof(Entry);
        if (link.offset >= fates->written)
            memcpy(&batch, fates->buffer->data + (link.offset - fates->written), size);
        else if (rk_read_at(fates->fd, link.offset, &batch, size) != (ssize_t)size)
            return rk_fail_errno(error, "read", SCRATCH_NAME);
        scatter(batch.entries, link.count, cells);
    }
    return true;
}

bool rk_fates_get_chunk(const RkFates *fates, size_t index, int64_t *cells, GError **error)
{
    if (fates->failure)
        return RK_PASS_ON(error, g_error_copy(fates->failure));
    memset(cells, 0, sizeof *cells * RK_HEAP_LATE_COLUMNS * RK_FATE_ROWS);
    if (index >= fates->chunks->len)
        return true;
    const Chunk *chunk = &g_array_index(fates->chunks, Chunk, index);
    for (const GSList *link = chunk->unmapped; link; link = link->next) {
        const Unmapped *unmapped = link->data;
        late_column(cells, RK_HEAP_UNMAPPED)[unmapped->row % RK_FATE_ROWS] = unmapped->bytes;
    }
    scatter(chunk->entries, chunk->count, cells);
    return scatter_batches(fates, chunk->last, cells, error);
}
