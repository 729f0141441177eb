#include "experiment/base/files.h"
#include "experiment/format/chunk.h"
#include "experiment/format/reuse.h"

#include <xxhash.h>
#include <zstd.h>

enum {
    ZSTD_LEVEL = 1,
    ZSTD_MIN_MATCH = 7,       // short matches in noisy planes save little, and are slow to unpack
    ZSTD_PLANE_HASH_LOG = 6,  // a larger table finds 3% more in them, for half as much time again
    ZSTD_MIN_SAVING = 1024,   // bytes: each frame costs a reader microseconds
    ZSTD_LEAST_SAVING = 64,   // where size comes first
    DELTA_MIN_SAVED_BITS = 3, // for each value: deltas are slower to decode than offsets
    ZSTD_REST = 3,            // chunks for which a plane is not tried again, after zstd did nothing for it
    RESTING_COLUMNS = 32,
    MOST_BLOCKS = 1 + sizeof(uint64_t),
    MOST_PROBES = 512, // rows by which a column's encoding is chosen
};

struct RkChunkWriter {
    int fd;
    char *path;
    uint64_t flushed; // the offset at which `pending` goes
    GByteArray *pending;
    GByteArray *header; // of the chunk being made
    GByteArray *data;
    GByteArray *packed;
    ZSTD_CCtx *zstd;
    bool compresses;
    size_t column;                               // the one being made
    RkColumnSpec spec;                           // likewise
    const int64_t *sizes;                        // those that `spec` names, if they vary
    uint8_t rests[RESTING_COLUMNS][MOST_BLOCKS]; // by column and block
    size_t block;                                // of the column
    int64_t gathered[RK_CHUNK_ROW_LIMIT];
    uint64_t numbers[RK_CHUNK_ROW_LIMIT];
    uint8_t plane[RK_CHUNK_ROW_LIMIT];
};

RkChunkWriter *rk_chunk_writer_new(int fd, const char *path, uint64_t offset)
{
    RkChunkWriter *writer = g_new(RkChunkWriter, 1);
    writer->fd = fd;
    writer->path = g_strdup(path);
    writer->flushed = offset;
    writer->pending = g_byte_array_new();
    writer->header = g_byte_array_new();
    writer->data = g_byte_array_new();
    writer->packed = g_byte_array_new();
    writer->compresses = true;
    memset(writer->rests, 0, sizeof writer->rests);
    writer->zstd = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_minMatch, ZSTD_MIN_MATCH);
    return writer;
}

void rk_chunk_writer_free(RkChunkWriter *writer)
{
    ZSTD_freeCCtx(writer->zstd);
    g_byte_array_unref(writer->packed);
    g_byte_array_unref(writer->data);
    g_byte_array_unref(writer->header);
    g_byte_array_unref(writer->pending);
    g_free(writer->path);
    g_free(writer);
}

void rk_chunk_writer_favour_speed(RkChunkWriter *writer)
{
    writer->compresses = false;
}

static void put_fixed(GByteArray *out, uint64_t value, size_t size)
{
    uint64_t little_endian = GUINT64_TO_LE(value);
    g_byte_array_append(out, (const uint8_t *)&little_endian, size);
}

static void put_varint(GByteArray *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        put_fixed(out, value | 0x80, 1);
    put_fixed(out, value, 1);
}

static void put_name(GByteArray *out, const char *name)
{
    g_byte_array_append(out, (const uint8_t *)name, strlen(name) + 1);
}

// Unpacking costs every report time, so bytes stay as they are unless zstd halves them, or few reports need them.
// `rest` is a plane's, and NULL for texts.
static void put_block(RkChunkWriter *writer, const uint8_t *bytes, size_t size, uint8_t *rest)
{
    size_t least_saving = writer->spec.is_seldom_read ? ZSTD_LEAST_SAVING : ZSTD_MIN_SAVING;
    if (rest && *rest > 0) {
        --*rest;
    } else if (writer->compresses && size > least_saving) {
        ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_hashLog, rest ? ZSTD_PLANE_HASH_LOG : 0);
        g_byte_array_set_size(writer->packed, ZSTD_compressBound(size));
        size_t packed = ZSTD_compress2(writer->zstd, writer->packed->data, writer->packed->len, bytes, size);
        if (!ZSTD_isError(packed) &&
            packed <= MIN(writer->spec.is_seldom_read ? size : size / 2, size - least_saving)) {
            bytes = writer->packed->data;
            size = packed;
        } else if (rest && size >= RK_CHUNK_ROWS / 2) {
            *rest = ZSTD_REST;
        }
    }
    put_varint(writer->data, size);
    g_byte_array_append(writer->data, bytes, size);
}

static unsigned bit_length(uint64_t value)
{
    return value ? 64 - __builtin_clzll(value) : 0;
}

// The first values take the lowest bits of the bytes, the next ones the bits above, and so on: that unpacks in vectors.
static void put_plane(RkChunkWriter *writer, const uint64_t *values, size_t rows, unsigned shift, unsigned bits)
{
    size_t size = rk_plane_size(rows, bits);
    uint8_t *restrict plane = memset(writer->plane, 0, size);
    for (size_t first = 0, position = 0; first < rows; first += size, position += bits)
        for (size_t i = 0, count = MIN(size, rows - first); i < count; i++)
            plane[i] |= values[first + i] >> shift << position;
    put_block(writer, plane, size, &writer->rests[writer->column % RESTING_COLUMNS][writer->block++]);
}

// The lowest bytes of all values, then the next, and so on: noisy low bytes then do not spoil the high ones.
static void put_planes(RkChunkWriter *writer, const uint64_t *values, size_t rows, bool may_shift)
{
    uint64_t used_bits = 0;
    for (size_t i = 0; i < rows; i++)
        used_bits |= values[i];
    unsigned end = bit_length(used_bits), zeros = may_shift && used_bits ? __builtin_ctzll(used_bits) : 0;
    put_varint(writer->data, end - zeros + zeros * RK_PLANES_SHIFT);
    for (unsigned shift = zeros; shift < end; shift += 8)
        put_plane(writer, values, rows, shift, rk_plane_bits(end - shift));
}

// The step is odd, since rows often alternate between two kinds.
static bool favours_deltas(const uint64_t *values, size_t rows, uint64_t minimum)
{
    size_t offset_bits = 0, delta_bits = 0;
    for (size_t i = 0; i < rows; i += rows / MOST_PROBES | 1) {
        offset_bits += bit_length(values[i] - minimum);
        delta_bits += DELTA_MIN_SAVED_BITS + bit_length(rk_zigzag(values[i] - values[i ? i - 1 : 0]));
    }
    return delta_bits <= offset_bits;
}

static void put_offsets(RkChunkWriter *writer, const uint64_t *values, size_t rows, uint64_t minimum, bool may_shift)
{
    uint64_t *restrict numbers = writer->numbers;
    for (size_t i = 0; i < rows; i++)
        numbers[i] = values[i] - minimum;
    put_planes(writer, numbers, rows, may_shift);
}

static void put_deltas(RkChunkWriter *writer, const uint64_t *values, size_t rows, uint64_t minimum)
{
    uint64_t *restrict numbers = writer->numbers;
    numbers[0] = 0;
    for (size_t i = 1; i < rows; i++)
        numbers[i] = rk_zigzag(values[i] - values[i - 1]);
    put_varint(writer->data, values[0] - minimum);
    put_planes(writer, numbers, rows, true);
}

// Without `sizes`, only the minimum is recalled.
static void put_recalled(RkChunkWriter *writer, const uint64_t *values, size_t rows, uint64_t minimum,
                         const int64_t *sizes)
{
    uint64_t *restrict depths = writer->numbers, *restrict others = (uint64_t *)writer->gathered;
    size_t count = 0;
    RkReuse reuse = {0};
    for (size_t i = 0; i < rows; i++) {
        unsigned depth = !sizes && values[i] == minimum;
        if (sizes) {
            unsigned class = rk_reuse_class(sizes[i]);
            for (unsigned at = RK_DEEPEST_REUSE; at > 0; at--)
                depth = rk_reuse_at(&reuse, class, at) == values[i] ? at : depth;
            rk_reuse_pass(&reuse, class, depth, values[i]);
        }
        depths[i] = depth;
        others[count] = values[i];
        count += depth == 0;
    }
    put_planes(writer, depths, rows, true);
    bool has_deltas = count > 0 && favours_deltas(others, count, minimum);
    put_varint(writer->data, has_deltas ? RK_ENCODING_DELTAS : RK_ENCODING_OFFSETS);
    if (has_deltas)
        put_deltas(writer, others, count, minimum);
    else
        put_offsets(writer, others, count, minimum, true);
}

static RkEncoding put_numbers(RkChunkWriter *writer, const uint64_t *values, size_t rows, uint64_t minimum)
{
    if (writer->spec.is_sparse || writer->sizes) {
        put_varint(writer->data, writer->sizes ? writer->spec.sizes : 0);
        put_recalled(writer, values, rows, minimum, writer->sizes);
        return RK_ENCODING_RECALLED;
    }
    if (favours_deltas(values, rows, minimum)) {
        put_deltas(writer, values, rows, minimum);
        return RK_ENCODING_DELTAS;
    }
    put_offsets(writer, values, rows, minimum, false);
    return RK_ENCODING_OFFSETS;
}

// Describes the column whose data was put from `column->offset` on.
static void describe_column(RkChunkWriter *writer, const RkChunkColumn *column)
{
    size_t size = writer->data->len - column->offset;
    put_name(writer->header, column->name);
    put_varint(writer->header, column->encoding);
    put_varint(writer->header, rk_zigzag(column->minimum));
    put_varint(writer->header, (uint64_t)column->maximum - column->minimum);
    put_varint(writer->header, size);
    if (size > 0)
        put_fixed(writer->header, XXH3_64bits(writer->data->data + column->offset, size), 8);
    writer->column++;
    writer->block = 0;
}

static inline void put_varying(RkChunkWriter *writer, RkChunkColumn *column, const int64_t *values, size_t rows)
{
    int64_t minimum = values[0], maximum = values[0];
    for (size_t i = 0; i < rows; i++) {
        minimum = MIN(minimum, values[i]);
        maximum = MAX(maximum, values[i]);
    }
    column->minimum = minimum;
    column->maximum = maximum;
    column->encoding = put_numbers(writer, (const uint64_t *)values, rows, minimum);
}

#ifdef __x86_64__
__attribute__((target("avx2"), flatten)) static void put_varying_avx2(RkChunkWriter *writer, RkChunkColumn *column,
                                                                      const int64_t *values, size_t rows)
{
    put_varying(writer, column, values, rows);
}
#endif

static void put_column(RkChunkWriter *writer, RkColumnSpec spec, const int64_t *values, size_t rows)
{
    RkChunkColumn column = {spec.name, RK_ENCODING_CONSTANT, values[0], values[0], .offset = writer->data->len};
    __typeof__(&put_varying) put = put_varying;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        put = put_varying_avx2;
#endif
    writer->spec = spec;
    if (memcmp(values, values + 1, (rows - 1) * sizeof *values) != 0)
        put(writer, &column, values, rows);
    describe_column(writer, &column);
}

// False, with nothing put, unless the ends are whole microseconds apart.
static bool put_ends(RkChunkWriter *writer, RkColumnSpec spec, const int64_t *ends, const int64_t *lengths, size_t rows)
{
    RkChunkColumn column = {spec.name, RK_ENCODING_ENDS, ends[0], ends[0], .offset = writer->data->len};
    writer->numbers[0] = 0;
    for (size_t i = 1; i < rows; i++) {
        int64_t step = (int64_t)((uint64_t)ends[i] - ends[i - 1]);
        if (step % RK_ENDS_UNIT != 0)
            return false;
        writer->numbers[i] = rk_zigzag((uint64_t)(step / RK_ENDS_UNIT) - lengths[i]);
        column.minimum = MIN(column.minimum, ends[i]);
        column.maximum = MAX(column.maximum, ends[i]);
    }
    writer->spec = spec;
    put_varint(writer->data, spec.lengths - 1);
    put_varint(writer->data, (uint64_t)ends[0] - column.minimum);
    put_planes(writer, writer->numbers, rows, true);
    describe_column(writer, &column);
    return true;
}

static void begin_chunk(RkChunkWriter *writer, const char *table, size_t rows, size_t columns)
{
    g_assert(rows > 0 && rows <= RK_CHUNK_ROW_LIMIT && columns <= RK_CHUNK_COLUMN_LIMIT);
    writer->column = writer->block = 0;
    writer->sizes = NULL;
    g_byte_array_set_size(writer->header, 0);
    g_byte_array_set_size(writer->data, 0);
    put_name(writer->header, table);
    put_varint(writer->header, rows);
    put_varint(writer->header, columns);
}

// The offset seeds the checksum, so that a chunk in the wrong place counts as damaged.
static void end_chunk(RkChunkWriter *writer)
{
    const GByteArray *header = writer->header;
    uint64_t checksum = XXH3_64bits_withSeed(header->data, header->len, rk_chunk_writer_offset(writer));
    g_byte_array_append(writer->pending, (const uint8_t *)RK_CHUNK_MAGIC, strlen(RK_CHUNK_MAGIC));
    put_fixed(writer->pending, header->len, 4);
    put_fixed(writer->pending, checksum, 8);
    g_byte_array_append(writer->pending, header->data, header->len);
    if (writer->data->len > 0)
        g_byte_array_append(writer->pending, writer->data->data, writer->data->len);
}

void rk_chunk_writer_add(RkChunkWriter *writer, const char *table, const char *const *names, size_t name_count,
                         const int64_t *cells, size_t rows)
{
    begin_chunk(writer, table, rows, name_count);
    for (size_t i = 0; i < name_count; i++) {
        for (size_t row = 0; row < rows; row++)
            writer->gathered[row] = cells[row * name_count + i];
        put_column(writer, (RkColumnSpec){.name = names[i]}, writer->gathered, rows);
    }
    end_chunk(writer);
}

void rk_chunk_writer_add_columns(RkChunkWriter *writer, const char *table, const RkColumnSpec *columns, size_t count,
                                 const int64_t *cells, const bool *varies, size_t spacing, size_t rows)
{
    begin_chunk(writer, table, rows, count);
    for (size_t i = 0; i < count; i++) {
        size_t lengths = columns[i].lengths - 1, sizes = columns[i].sizes - 1;
        writer->sizes = sizes < i && (!varies || varies[sizes]) ? cells + sizes * spacing : NULL;
        bool has_lengths = lengths < i && varies && varies[i] && varies[lengths];
        if (!has_lengths || !put_ends(writer, columns[i], cells + i * spacing, cells + lengths * spacing, rows))
            put_column(writer, columns[i], cells + i * spacing, !varies || varies[i] ? rows : 1);
    }
    end_chunk(writer);
}

void rk_chunk_writer_add_texts(RkChunkWriter *writer, const char *table, const char *name, const GString *texts,
                               size_t rows)
{
    begin_chunk(writer, table, rows, 1);
    writer->spec = (RkColumnSpec){0};
    put_varint(writer->data, texts->len);
    put_block(writer, (const uint8_t *)texts->str, texts->len, NULL);
    describe_column(writer, &(RkChunkColumn){.name = name, .encoding = RK_ENCODING_TEXTS});
    end_chunk(writer);
}

bool rk_chunk_writer_flush(RkChunkWriter *writer, GError **error)
{
    if (!rk_write_at(writer->fd, writer->flushed, writer->pending->data, writer->pending->len))
        return rk_fail_errno(error, "write", writer->path);
    writer->flushed += writer->pending->len;
    g_byte_array_set_size(writer->pending, 0);
    return true;
}

uint64_t rk_chunk_writer_offset(const RkChunkWriter *writer)
{
    return writer->flushed + writer->pending->len;
}
