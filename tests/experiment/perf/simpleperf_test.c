// The symbols that simpleperf embeds, in each form that it has written.
#include "experiment/perf/perf_file.h"

#define SCHEDULE UINT64_C(0xffffffc010001000)
#define MODULE UINT64_C(0xffffffc008000000)

static PerfFile *start_file(SimpleperfForm form)
{
    PerfFile *file = perf_file_new();
    add_event(file, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, "cpu-cycles");
    add_mapping(file, PERF_RECORD_MISC_KERNEL, 0, UINT64_MAX, 0, "[kernel.kallsyms]");
    add_mapping(file, PERF_RECORD_MISC_KERNEL, MODULE, 0x1000, 0, "/vendor/net.ko");
    add_name(file, 0, "app");
    // Without the offset, the mapping must start with the code.
    add_mapping(file, PERF_RECORD_MISC_USER, 0x8000, 0x1000, form == WITHOUT_OFFSETS ? 0x3000 : 0x2f00, "/system/app");
    add_mapping(file, PERF_RECORD_MISC_USER, 0xa000, 0x1000, 0x500, "/data/base.vdex");
    add_mapping(file, PERF_RECORD_MISC_USER, 0xc000, 0x1000, 0, "perf-1.map");
    add_simpleperf_symbol(file, form, &(SimpleperfSymbol){"[kernel.kallsyms]", 0, 0, 0, SCHEDULE, "schedule"});
    add_simpleperf_symbol(
        file, form,
        &(SimpleperfSymbol){"/vendor/net.ko", 1, 0x40, 0x100, form == WITHOUT_OFFSETS ? 0x140 : 0x40, "transmit"});
    add_simpleperf_symbol(
        file, form,
        &(SimpleperfSymbol){"/system/app", 2, 0x4000, 0x3000, form == WITHOUT_OFFSETS ? 0x4200 : 0x4100, "main"});
    add_simpleperf_symbol(file, form, &(SimpleperfSymbol){"/data/base.vdex", 3, 0, 0, 0x600, "a.B.run"});
    add_simpleperf_symbol(file, form, &(SimpleperfSymbol){"perf-1.map", 4, 0, 0, 0xc100, "compiled"});
    add_chain(file, 5, WORDS(KERNEL, SCHEDULE + 8, MODULE + 0x108, USER, 0xc108, 0xa108, 0x8208));
    add_chain(file, 7, WORDS(USER, 0x8220));
    return file;
}

START_TEST(each_type_of_file_is_named)
{
    g_autoptr(PerfFile) file = start_file(_i);
    g_autoptr(RkDataset) dataset = open_perf_file(file);
    assert_dump(dataset, RK_PACKET_HWC, "STACKID HWCINT",
                "main;a.B.run;compiled;transmit;schedule 5\n<Unknown> (<app>) 7\n");
    assert_no_warning(dataset);
}
END_TEST

START_TEST(a_damaged_table_is_refused)
{
    g_autoptr(PerfFile) file = start_file(_i);
    GByteArray *table = feature(file, _i == IN_PROTOBUF ? FEATURE_FILE2 : FEATURE_FILE);
    g_byte_array_set_size(table, table->len - 1);
    g_autoptr(GByteArray) bytes = file_form(file);
    save("bad", bytes->data, bytes->len);
    g_autofree char *message = refusal("bad");
    assert_contains(message, "the table of symbols is shorter than its contents");
}
END_TEST

void add_simpleperf_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "simpleperf");
    tcase_add_loop_test(tests, each_type_of_file_is_named, 0, SIMPLEPERF_FORMS);
    tcase_add_loop_test(tests, a_damaged_table_is_refused, 0, SIMPLEPERF_FORMS);
}
