#include "experiment/base/files.h"
#include "experiment/format/chunk.h"
#include "experiment/format/reuse.h"
#include "unwind/bytes.h"

#include <inttypes.h>
#include <xxhash.h>
#include <zstd.h>

enum { HEADER_READ_AHEAD = 1 << 9, SMALL_CHUNKS_READ_AHEAD = 1 << 13, MAX_READ_AHEAD = 1 << 17 };
enum { MAX_PLANES = sizeof(uint64_t) };

// A value is `base` plus its byte of each plane.
struct RkNarrowColumn {
    uint64_t base;
    size_t plane_count; // 0, 1, 2, 4 or 8
    uint8_t planes[MAX_PLANES][RK_CHUNK_ROW_LIMIT];
};

struct RkChunkReader {
    int fd;
    const char *path;
    uint64_t end;
    size_t reach;      // how far into the current chunk it has been read
    size_t read_ahead; // follows the last chunk's reach, so that most chunks take one system call
    uint64_t window_offset;
    GByteArray *window;
    GByteArray *texts;
    GArray *numbers; // of a column that needs another
    ZSTD_DCtx *zstd;
    RkChunk chunk;
    uint8_t header[RK_CHUNK_HEADER_LIMIT]; // the chunk's names point into it
    RkNarrowColumn column;
    uint8_t narrow_plane[RK_CHUNK_ROW_LIMIT / 2];
};

RkChunkReader *rk_chunk_reader_new(void)
{
    RkChunkReader *reader = g_new(RkChunkReader, 1);
    reader->window = g_byte_array_sized_new(SMALL_CHUNKS_READ_AHEAD);
    reader->reach = reader->chunk.offset = reader->chunk.end = 0;
    reader->texts = g_byte_array_new();
    reader->numbers = g_array_new(false, false, sizeof(uint64_t));
    reader->zstd = ZSTD_createDCtx();
    rk_chunk_reader_use(reader, -1, "", 0);
    return reader;
}

void rk_chunk_reader_free(RkChunkReader *reader)
{
    ZSTD_freeDCtx(reader->zstd);
    g_byte_array_unref(reader->texts);
    g_array_unref(reader->numbers);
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
    g_autofree char *cause = RK_FORMATTED(format);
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
    bool are_small = reader->chunk.end - reader->chunk.offset < SMALL_CHUNKS_READ_AHEAD;
    size_t least = are_small ? SMALL_CHUNKS_READ_AHEAD : HEADER_READ_AHEAD;
    reader->read_ahead = CLAMP(reader->reach + reader->reach / 16, least, MAX_READ_AHEAD);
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

RkNarrowColumn *rk_narrow_column_new(void)
{
    return g_new(RkNarrowColumn, 1);
}

void rk_narrow_column_free(RkNarrowColumn *narrow)
{
    g_free(narrow);
}

// Vectors cannot shift single bytes, so eight are shifted as one word.
static void take_bits(uint8_t *restrict plane, const uint8_t *packed, size_t count, unsigned position, uint8_t mask)
{
    for (size_t i = 0; i < count / 8; i++) {
        uint64_t word;
        memcpy(&word, packed + 8 * i, sizeof word);
        word = word >> position & mask * UINT64_C(0x0101010101010101);
        memcpy(plane + 8 * i, &word, sizeof word);
    }
    for (size_t i = count / 8 * 8; i < count; i++)
        plane[i] = packed[i] >> position & mask;
}

// Puts a byte for each row in `plane`; false if it is malformed.
static bool take_plane(RkChunkReader *reader, RkBytes *bytes, size_t rows, unsigned bits, uint8_t *restrict plane)
{
    size_t size = rk_plane_size(rows, bits);
    const uint8_t *packed = take_block(reader, bytes, size, bits == 8 ? plane : reader->narrow_plane);
    if (!packed || packed == plane)
        return packed != NULL;
    if (bits == 8)
        return memcpy(plane, packed, size);
    for (size_t first = 0, position = 0; first < rows; first += size, position += bits)
        take_bits(plane + first, packed, MIN(size, rows - first), position, (1 << bits) - 1);
    return true;
}

static bool take_planes(RkChunkReader *reader, RkBytes *bytes, size_t rows, uint64_t width, RkNarrowColumn *narrow)
{
    if (bytes->failed || width > 8 * MAX_PLANES)
        return false;
    narrow->plane_count = width <= 8 ? 1 : width <= 16 ? 2 : width <= 32 ? 4 : 8;
    for (size_t i = 0; i < narrow->plane_count; i++) {
        if (8 * i >= width)
            memset(narrow->planes[i], 0, rows);
        else if (!take_plane(reader, bytes, rows, rk_plane_bits(width - 8 * i), narrow->planes[i]))
            return false;
    }
    return true;
}

// The loops below are compiled twice, by being inlined into one function for each instruction set.
#define KERNEL static inline __attribute__((always_inline))

// Widens the rows into `values`; or, if that is NULL, returns their largest sum of bytes. A narrow `Type` keeps the
// compiler's vectors full.
// clang-format off
#define DEFINE_JOIN(name, Type)                                                                                 \
    KERNEL Type name##_row(const RkNarrowColumn *narrow, size_t row)                                            \
    {                                                                                                           \
        Type joined = 0;                                                                                        \
        _Pragma("GCC unroll 8")                                                                                 \
        for (unsigned byte = 0; byte < sizeof(Type); byte++)                                                    \
            joined |= (Type)narrow->planes[byte][row] << 8 * byte;                                              \
        return joined;                                                                                          \
    }                                                                                                           \
    KERNEL uint64_t name(const RkNarrowColumn *narrow, size_t first, size_t count, uint64_t *restrict values)   \
    {                                                                                                           \
        Type largest = 0;                                                                                       \
        for (size_t i = 0, base = narrow->base; values && i < count; i++)                                       \
            values[i] = base + name##_row(narrow, first + i);                                                   \
        for (size_t i = 0; !values && i < count; i++)                                                           \
            largest = MAX(largest, name##_row(narrow, first + i));                                              \
        return largest;                                                                                         \
    }
// clang-format on

DEFINE_JOIN(join_1, uint8_t)
DEFINE_JOIN(join_2, uint16_t)
DEFINE_JOIN(join_4, uint32_t)
DEFINE_JOIN(join_8, uint64_t)

KERNEL uint64_t join(const RkNarrowColumn *narrow, size_t first, size_t count, uint64_t *restrict values)
{
    for (size_t i = 0, base = narrow->base; narrow->plane_count == 0 && values && i < count; i++)
        values[i] = base;
    return narrow->plane_count == 0   ? 0
           : narrow->plane_count == 1 ? join_1(narrow, first, count, values)
           : narrow->plane_count == 2 ? join_2(narrow, first, count, values)
           : narrow->plane_count == 4 ? join_4(narrow, first, count, values)
                                      : join_8(narrow, first, count, values);
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static uint64_t join_avx2(const RkNarrowColumn *narrow, size_t first, size_t count,
                                                          uint64_t *values)
{
    return join(narrow, first, count, values);
}
#endif

static uint64_t join_fastest(const RkNarrowColumn *narrow, size_t first, size_t count, uint64_t *values)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return join_avx2(narrow, first, count, values);
#endif
    return join(narrow, first, count, values);
}

void rk_narrow_column_widen(const RkNarrowColumn *narrow, size_t first, size_t count, int64_t *values)
{
    join_fastest(narrow, first, count, (uint64_t *)values);
}

static bool fail_encoding(const RkChunkReader *reader, const RkChunkColumn *column, GError **error)
{
    return rk_chunk_reader_fail(reader, error, "column %s is not valid in encoding %" PRIu64, column->name,
                                column->encoding);
}

static uint64_t spread_of(const RkChunkColumn *column)
{
    return (uint64_t)column->maximum - column->minimum;
}

bool rk_chunk_reader_unpack(RkChunkReader *reader, const RkChunkColumn *column, RkNarrowColumn *narrow, GError **error)
{
    narrow->base = column->minimum;
    narrow->plane_count = 0;
    if (column->encoding == RK_ENCODING_CONSTANT)
        return true;
    RkBytes bytes;
    if (!fetch_column(reader, column, &bytes, error))
        return false;
    return (take_planes(reader, &bytes, reader->chunk.rows, rk_bytes_uleb(&bytes), narrow) &&
            join_fastest(narrow, 0, reader->chunk.rows, NULL) <= spread_of(column)) ||
           fail_encoding(reader, column, error);
}

static bool take_numbers(RkChunkReader *reader, RkBytes *bytes, size_t count, uint64_t *numbers)
{
    uint64_t form = rk_bytes_uleb(bytes), zeros = form / RK_PLANES_SHIFT;
    if (zeros >= 64 || !take_planes(reader, bytes, count, form % RK_PLANES_SHIFT, &reader->column))
        return false;
    reader->column.base = 0;
    join_fastest(&reader->column, 0, count, numbers);
    for (size_t i = 0; zeros && i < count; i++)
        numbers[i] <<= zeros;
    return true;
}

static bool take_deltas(RkChunkReader *reader, RkBytes *bytes, const RkChunkColumn *column, size_t count,
                        uint64_t *values)
{
    uint64_t offset = rk_bytes_uleb(bytes), largest = 0;
    if (!take_numbers(reader, bytes, count, values))
        return false;
    for (size_t i = 0, minimum = column->minimum; i < count; i++) {
        offset += rk_unzigzag(values[i]);
        largest = MAX(largest, offset);
        values[i] = minimum + offset;
    }
    return largest <= spread_of(column);
}

static bool decode_deltas(RkChunkReader *reader, const RkChunkColumn *column, uint64_t *values, GError **error)
{
    RkBytes bytes;
    return fetch_column(reader, column, &bytes, error) &&
           (take_deltas(reader, &bytes, column, reader->chunk.rows, values) || fail_encoding(reader, column, error));
}

// A column that another refers to must stand by itself.
static bool is_independent(const RkChunk *chunk, uint64_t index)
{
    return index < chunk->column_count && chunk->columns[index].encoding < RK_ENCODING_ENDS;
}

static bool decode_recalled(RkChunkReader *reader, const RkChunkColumn *column, uint64_t *values, GError **error)
{
    RkBytes bytes;
    if (!fetch_column(reader, column, &bytes, error))
        return false;
    size_t rows = reader->chunk.rows, count = 0;
    uint64_t sizes = rk_bytes_uleb(&bytes), minimum = column->minimum, largest = 0;
    uint64_t *depths = (uint64_t *)g_array_set_size(reader->numbers, 2 * rows)->data, *others = depths + rows;
    if ((sizes && !is_independent(&reader->chunk, sizes - 1)) || !take_numbers(reader, &bytes, rows, depths))
        return fail_encoding(reader, column, error);
    for (size_t i = 0; i < rows; i++)
        count += depths[i] == 0;
    bool has_deltas = rk_bytes_uleb(&bytes) == RK_ENCODING_DELTAS;
    if (!(has_deltas ? take_deltas(reader, &bytes, column, count, others)
                     : take_numbers(reader, &bytes, count, others)))
        return fail_encoding(reader, column, error);
    if (sizes && !rk_chunk_reader_decode(reader, &reader->chunk.columns[sizes - 1], (int64_t *)values, error))
        return false;
    RkReuse reuse = {0};
    for (size_t i = 0; i < rows; i++) {
        unsigned class = sizes ? rk_reuse_class(values[i]) : 0;
        values[i] = !depths[i] ? *others++ + (has_deltas ? 0 : minimum)
                    : sizes    ? rk_reuse_at(&reuse, class, depths[i])
                               : minimum;
        rk_reuse_pass(&reuse, class, depths[i], values[i]);
        largest = MAX(largest, values[i] - minimum);
    }
    return largest <= spread_of(column) || fail_encoding(reader, column, error);
}

static bool decode_ends(RkChunkReader *reader, const RkChunkColumn *column, uint64_t *values, GError **error)
{
    RkBytes bytes;
    if (!fetch_column(reader, column, &bytes, error))
        return false;
    uint64_t lengths = rk_bytes_uleb(&bytes), offset = rk_bytes_uleb(&bytes), largest = 0;
    uint64_t *gaps = (uint64_t *)g_array_set_size(reader->numbers, reader->chunk.rows)->data;
    if (!is_independent(&reader->chunk, lengths) || !take_numbers(reader, &bytes, reader->chunk.rows, gaps))
        return fail_encoding(reader, column, error);
    if (!rk_chunk_reader_decode(reader, &reader->chunk.columns[lengths], (int64_t *)values, error))
        return false;
    values[0] = 0;
    for (size_t i = 0, rows = reader->chunk.rows; i < rows; i++) {
        offset += (values[i] + rk_unzigzag(gaps[i])) * RK_ENDS_UNIT;
        largest = MAX(largest, offset);
        values[i] = column->minimum + offset;
    }
    return largest <= spread_of(column) || fail_encoding(reader, column, error);
}

bool rk_chunk_reader_decode(RkChunkReader *reader, const RkChunkColumn *column, int64_t *values, GError **error)
{
    if (column->encoding == RK_ENCODING_DELTAS)
        return decode_deltas(reader, column, (uint64_t *)values, error);
    if (column->encoding == RK_ENCODING_ENDS)
        return decode_ends(reader, column, (uint64_t *)values, error);
    if (column->encoding == RK_ENCODING_RECALLED)
        return decode_recalled(reader, column, (uint64_t *)values, error);
    if (!rk_chunk_column_is_plain(column))
        return fail_encoding(reader, column, error);
    if (!rk_chunk_reader_unpack(reader, column, &reader->column, error))
        return false;
    rk_narrow_column_widen(&reader->column, 0, reader->chunk.rows, values);
    return true;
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
