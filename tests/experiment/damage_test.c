// Whatever happens to a file, the result is right packets, a warning of what is missing, or a refusal.
#include "experiment/base/files.h"
#include "experiment/fixtures.h"
#include "experiment/format/chunk.h"

#include <fcntl.h>

#define PROPERTIES "TSTAMP TID THRNAME STACKID NTICK_USEC MSTATE CPUID"

// Returns its packets.
static char *make_experiment(void)
{
    uint32_t thread;
    g_autoptr(RkWriter) writer = start_recording("a.er", RK_ARCHIVE_OFF, &thread);
    for (int i = 0; i < 30; i++) {
        g_autofree char *names = g_strdup_printf("main;f%d", i / 4);
        rk_writer_add_clock(writer, &(RkClockPacket){START_TIME + i * SECOND / 10, thread, named_stack(writer, names),
                                                     .cpu = i % 4, .state = i % 9, .microseconds = 977 * i % 1000});
        if (i % 10 == 9)
            commit(writer, i * SECOND / 10);
    }
    finish(writer, 3 * SECOND);
    g_autoptr(RkDataset) dataset = open_dataset("a.er");
    return try_dump(dataset, RK_PACKET_CLOCK, PROPERTIES, NULL);
}

// Returns whether the damage was noticed.
static bool check_outcome(const char *path, const char *truth, size_t position)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(RkDataset) dataset = rk_dataset_open((const char *[]){"a.er", NULL}, &error);
    g_autofree char *packets = dataset ? try_dump(dataset, RK_PACKET_CLOCK, PROPERTIES, &error) : NULL;
    if (!packets) {
        assert_contains(error->message, path);
        ck_assert_msg(strstr(error->message, "offset") || strstr(error->message, "newer"), "%s", error->message);
        return true;
    }
    ck_assert_msg(g_str_has_prefix(truth, packets), "damage at %zu of %s changed the packets", position, path);
    if (!g_str_equal(truth, packets)) {
        assert_warns(dataset, path);
        assert_warns(dataset, "missing");
        ck_assert(rk_dataset_summary(dataset).partial);
    }
    return rk_dataset_warnings(dataset)[0] != NULL;
}

static const char *const damaged_files[] = {"log", "clock", NULL};

static char *damaged_path(int index)
{
    return damaged_files[index] ? recording_file("a.er", damaged_files[index]) : g_strdup("a.er/reckon");
}

START_TEST(any_flipped_byte)
{
    g_autofree char *truth = make_experiment();
    g_autofree char *path = damaged_path(_i);
    g_auto(RkFd) fd = open(path, O_RDWR);
    size_t position = 0, noticed = 0;
    for (uint8_t byte; rk_read_at(fd, position, &byte, 1) == 1; position++) {
        rk_write_at(fd, position, &(uint8_t){byte ^ 1 << position % 8}, 1);
        noticed += check_outcome(path, truth, position);
        rk_write_at(fd, position, &byte, 1);
    }
    // Only the marker's date and minor version have no checksum.
    ck_assert_uint_ge(noticed, damaged_files[_i] ? position : position / 3);
}
END_TEST

START_TEST(any_cut)
{
    g_autofree char *truth = make_experiment();
    g_autofree char *path = damaged_path(_i);
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    for (off_t size = status.st_size - 1; size >= 0; size--) {
        ck_assert_int_eq(truncate(path, size), 0);
        ck_assert(check_outcome(path, truth, size) || !damaged_files[_i]);
    }
}
END_TEST

START_TEST(a_fifo_or_a_link_in_place_of_a_file_is_not_opened)
{
    g_free(make_experiment());
    g_autofree char *path = damaged_path(_i / 2);
    g_free(test_output("mv %s moved && %s %s", path, _i % 2 ? "mkfifo" : "ln -s \"$PWD/moved\"", path));
    g_autoptr(GError) error = NULL;
    g_autoptr(RkDataset) dataset = rk_dataset_open((const char *[]){"a.er", NULL}, &error);
    g_autofree char *message = dataset ? warnings_of(dataset) : g_strdup(error->message);
    assert_contains(message, "not a regular file");
}
END_TEST

// Appends a one-row chunk with good checksums to the log, and commits it.
static void append_to_log(const char *table, const char *const *columns, size_t count, const int64_t *row)
{
    g_autofree char *path = recording_file("a.er", "log");
    g_auto(RkFd) fd = open(path, O_WRONLY);
    g_autoptr(RkChunkWriter) chunks = rk_chunk_writer_new(fd, path, lseek(fd, 0, SEEK_END));
    rk_chunk_writer_add(chunks, table, columns, count, row, 1);
    rk_chunk_writer_add(chunks, "commits", (const char *[]){"stage", "time"}, 2, (int64_t[]){2, 9 * SECOND}, 1);
    ck_assert(rk_chunk_writer_flush(chunks, NULL));
}

START_TEST(tables_and_columns_of_a_later_version_are_passed_over)
{
    g_autofree char *truth = make_experiment();
    append_to_log("invented", (const char *[]){"later"}, 1, (int64_t[]){-1});
    append_to_log("exits", (const char *[]){"later", "code"}, 2, (int64_t[]){-1, 3});
    g_autoptr(RkDataset) dataset = open_dataset("a.er");
    assert_dump(dataset, RK_PACKET_CLOCK, PROPERTIES, truth);
    assert_no_warning(dataset);
    ck_assert(rk_dataset_summary(dataset).duration == 9 && rk_dataset_summary(dataset).exit_status == 3);
}
END_TEST

START_TEST(a_reference_to_nothing_is_damage_even_with_good_checksums)
{
    static const int64_t stacks[][2] = {{1000, 1}, {0, 1000}, {-1, 1}, {10, 1}, {0, 0}};
    g_autofree char *truth = make_experiment();
    append_to_log("stacks", (const char *[]){"parent", "site"}, 2, stacks[_i]);
    g_autoptr(RkDataset) dataset = open_dataset("a.er");
    assert_dump(dataset, RK_PACKET_CLOCK, PROPERTIES, truth);
    assert_warns(dataset, "log is damaged at offset");
}
END_TEST

START_TEST(a_packet_with_an_unknown_stack_or_thread_is_refused)
{
    uint32_t thread;
    g_autoptr(RkWriter) writer = start_recording("a.er", RK_ARCHIVE_OFF, &thread);
    add_sample(writer, thread + _i, named_stack(writer, "main") + !_i, 1);
    finish(writer, SECOND);
    g_autoptr(RkDataset) dataset = open_dataset("a.er");
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(try_dump(dataset, RK_PACKET_CLOCK, PROPERTIES, &error));
    assert_contains(error->message, "refers to something that the log lacks");
}
END_TEST

void add_damage_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "damage");
    tcase_add_loop_test(tests, any_flipped_byte, 0, G_N_ELEMENTS(damaged_files));
    tcase_add_loop_test(tests, any_cut, 0, G_N_ELEMENTS(damaged_files));
    tcase_add_loop_test(tests, a_fifo_or_a_link_in_place_of_a_file_is_not_opened, 0, 2 * G_N_ELEMENTS(damaged_files));
    tcase_add_test(tests, tables_and_columns_of_a_later_version_are_passed_over);
    tcase_add_loop_test(tests, a_reference_to_nothing_is_damage_even_with_good_checksums, 0, 5);
    tcase_add_loop_test(tests, a_packet_with_an_unknown_stack_or_thread_is_refused, 0, 2);
}
