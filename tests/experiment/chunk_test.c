#include "experiment/base/files.h"
#include "experiment/fixtures.h"
#include "experiment/format/chunk.h"

#include <fcntl.h>
#include <xxhash.h>

static const char *const names[] = {"value"};

static uint64_t random_bits(GRand *random, unsigned bits)
{
    return bits ? ((uint64_t)g_rand_int(random) << 32 | g_rand_int(random)) >> (64 - bits) : 0;
}

// Noise around a base, a walk up or down, or a constant with rare outliers.
static void make_values(GRand *random, unsigned bits, int64_t *values, size_t rows)
{
    uint64_t base = random_bits(random, g_rand_int_range(random, 0, 65));
    int shape = g_rand_int_range(random, 0, 4);
    for (size_t i = 0; i < rows; i++) {
        uint64_t noise = shape < 3 || g_rand_int_range(random, 0, 200) == 0 ? random_bits(random, bits) : 0;
        values[i] = shape == 2 ? base - noise : base + noise;
        if (shape == 1 || shape == 2)
            base = values[i];
    }
}

static uint64_t write_column(int fd, const int64_t *values, size_t rows)
{
    g_autoptr(RkChunkWriter) writer = rk_chunk_writer_new(fd, "chunks", 0);
    rk_chunk_writer_add(writer, "table", names, 1, values, rows);
    ck_assert(rk_chunk_writer_flush(writer, NULL));
    return rk_chunk_writer_offset(writer);
}

START_TEST(columns_of_every_width_and_shape_read_back)
{
    static const size_t sizes[] = {1, 2, 3, 7, 8, 9, 31, 100, 1001, 9999, RK_CHUNK_ROW_LIMIT};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree int64_t *written = g_new(int64_t, RK_CHUNK_ROW_LIMIT);
    g_autofree int64_t *decoded = g_new(int64_t, RK_CHUNK_ROW_LIMIT);
    g_auto(RkFd) fd = open("chunks", O_RDWR | O_CREAT, 0600);
    g_autoptr(RkChunkReader) reader = rk_chunk_reader_new();
    unsigned encodings = 0;
    for (unsigned bits = 0; bits <= 64; bits++)
        for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
            make_values(random, bits, written, sizes[i]);
            rk_chunk_reader_use(reader, fd, "chunks", write_column(fd, written, sizes[i]));
            g_autoptr(GError) error = NULL;
            const RkChunk *chunk = rk_chunk_reader_seek(reader, 0, &error);
            assert_ok(chunk && rk_chunk_reader_decode(reader, rk_chunk_find(chunk, "value"), decoded, &error), error);
            ck_assert_uint_eq(chunk->rows, sizes[i]);
            ck_assert_msg(memcmp(written, decoded, sizes[i] * sizeof *written) == 0, "%u bits, %zu rows", bits,
                          sizes[i]);
            encodings |= 1U << chunk->columns[0].encoding;
        }
    ck_assert_uint_eq(encodings, 1 << RK_ENCODING_CONSTANT | 1 << RK_ENCODING_OFFSETS | 1 << RK_ENCODING_DELTAS);
}
END_TEST

// Rows of size, address and life, from an allocator with a list of free blocks for each size. Odd seeds have any
// values.
START_TEST(reused_addresses_and_sparse_values_read_back_and_take_little_room)
{
    enum { SIZES = 20, ROWS = 9000 };
    static const RkColumnSpec columns[] = {
        {.name = "size"}, {"address", true, .sizes = 1}, {"life", true, .is_sparse = true}};
    static int64_t cells[3][ROWS], decoded[ROWS];
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    GQueue unused[SIZES] = {0};
    for (size_t row = 0; row < ROWS; row++) {
        int size = g_rand_int_range(random, 0, SIZES);
        void *address = row % 2 ? g_queue_pop_head(&unused[size]) : NULL;
        cells[0][row] = 24 + 16 * size;
        cells[1][row] = (int64_t)(address ? GPOINTER_TO_SIZE(address) : (1 + random_bits(random, 24)) << 4);
        cells[2][row] = row % 2 ? (int64_t)random_bits(random, 16) : 0;
        if (row % 2 == 0)
            g_queue_push_head(&unused[size], GSIZE_TO_POINTER(cells[1][row]));
    }
    for (size_t i = 0; i < SIZES; i++)
        g_queue_clear(&unused[i]);
    for (size_t i = 0; _i % 2 && i < 3; i++)
        make_values(random, g_rand_int_range(random, 0, 65), cells[i], ROWS);

    g_auto(RkFd) fd = open("chunks", O_RDWR | O_CREAT, 0600);
    g_autoptr(RkChunkWriter) writer = rk_chunk_writer_new(fd, "chunks", 0);
    rk_chunk_writer_add_columns(writer, "table", columns, 3, cells[0], NULL, ROWS, ROWS);
    ck_assert(rk_chunk_writer_flush(writer, NULL));
    g_autoptr(RkChunkReader) reader = rk_chunk_reader_new();
    rk_chunk_reader_use(reader, fd, "chunks", rk_chunk_writer_offset(writer));
    const RkChunk *chunk = rk_chunk_reader_seek(reader, 0, NULL);
    for (size_t i = 0; i < 3; i++) {
        ck_assert(rk_chunk_reader_decode(reader, &chunk->columns[i], decoded, NULL));
        ck_assert_mem_eq(decoded, cells[i], sizeof decoded);
    }
    // As offsets they would take 3.5 and 2 bytes a row.
    ck_assert(_i % 2 || (chunk->columns[1].size < ROWS * 2.0 && chunk->columns[2].size < ROWS * 1.1));
}
END_TEST

START_TEST(constants_and_steady_clocks_take_next_to_no_room)
{
    g_autofree int64_t *values = g_new0(int64_t, RK_CHUNK_ROWS);
    g_auto(RkFd) fd = open("chunks", O_RDWR | O_CREAT, 0600);
    ck_assert_uint_lt(write_column(fd, values, RK_CHUNK_ROWS), 40);
    for (size_t i = 0; i < RK_CHUNK_ROWS; i++)
        values[i] = START_TIME + 10000000 * i;
    ck_assert_uint_lt(write_column(fd, values, RK_CHUNK_ROWS), 200);
}
END_TEST

// Puts a chunk together as docs/format.md says, with none of the writer's code.
static bool decode_by_hand(uint8_t range, int64_t *values, GError **error)
{
    const uint8_t data[] = {2, 2, 0 | 2 << 2 | 3 << 4, 1 | 3 << 2};
    uint8_t header[] = {'t', 0, 5, 1, 'v', 0, RK_ENCODING_OFFSETS, 20, range, sizeof data, [17] = 0};
    uint64_t checksum = GUINT64_TO_LE(XXH3_64bits(data, sizeof data));
    memcpy(header + 10, &checksum, 8);
    uint8_t prefix[16] = {'R', 'K', 'c', 'h', sizeof header};
    checksum = GUINT64_TO_LE(XXH3_64bits_withSeed(header, sizeof header, 0));
    memcpy(prefix + 8, &checksum, 8);

    g_auto(RkFd) fd = open("chunks", O_RDWR | O_CREAT, 0600);
    ck_assert(rk_write_at(fd, 0, prefix, 16) && rk_write_at(fd, 16, header, 18) && rk_write_at(fd, 34, data, 4));
    g_autoptr(RkChunkReader) reader = rk_chunk_reader_new();
    rk_chunk_reader_use(reader, fd, "chunks", 38);
    const RkChunk *chunk = rk_chunk_reader_seek(reader, 0, error);
    return chunk && rk_chunk_reader_decode(reader, rk_chunk_find(chunk, "v"), values, error);
}

START_TEST(the_documented_layout_is_the_one_that_is_read)
{
    int64_t values[5];
    g_autoptr(GError) error = NULL;
    assert_ok(decode_by_hand(3, values, &error), error);
    ck_assert_mem_eq(values, ((int64_t[]){10, 11, 12, 13, 13}), sizeof values);
}
END_TEST

START_TEST(a_value_beyond_the_declared_maximum_is_refused)
{
    int64_t values[5];
    g_autoptr(GError) error = NULL;
    ck_assert(!decode_by_hand(2, values, &error));
    assert_contains(error->message, "chunks is damaged at offset 0: column v");
}
END_TEST

void add_chunk_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "chunks");
    tcase_add_test(tests, columns_of_every_width_and_shape_read_back);
    tcase_add_loop_test(tests, reused_addresses_and_sparse_values_read_back_and_take_little_room, 0, 16);
    tcase_add_test(tests, constants_and_steady_clocks_take_next_to_no_room);
    tcase_add_test(tests, the_documented_layout_is_the_one_that_is_read);
    tcase_add_test(tests, a_value_beyond_the_declared_maximum_is_refused);
}
