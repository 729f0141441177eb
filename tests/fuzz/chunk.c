// The codec of our format. The input is one chunk, whose checksums are put right so that the decoders are reached.
#include "experiment/format/chunk.h"
#include "experiment/base/files.h"
#include "fuzz/fuzz.h"

#include <sys/mman.h>
#include <xxhash.h>

enum { HEADER_SIZE_AT = 4, CHECKSUM_AT = 8 };

static void seal_header(uint8_t *bytes, size_t size)
{
    uint32_t header_size;
    memcpy(&header_size, bytes + HEADER_SIZE_AT, sizeof header_size);
    uint64_t checksum = XXH3_64bits(bytes + RK_CHUNK_PREFIX_SIZE, MIN(header_size, size - RK_CHUNK_PREFIX_SIZE));
    memcpy(bytes + CHECKSUM_AT, &checksum, sizeof checksum);
}

static void decode(RkChunkReader *reader, size_t rows, const RkChunkColumn *column)
{
    g_autofree int64_t *values = g_new(int64_t, rows);
    if (rk_chunk_reader_decode(reader, column, values, NULL))
        for (size_t row = 0; row < rows; row++)
            g_assert(values[row] >= column->minimum && values[row] <= column->maximum);
    const char *text = rk_chunk_reader_decode_texts(reader, column, NULL);
    for (size_t row = 0; text && row < rows; row++)
        text = rawmemchr(text, '\0') + 1;
}

void fuzz_chunk(FuzzInput input)
{
    if (input.size < RK_CHUNK_PREFIX_SIZE)
        return;
    g_autofree uint8_t *bytes = g_memdup2(input.data, input.size);
    seal_header(bytes, input.size);
    g_auto(RkFd) fd = memfd_create("input", 0);
    if (!rk_write_at(fd, 0, bytes, input.size))
        g_error("cannot write the chunk");

    static RkChunkReader *reader;
    reader = reader ?: rk_chunk_reader_new();
    rk_chunk_reader_use(reader, fd, "input", input.size);
    const RkChunk *chunk = rk_chunk_reader_seek(reader, 0, NULL);
    for (size_t i = 0; chunk && i < chunk->column_count; i++) {
        RkChunkColumn column = chunk->columns[i];
        column.checksum = XXH3_64bits(bytes + column.offset, column.size);
        decode(reader, chunk->rows, &column);
    }
}
