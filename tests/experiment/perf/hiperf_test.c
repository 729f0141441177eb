// What hiperf adds to perf's format, and time off the CPU.
#include "experiment/perf/perf_file.h"

#define SCHEDULE UINT64_C(0xffffffc010001000)
#define MODULE UINT64_C(0xffffffc008000000)
#define MAIN 0x8010
#define PARSE 0x8110

static void put_file(GByteArray *bytes, const char *path, uint64_t address, uint64_t offset, uint32_t symbols)
{
    put_string(bytes, path);
    put(bytes, 0, 4);
    put(bytes, address, 8);
    put(bytes, offset, 8);
    put_string(bytes, "");
    put(bytes, symbols, 4);
}

static void put_symbol(GByteArray *bytes, uint64_t address, uint32_t size, const char *name)
{
    put(bytes, address, 8);
    put(bytes, size, 4);
    put_string(bytes, name);
}

static PerfFile *start_file(void)
{
    PerfFile *file = perf_file_new();
    file->is_hiperf = true;
    put_string(feature(file, FEATURE_MACHINE), "aarch64");
    GByteArray *symbols = feature(file, FEATURE_SYMBOLS);
    put(symbols, 2, 4);
    put_file(symbols, "/system/bin/app", 0x4000, 0x3000, 2);
    put_symbol(symbols, 0x4101, 0x20, "parse(char const*)");
    put_symbol(symbols, 0x4001, 0x20, "main");
    put_file(symbols, "[kernel.kallsyms]", UINT64_MAX, 0, 2);
    put_symbol(symbols, MODULE + 0x100, 0, "transmit");
    put_symbol(symbols, SCHEDULE, 0, "schedule.llvm.123");
    add_event(file, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, "hw-cpu-cycles");
    add_mapping(file, PERF_RECORD_MISC_KERNEL, 0, UINT64_MAX, 0, "[kernel.kallsyms]");
    add_mapping(file, PERF_RECORD_MISC_KERNEL, MODULE, 0x1000, 0, "usb_net");
    add_name(file, 0, "/system/bin/app");
    add_mapping(file, PERF_RECORD_MISC_USER, 0x8000, 0x1000, 0x3000, "/system/bin/app");
    return file;
}

START_TEST(embedded_symbols_name_the_frames_in_every_wrapping)
{
    static const char *const wrappings[] = {"cat", "gzip", "printf %-1024s OHOSPROF; cat"};
    g_autoptr(PerfFile) file = start_file();
    file->cpu = 2;
    add_chain(file, 5, WORDS(KERNEL, SCHEDULE + 8, MODULE + 0x120, USER, 0x8100, 0x8021));
    add_chain(file, 7, WORDS(USER, 0x8120));
    g_autoptr(GByteArray) bytes = file_form(file);
    save("plain", bytes->data, bytes->len);
    g_free(test_output("{ %s; } < plain > wrapped", wrappings[_i]));
    g_autoptr(RkDataset) dataset = open_dataset("wrapped");
    assert_dump(dataset, RK_PACKET_HWC, "STACKID HWCINT CPUID MSTATE PROCNAME",
                "main;parse(char const*);transmit;schedule 5 2 1 'app'\n<Unknown> (<app>) 7 2 0 'app'\n");
    ck_assert_str_eq(fact_of(dataset, "format"), "hiperf");
    assert_no_warning(dataset);
}
END_TEST

START_TEST(samples_share_the_stack_table)
{
    const uint64_t chain[] = {KERNEL, SCHEDULE, USER, PARSE, MAIN};
    g_autoptr(PerfFile) file = start_file();
    GByteArray *table = feature(file, FEATURE_STACKS);
    put(table, 1, 4);
    put(table, file->pid, 4);
    put(table, 4 << 20, 4);
    put(table, G_N_ELEMENTS(chain), 4);
    for (uint64_t i = 0; i < G_N_ELEMENTS(chain); i++) {
        uint64_t caller = i + 1 < G_N_ELEMENTS(chain) ? 101 + i : 0;
        put(table, 100 + i, 4);
        put(table, (chain[i] & (UINT64_C(1) << 63 | 0xffffffffff)) | caller << 40, 8);
    }
    add_raw_sample(file, PERF_RECORD_MISC_KERNEL, SCHEDULE, 1, WORDS(0, 5 << 23 | 100));
    add_raw_sample(file, PERF_RECORD_MISC_USER, PARSE, 1, WORDS(0, 3 << 23 | 102));
    add_raw_sample(file, PERF_RECORD_MISC_USER, PARSE, 1, WORDS(0, 3 << 23 | 999));
    g_autoptr(RkDataset) dataset = open_perf_file(file);
    assert_dump(
        dataset, RK_PACKET_HWC, "STACKID",
        "main;parse(char const*);schedule\nmain;parse(char const*)\n<Stack-unwind-failed>;parse(char const*)\n");
    assert_warns(dataset, "1 of 3 stacks are missing from hiperf's table");
}
END_TEST

static void add_switch(PerfFile *file, uint64_t microseconds, uint64_t caller, uint32_t state, uint32_t next)
{
    const uint64_t chain[] = {4, KERNEL, SCHEDULE, USER, caller};
    g_autoptr(GByteArray) rest = g_byte_array_append(g_byte_array_new(), (const uint8_t *)chain, sizeof chain);
    put(rest, 68, 4);
    put(rest, 0, 24);
    put(rest, file->tid, 8);
    put(rest, state, 24);
    put(rest, next, 12);
    file->time = microseconds * 1000;
    file->event = 1;
    add_raw_sample(file, PERF_RECORD_MISC_KERNEL, SCHEDULE, 1, rest->data, rest->len);
    file->event = 0;
}

static void add_running(PerfFile *file, uint64_t microseconds)
{
    file->time = microseconds * 1000;
    add_chain(file, 1, WORDS(USER, MAIN));
}

START_TEST(a_thread_is_blocked_until_it_is_seen_again)
{
    g_autoptr(PerfFile) file = start_file();
    feature(file, FEATURE_OFF_CPU);
    add_event(file, PERF_TYPE_TRACEPOINT, 77, "sched:sched_switch")->sample_type |= PERF_SAMPLE_RAW;
    add_switch(file, 1000, PARSE, 1, 0);
    add_running(file, 1002); // still on its way out
    add_running(file, 6000);
    add_switch(file, 7000, MAIN, 0x100, 11);
    file->tid = 11;
    add_switch(file, 7400, PARSE, 2, 10);
    file->tid = 10;
    add_running(file, 9400);
    g_autoptr(RkDataset) dataset = open_perf_file(file);
    assert_dump(
        dataset, RK_PACKET_CLOCK, "TID MSTATE NTICK_USEC STACKID",
        "10 7 5000 parse(char const*);schedule\n10 8 400 main;schedule\n11 7 2000 parse(char const*);schedule\n");
    assert_dump(dataset, RK_PACKET_HWC, "MSTATE", "7\n0\n0\n8\n7\n0\n");
    g_autoptr(json_object) report = test_report("-metrics i.sleep:i.wait perf.data");
    ck_assert_double_eq_tol(test_cell(report, "<Total>", "i.sleep"), 0.007, 1e-9);
}
END_TEST

void add_hiperf_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "hiperf");
    tcase_add_loop_test(tests, embedded_symbols_name_the_frames_in_every_wrapping, 0, 3);
    tcase_add_test(tests, samples_share_the_stack_table);
    tcase_add_test(tests, a_thread_is_blocked_until_it_is_seen_again);
}
