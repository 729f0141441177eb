#include "experiment/base/files.h"
#include "experiment/format/chunk.h"
#include "unwind/bytes.h"

#include <inttypes.h>
#include <xxhash.h>
#include <zstd.h>

enum { MIN_READ_AHEAD = 1 << 13, MAX_READ_AHEAD = 1 << 17, MAX_PLANES = sizeof(uint64_t) };

struct RkChunkReader {
    int fd;
    const char *path;
    uint64_t end;
    size_t reach;      // how far into the current chunk it has been read
    size_t read_ahead; // follows the last chunk's reach, so that most chunks take one system call
    uint64_t window_offset;
    GByteArray *window;
    GByteArray *texts;
    GArray *gaps;
    ZSTD_DCtx *zstd;
    RkChunk chunk;
    uint8_t header[RK_CHUNK_HEADER_LIMIT]; // the chunk's names point into it
    uint8_t planes[MAX_PLANES][RK_CHUNK_ROW_LIMIT];
    uint8_t narrow_plane[RK_CHUNK_ROW_LIMIT / 2];
};

RkChunkReader *rk_chunk_reader_new(void)
{
    RkChunkReader *reader = g_new(RkChunkReader, 1);
    reader->window = g_byte_array_sized_new(MIN_READ_AHEAD);
    reader->reach = 0;
    reader->texts = g_byte_array_new();
    reader->gaps = g_array_new(false, false, sizeof(uint64_t));
    reader->zstd = ZSTD_createDCtx();
    rk_chunk_reader_use(reader, -1, "", 0);
    return reader;
}

void rk_chunk_reader_free(RkChunkReader *reader)
{
    ZSTD_freeDCtx(reader->zstd);
    g_byte_array_unref(reader->texts);
    g_array_unref(reader->gaps);
    g_byte_array_unref(reader->window);
    g_free(reader);
}

void rk_chunk_reader_use(RkChunkReader *reader, int fd, const char *path, uint64_t end)
{
    reader->fd = fd;
    reader->path = path;
    reader->end = end;
    reader->window_offset = 0;
    g_byte_array_set_size(reader->window, 0);
}

bool rk_chunk_reader_fail(const RkChunkReader *reader, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return rk_fail(error, RK_EXPERIMENT_ERROR_DAMAGED, "%s is damaged at offset %" PRIu64 ": %s", reader->path,
                   reader->chunk.offset, cause);
}

static bool fail_cut(const RkChunkReader *reader, GError **error)
{
    return rk_fail(error, RK_EXPERIMENT_ERROR_CUT, "%s is cut short in the chunk at offset %" PRIu64, reader->path,
                   reader->chunk.offset);
}

static bool fill_window(RkChunkReader *reader, uint64_t offset, size_t size, GError **error)
{
    if (offset > reader->end || size > reader->end - offset)
        return fail_cut(reader, error);
    GByteArray *window =
        g_byte_array_set_size(reader->window, MIN(MAX(size, reader->read_ahead), reader->end - offset));
    ssize_t count = rk_read_at(reader->fd, offset, window->data, window->len);
    reader->window_offset = offset;
    g_byte_array_set_size(window, MAX(count, 0));
    if (count < 0)
        return rk_fail_errno(error, "read", reader->path);
    return window->len >= size || fail_cut(reader, error);
}

// The bytes are valid until the next call.
static bool fetch(RkChunkReader *reader, uint64_t offset, size_t size, RkBytes *bytes, GError **error)
{
    bool buffered = offset >= reader->window_offset && offset + size <= reader->window_offset + reader->window->len;
    if (!buffered && !fill_window(reader, offset, size, error))
        return false;
    reader->reach = MAX(reader->reach, offset + size - reader->chunk.offset);
    const uint8_t *start = reader->window->data + (offset - reader->window_offset);
    *bytes = (RkBytes){.at = start, .end = start + size};
    return true;
}

// `chunk->end` comes in as the end of the header.
static bool parse_header(RkBytes *header, RkChunk *chunk)
{
    chunk->table = rk_bytes_text(header);
    chunk->rows = rk_bytes_uleb(header);
    chunk->column_count = rk_bytes_uleb(header);
    if (chunk->rows == 0 || chunk->rows > RK_CHUNK_ROW_LIMIT || chunk->column_count > RK_CHUNK_COLUMN_LIMIT)
        return false;
    for (size_t i = 0; i < chunk->column_count; i++) {
        RkChunkColumn *column = &chunk->columns[i];
        column->name = rk_bytes_text(header);
        column->encoding = rk_bytes_uleb(header);
        column->minimum = rk_unzigzag(rk_bytes_uleb(header));
        column->maximum = column->minimum + rk_bytes_uleb(header);
        column->offset = chunk->end;
        column->size = rk_bytes_uleb(header);
        column->checksum = column->size ? rk_bytes_unsigned(header, 8) : 0;
        if (column->size > RK_CHUNK_DATA_LIMIT || column->maximum < column->minimum)
            return false;
        chunk->end += column->size;
    }
    return !header->failed;
}

static bool read_header(RkChunkReader *reader, uint64_t offset, GError **error)
{
    RkBytes bytes;
    if (!fetch(reader, offset, RK_CHUNK_PREFIX_SIZE, &bytes, error))
        return false;
    bool has_magic = memcmp(bytes.at, RK_CHUNK_MAGIC, strlen(RK_CHUNK_MAGIC)) == 0;
    rk_bytes_take(&bytes, strlen(RK_CHUNK_MAGIC));
    size_t size = rk_bytes_unsigned(&bytes, 4);
    uint64_t checksum = rk_bytes_unsigned(&bytes, 8);
    if (!has_magic || size > RK_CHUNK_HEADER_LIMIT)
        return rk_chunk_reader_fail(reader, error, "no chunk starts there");

    if (!fetch(reader, offset + RK_CHUNK_PREFIX_SIZE, size, &bytes, error))
        return false;
    if (XXH3_64bits_withSeed(bytes.at, size, offset) != checksum)
        return rk_chunk_reader_fail(reader, error, "the chunk's header fails its checksum");
    memcpy(reader->header, bytes.at, size);
    reader->chunk.end = offset + RK_CHUNK_PREFIX_SIZE + size;
    if (!parse_header(&(RkBytes){.at = reader->header, .end = reader->header + size}, &reader->chunk))
        return rk_chunk_reader_fail(reader, error, "the chunk's header is malformed, or beyond the format's limits");
    return reader->chunk.end <= reader->end || fail_cut(reader, error);
}

const RkChunk *rk_chunk_reader_seek(RkChunkReader *reader, uint64_t offset, GError **error)
{
    reader->read_ahead = CLAMP(reader->reach + reader->reach / 16, MIN_READ_AHEAD, MAX_READ_AHEAD);
    reader->reach = 0;
    reader->chunk.offset = offset;
    return read_header(reader, offset, error) ? &reader->chunk : NULL;
}

const RkChunkColumn *rk_chunk_find(const RkChunk *chunk, const char *name)
{
    for (size_t i = 0; i < chunk->column_count; i++)
        if (chunk->columns[i].name[0] == name[0] && strcmp(chunk->columns[i].name, name) == 0)
            return &chunk->columns[i];
    return NULL;
}

static bool fetch_column(RkChunkReader *reader, const RkChunkColumn *column, RkBytes *bytes, GError **error)
{
    if (!fetch(reader, column->offset, column->size, bytes, error))
        return false;
    return XXH3_64bits(bytes->at, column->size) == column->checksum ||
           rk_chunk_reader_fail(reader, error, "column %s fails its checksum", column->name);
}

// Returns the block's `size` bytes, in place or unpacked into `room`; NULL if it is malformed.
static const uint8_t *take_block(RkChunkReader *reader, RkBytes *bytes, size_t size, uint8_t *room)
{
    uint64_t stored_size = rk_bytes_uleb(bytes);
    const uint8_t *stored = rk_bytes_take(bytes, stored_size).at;
    if (bytes->failed)
        return NULL;
    if (stored_size == size)
        return stored;
    return ZSTD_decompressDCtx(reader->zstd, room, size, stored, stored_size) == size ? room : NULL;
}

// The loops below are compiled twice, by being inlined into one function for each instruction set.
#define KERNEL static inline __attribute__((always_inline))

// Returns a byte for each row; NULL if the plane is malformed.
KERNEL const uint8_t *take_plane(RkChunkReader *reader, RkBytes *bytes, unsigned bits, uint8_t *restrict room)
{
    size_t rows = reader->chunk.rows, size = rk_plane_size(rows, bits);
    if (bits == 8)
        return take_block(reader, bytes, size, room);
    const uint8_t *packed = take_block(reader, bytes, size, reader->narrow_plane);
    if (!packed)
        return NULL;
    uint8_t mask = (1 << bits) - 1;
    for (size_t first = 0, position = 0; first < rows; first += size, position += bits)
        for (size_t i = 0, count = MIN(size, rows - first); i < count; i++)
            room[first + i] = packed[i] >> (position & 7) & mask;
    return room;
}

// Sets each value to `base` plus its bytes, and returns the largest sum of bytes. A narrow `Type` keeps the compiler's
// vectors full.
// clang-format off
#define DEFINE_JOIN(name, Type)                                                                               \
    KERNEL uint64_t name(const uint8_t *const *planes, size_t rows, uint64_t base, uint64_t *restrict values) \
    {                                                                                                         \
        Type largest = 0;                                                                                     \
        for (size_t i = 0; i < rows; i++) {                                                                   \
            Type joined = 0;                                                                                  \
            _Pragma("GCC unroll 8")                                                                           \
            for (unsigned byte = 0; byte < sizeof(Type); byte++)                                              \
                joined |= (Type)planes[byte][i] << 8 * byte;                                                  \
            largest = MAX(largest, joined);                                                                   \
            values[i] = base + joined;                                                                        \
        }                                                                                                     \
        return largest;                                                                                       \
    }
// clang-format on

DEFINE_JOIN(join_1, uint8_t)
DEFINE_JOIN(join_2, uint16_t)
DEFINE_JOIN(join_4, uint32_t)
DEFINE_JOIN(join_8, uint64_t)

KERNEL bool take_planes(RkChunkReader *reader, RkBytes *bytes, uint64_t base, uint64_t *values, uint64_t *largest)
{
    static uint8_t zeros[RK_CHUNK_ROW_LIMIT]; // not const, to take no room in the program's file
    size_t rows = reader->chunk.rows;
    uint64_t width = rk_bytes_uleb(bytes);
    if (bytes->failed || width > 8 * MAX_PLANES)
        return false;
    const uint8_t *planes[MAX_PLANES];
    for (unsigned i = 0; i < MAX_PLANES; i++) {
        planes[i] = 8 * i < width ? take_plane(reader, bytes, rk_plane_bits(width - 8 * i), reader->planes[i]) : zeros;
        if (!planes[i])
            return false;
    }
    *largest = width <= 8    ? join_1(planes, rows, base, values)
               : width <= 16 ? join_2(planes, rows, base, values)
               : width <= 32 ? join_4(planes, rows, base, values)
                             : join_8(planes, rows, base, values);
    return true;
}

KERNEL bool take_numbers(RkChunkReader *reader, const RkChunkColumn *column, RkBytes *bytes, uint64_t *values)
{
    uint64_t minimum = column->minimum, range = column->maximum - minimum, largest;
    if (column->encoding == RK_ENCODING_OFFSETS)
        return take_planes(reader, bytes, minimum, values, &largest) && largest <= range;

    uint64_t offset = rk_bytes_uleb(bytes);
    if (!take_planes(reader, bytes, 0, values, &largest))
        return false;
    largest = 0;
    for (size_t i = 0, rows = reader->chunk.rows; i < rows; i++) {
        offset += rk_unzigzag(values[i]);
        largest = MAX(largest, offset);
        values[i] = minimum + offset;
    }
    return largest <= range;
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static bool take_numbers_avx2(RkChunkReader *reader, const RkChunkColumn *column,
                                                              RkBytes *bytes, uint64_t *values)
{
    return take_numbers(reader, column, bytes, values);
}
#endif

static bool take_numbers_fastest(RkChunkReader *reader, const RkChunkColumn *column, RkBytes *bytes, uint64_t *values)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return take_numbers_avx2(reader, column, bytes, values);
#endif
    return take_numbers(reader, column, bytes, values);
}

static bool fail_encoding(const RkChunkReader *reader, const RkChunkColumn *column, GError **error)
{
    return rk_chunk_reader_fail(reader, error, "column %s is not valid in encoding %" PRIu64, column->name,
                                column->encoding);
}

static bool decode_ends(RkChunkReader *reader, const RkChunkColumn *column, uint64_t *values, GError **error)
{
    RkBytes bytes;
    if (!fetch_column(reader, column, &bytes, error))
        return false;
    uint64_t lengths = rk_bytes_uleb(&bytes), offset = rk_bytes_uleb(&bytes), largest;
    uint64_t *gaps = (uint64_t *)g_array_set_size(reader->gaps, reader->chunk.rows)->data;
    if (lengths >= reader->chunk.column_count || reader->chunk.columns[lengths].encoding == RK_ENCODING_ENDS ||
        !take_planes(reader, &bytes, 0, gaps, &largest))
        return fail_encoding(reader, column, error);
    if (!rk_chunk_reader_decode(reader, &reader->chunk.columns[lengths], (int64_t *)values, error))
        return false;
    values[0] = largest = 0;
    for (size_t i = 0, rows = reader->chunk.rows; i < rows; i++) {
        offset += (values[i] + rk_unzigzag(gaps[i])) * RK_ENDS_UNIT;
        largest = MAX(largest, offset);
        values[i] = column->minimum + offset;
    }
    return largest <= (uint64_t)column->maximum - column->minimum || fail_encoding(reader, column, error);
}

bool rk_chunk_reader_decode(RkChunkReader *reader, const RkChunkColumn *column, int64_t *values, GError **error)
{
    if (column->encoding == RK_ENCODING_CONSTANT) {
        int64_t value = column->minimum;
        for (size_t i = 0, rows = reader->chunk.rows; i < rows; i++)
            values[i] = value;
        return true;
    }
    if (column->encoding == RK_ENCODING_ENDS)
        return decode_ends(reader, column, (uint64_t *)values, error);
    if (column->encoding != RK_ENCODING_OFFSETS && column->encoding != RK_ENCODING_DELTAS)
        return fail_encoding(reader, column, error);
    RkBytes bytes;
    if (!fetch_column(reader, column, &bytes, error))
        return false;
    return take_numbers_fastest(reader, column, &bytes, (uint64_t *)values) || fail_encoding(reader, column, error);
}

static const char *take_texts(RkChunkReader *reader, RkBytes *bytes)
{
    uint64_t size = rk_bytes_uleb(bytes);
    if (size == 0 || size > RK_CHUNK_DATA_LIMIT)
        return NULL;
    const uint8_t *texts = take_block(reader, bytes, size, g_byte_array_set_size(reader->texts, size)->data);
    size_t count = 0;
    for (size_t i = 0; texts && i < size; i++)
        count += texts[i] == 0;
    return count == reader->chunk.rows ? (const char *)texts : NULL;
}

const char *rk_chunk_reader_decode_texts(RkChunkReader *reader, const RkChunkColumn *column, GError **error)
{
    RkBytes bytes;
    if (!fetch_column(reader, column, &bytes, error))
        return NULL;
    const char *texts = column->encoding == RK_ENCODING_TEXTS ? take_texts(reader, &bytes) : NULL;
    if (!texts)
        fail_encoding(reader, column, error);
    return texts;
}
