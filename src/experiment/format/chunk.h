// The one codec of the format: some rows of a table, as named and checksummed columns. docs/format.md has the bytes.
#pragma once

#include "experiment/base/error.h"

#include <stdint.h>

#define RK_CHUNK_MAGIC "RKch"

enum {
    RK_CHUNK_PREFIX_SIZE = 16, // the magic, the header's size and the header's checksum

    // The format's limits, which bound what a reader allocates.
    RK_CHUNK_ROW_LIMIT = 1 << 16,
    RK_CHUNK_COLUMN_LIMIT = 256,
    RK_CHUNK_HEADER_LIMIT = 1 << 17,
    RK_CHUNK_DATA_LIMIT = 1 << 24, // of one column, stored or unpacked

    // What we write: few enough rows for some decoded columns to stay in the processor's cache.
    RK_CHUNK_ROWS = 1 << 14,
};

typedef enum {
    RK_ENCODING_CONSTANT,
    RK_ENCODING_OFFSETS,
    RK_ENCODING_DELTAS,
    RK_ENCODING_TEXTS,
    RK_ENCODING_ENDS,
    RK_ENCODING_RECALLED,
} RkEncoding;

// The unit of lengths and gaps in RK_ENCODING_ENDS.
enum { RK_ENDS_UNIT = 1000 };

// The varint before planes is their width, plus this for each zero bit that all values end in.
enum { RK_PLANES_SHIFT = 128 };

// Maps numbers near zero, of either sign, to small unsigned ones.
static inline uint64_t rk_zigzag(uint64_t value)
{
    return value << 1 ^ -(value >> 63);
}

static inline uint64_t rk_unzigzag(uint64_t value)
{
    return value >> 1 ^ -(value & 1);
}

// A plane holds up to 8 bits of each value. Narrow ones are packed, 1, 2 or 4 bits to a value.
static inline unsigned rk_plane_bits(unsigned bits_left)
{
    return bits_left > 4 ? 8 : bits_left == 3 ? 4 : bits_left;
}

static inline size_t rk_plane_size(size_t rows, unsigned bits)
{
    return (rows * bits + 7) / 8;
}

// Appends chunks to a file. They are kept in memory until they are flushed.
typedef struct RkChunkWriter RkChunkWriter;

// Borrows `fd`, in which the first chunk goes at `offset`.
RkChunkWriter *rk_chunk_writer_new(int fd, const char *path, uint64_t offset);
void rk_chunk_writer_free(RkChunkWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkChunkWriter, rk_chunk_writer_free)

// Leaves out zstd, for a file that is read once and thrown away.
void rk_chunk_writer_favour_speed(RkChunkWriter *writer);

// `cells` holds `rows` rows, one after another, each with a value for every name.
void rk_chunk_writer_add(RkChunkWriter *writer, const char *table, const char *const *names, size_t name_count,
                         const int64_t *cells, size_t rows);

typedef struct {
    const char *name;
    bool is_seldom_read; // so its size matters more than the time to unpack it
    uint8_t lengths;     // of the ends of spans that mostly lie end to end: 1 + the column of their microseconds
    uint8_t sizes;       // of the addresses of blocks: 1 + the column of their sizes
    bool is_sparse;      // many rows have the least value
} RkColumnSpec;

// `cells` holds `count` columns, which start `spacing` cells apart.
// Of a column that `varies` says does not, only the first cell is read. It may be NULL.
void rk_chunk_writer_add_columns(RkChunkWriter *writer, const char *table, const RkColumnSpec *columns, size_t count,
                                 const int64_t *cells, const bool *varies, size_t spacing, size_t rows);

// A chunk of one column. `texts` is `rows` texts, each ended by a zero byte.
void rk_chunk_writer_add_texts(RkChunkWriter *writer, const char *table, const char *name, const GString *texts,
                               size_t rows);

bool rk_chunk_writer_flush(RkChunkWriter *writer, GError **error);

// Where the next chunk will go.
uint64_t rk_chunk_writer_offset(const RkChunkWriter *writer);

typedef struct {
    const char *name;
    uint64_t encoding;
    int64_t minimum;
    int64_t maximum;
    uint64_t offset; // of its data in the file
    uint64_t size;
    uint64_t checksum;
} RkChunkColumn;

typedef struct {
    const char *table;
    uint64_t offset;
    uint64_t end;
    size_t rows;
    size_t column_count;
    RkChunkColumn columns[RK_CHUNK_COLUMN_LIMIT];
} RkChunk;

// Reads chunks with `pread`, through a buffer that spares small chunks a system call each.
typedef struct RkChunkReader RkChunkReader;

RkChunkReader *rk_chunk_reader_new(void);
void rk_chunk_reader_free(RkChunkReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkChunkReader, rk_chunk_reader_free)

// Borrows `fd` and `path`. Nothing is read at or beyond `end`.
void rk_chunk_reader_use(RkChunkReader *reader, int fd, const char *path, uint64_t end);

// Makes the chunk at `offset` the current one, and returns its header, which is valid until the next call.
const RkChunk *rk_chunk_reader_seek(RkChunkReader *reader, uint64_t offset, GError **error);

// NULL if the chunk has no such column.
const RkChunkColumn *rk_chunk_find(const RkChunk *chunk, const char *name);

// Decodes a column of the current chunk. Its values are checked to lie within its minimum and maximum.
bool rk_chunk_reader_decode(RkChunkReader *reader, const RkChunkColumn *column, int64_t *values, GError **error);

// A column that is checked and unpacked, but still as narrow as it is stored. Widening a few rows at a time keeps them
// in the processor's cache.
typedef struct RkNarrowColumn RkNarrowColumn;

RkNarrowColumn *rk_narrow_column_new(void);
void rk_narrow_column_free(RkNarrowColumn *narrow);

// Whether a value does not depend on the rows before it, as `rk_chunk_reader_unpack` needs.
static inline bool rk_chunk_column_is_plain(const RkChunkColumn *column)
{
    return column->encoding == RK_ENCODING_CONSTANT || column->encoding == RK_ENCODING_OFFSETS;
}

bool rk_chunk_reader_unpack(RkChunkReader *reader, const RkChunkColumn *column, RkNarrowColumn *narrow, GError **error);
void rk_narrow_column_widen(const RkNarrowColumn *narrow, size_t first, size_t count, int64_t *values);

// Returns a text for each row, one after another, each ended by a zero byte. Valid until the next call.
const char *rk_chunk_reader_decode_texts(RkChunkReader *reader, const RkChunkColumn *column, GError **error);

// Says what is wrong with the current chunk, naming the file and the offset. Returns false.
bool rk_chunk_reader_fail(const RkChunkReader *reader, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);

// Small enough that the decoded columns leave most of the second-level cache to what is computed from them.
enum { RK_JOINED_SPAN_ROWS = 1 << 12 };
