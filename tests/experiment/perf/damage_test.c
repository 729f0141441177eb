// Recordings that are cut short or damaged.
#include "experiment/perf/perf_file.h"

enum { SAMPLES = 5, SAMPLE_SIZE = 88, DATA_SIZE_AT = 48 };

static PerfFile *small_file(void)
{
    PerfFile *file = perf_file_new();
    add_event(file, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, "cycles");
    add_event(file, PERF_TYPE_RAW, 1, "cpu/other/");
    add_build_id(file, "/nowhere/app", "0123");
    add_name(file, 0, "app");
    add_mapping(file, PERF_RECORD_MISC_USER, 0x1000, 0x1000, 0, "/nowhere/app");
    add_fork(file, 20, 20);
    for (file->time = 1; file->time <= SAMPLES; file->time++)
        add_chain(file, 1, WORDS(USER, 0x1000, 0x1100));
    return file;
}

static RkDataset *try_open(const void *bytes, size_t size, GError **error)
{
    save("bad", bytes, size);
    return rk_dataset_open((const char *const[]){"bad", NULL}, error);
}

START_TEST(a_cut_file_gives_its_whole_samples)
{
    g_autoptr(PerfFile) file = small_file();
    g_autoptr(GByteArray) bytes = _i ? pipe_form(file) : file_form(file);
    size_t start = (uint8_t *)memmem(bytes->data, bytes->len, file->records->data, file->records->len) - bytes->data;
    size_t first_sample = start + file->records->len - (size_t)SAMPLES * SAMPLE_SIZE;
    for (size_t size = 8; size < bytes->len; size += 7) {
        g_autoptr(GError) error = NULL;
        g_autoptr(RkDataset) dataset = try_open(bytes->data, size, &error);
        if (!dataset) {
            ck_assert_uint_lt(size, start);
            assert_contains(error->message, "bad is cut short");
        } else if (size >= first_sample) {
            ck_assert_uint_eq(rk_dataset_packet_count(dataset, RK_PACKET_HWC),
                              MIN(SAMPLES, (size - first_sample) / SAMPLE_SIZE));
            if (!_i || (size - first_sample) % SAMPLE_SIZE) // the pipe form has no mark at its end
                assert_warns(dataset, "bad is cut short at offset");
        }
    }
}
END_TEST

START_TEST(a_killed_recorder_leaves_its_samples)
{
    g_autoptr(PerfFile) file = small_file();
    g_autoptr(GByteArray) bytes = file_form(file);
    size_t start = (uint8_t *)memmem(bytes->data, bytes->len, file->records->data, file->records->len) - bytes->data;
    memset(bytes->data + DATA_SIZE_AT, 0, 8);
    g_autoptr(RkDataset) dataset = try_open(bytes->data, start + file->records->len, NULL);
    ck_assert_uint_eq(rk_dataset_packet_count(dataset, RK_PACKET_HWC), SAMPLES);
    assert_warns(dataset, "bad is unfinished");
    ck_assert(rk_dataset_summary(dataset).partial);
}
END_TEST

static void assert_damaged(PerfFile *file, const char *message)
{
    g_autoptr(GByteArray) bytes = file_form(file);
    save("bad", bytes->data, bytes->len);
    g_autofree char *refused = refusal("bad");
    assert_contains(refused, "bad is damaged at offset ");
    assert_contains(refused, message);
    perf_file_free(file);
}

START_TEST(damage_is_refused_with_its_place_and_cause)
{
    PerfFile *file = small_file();
    put(file->records, PERF_RECORD_SAMPLE, 8);
    assert_damaged(file, "no record has type 9 and 0 bytes");
    add_raw_sample(file = small_file(), PERF_RECORD_MISC_USER, 1, 1, WORDS(UINT64_C(1) << 61));
    assert_damaged(file, "a record of type 9 is shorter than its fields");
    add_chain(file = small_file(), INT64_MAX, WORDS(USER, 1));
    assert_damaged(file, "the periods of an event add up to more");
    add_record(file = small_file(), 81, 0, WORDS(1, 2, 3));
    assert_damaged(file, "zstd: ");
    put(feature(file = small_file(), FEATURE_SYMBOLS), UINT32_MAX, 4);
    assert_damaged(file, "the table of symbols is shorter than its contents");

    g_autoptr(PerfFile) counts = perf_file_new();
    add_event(counts, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, "cycles")->sample_period = 0;
    g_autoptr(GByteArray) bytes = pipe_form(counts);
    save("bad", bytes->data, bytes->len);
    g_autofree char *unsampled = refusal("bad");
    assert_contains(unsampled, "holds the counts of `perf stat`");

    save("bad", "2ELIFREP\0\0\0\0\0\0\0\x68", 16);
    g_autofree char *refused = refusal("bad");
    assert_contains(refused, "big-endian");
}
END_TEST

START_TEST(random_damage_opens_or_is_refused)
{
    g_autoptr(PerfFile) file = small_file();
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    for (int round = 0; round < 400; round++) {
        g_autoptr(GByteArray) bytes = _i ? pipe_form(file) : file_form(file);
        for (int i = 0; i < 4; i++)
            bytes->data[g_rand_int_range(random, 8, bytes->len)] = g_rand_boolean(random) ? 0xff : g_rand_int(random);
        g_autoptr(GError) error = NULL;
        g_autoptr(RkDataset) dataset = try_open(bytes->data, bytes->len, &error);
        g_autofree char *dump =
            dataset ? try_dump(dataset, RK_PACKET_HWC, "STACKID THRNAME HWCTAG TSTAMP", &error) : NULL;
        ck_assert_msg(dataset ? dump != NULL : g_str_has_prefix(error->message, "bad "), "%s",
                      error ? error->message : "");
    }
}
END_TEST

void add_perf_damage_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "perf damage");
    tcase_add_loop_test(tests, a_cut_file_gives_its_whole_samples, 0, 2);
    tcase_add_test(tests, a_killed_recorder_leaves_its_samples);
    tcase_add_test(tests, damage_is_refused_with_its_place_and_cause);
    tcase_add_loop_test(tests, random_damage_opens_or_is_refused, 0, 2);
}
