// Recordings that are written here, so that what they must give is known exactly.
#include "experiment/format/perf_flags.h"
#include "experiment/perf/perf_file.h"

#define IN(name) "<Unknown> (<" name ">)"
#define KERNEL_ID "00112233445566778899aabbccddeeff00112233"

static PerfFile *start_file(void)
{
    PerfFile *file = perf_file_new();
    add_event(file, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, "cycles:ppp");
    add_name(file, 0, "app");
    add_mapping(file, PERF_RECORD_MISC_USER, 0x1000, 0x3000, 0, "/nowhere/app");
    return file;
}

static void sample_at(PerfFile *file, uint64_t time, uint64_t address)
{
    file->time = time;
    add_chain(file, time, WORDS(USER, address));
}

static void assert_counters(const RkDataset *dataset, const char *expected)
{
    size_t count;
    const RkCounter *counters = rk_dataset_counters(dataset, &count);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(names, "%s%s", i ? " " : "", counters[i].name);
    ck_assert_str_eq(names->str, expected);
}

START_TEST(records_apply_in_the_order_of_their_times)
{
    g_autoptr(PerfFile) file = start_file();
    sample_at(file, 100, 0x2000);
    sample_at(file, 300, 0x2000);
    add_round(file);
    file->time = 200;
    add_mapping(file, PERF_RECORD_MISC_USER, 0x2000, 0x1000, 0, "/nowhere/plugin");
    sample_at(file, 250, 0x1fff);
    sample_at(file, 150, 0x2000);
    add_round(file);
    sample_at(file, 400, 0x3000);
    sample_at(file, 500, 0x4000);
    g_autoptr(RkDataset) dataset = open_perf_file(file);
    assert_dump(dataset, RK_PACKET_HWC, "ATSTAMP TSTAMP STACKID",
                "100 0 " IN("app") "\n150 50 " IN("app") "\n250 150 " IN("app") "\n300 200 " IN(
                    "plugin") "\n"
                              "400 300 " IN("app") "\n500 400 <Unknown>\n");
    assert_warns(dataset, "code in /nowhere/app, /nowhere/plugin has no names");
}
END_TEST

START_TEST(what_perf_found_at_the_start_applies_wherever_it_stands)
{
    g_autoptr(PerfFile) file = start_file();
    sample_at(file, 100, 0x8000);
    add_round(file);
    file->time = 0;
    add_mapping(file, PERF_RECORD_MISC_USER, 0x8000, 0x1000, 0, "/nowhere/old");
    g_autoptr(RkDataset) dataset = open_perf_file(file);
    assert_dump(dataset, RK_PACKET_HWC, "STACKID", IN("old") "\n");
}
END_TEST

START_TEST(simpleperfs_own_records_are_understood)
{
    enum { FACTS = 129, TRACING_DATA = 66, IDS = 32774 };
    static const char facts[] = "clockid\0perf\0event_type_info\0sched:sched_waking,2,47\ncpu-cycles,0,0";
    g_autoptr(PerfFile) file = perf_file_new();
    add_event(file, PERF_TYPE_TRACEPOINT, 47, "");
    add_event(file, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, "");
    g_byte_array_append(feature(file, FACTS), (const uint8_t *)facts, sizeof facts);
    add_record(file, TRACING_DATA, 0, WORDS(20, 1, 2));
    add_record(file, IDS, 0, WORDS(1, 0, 2)); // the id of the second event now stands for the first
    file->time = 5;
    add_mapping(file, PERF_RECORD_MISC_USER, 0x1000, 0x1000, 0, "/nowhere/compiled");
    file->event = 1;
    sample_at(file, 1000000, 0x1000);
    sample_at(file, 1000100, 0x1000);
    g_autoptr(RkDataset) dataset = open_perf_file(file);
    assert_counters(dataset, "sched_sched_waking cycles");
    assert_dump(dataset, RK_PACKET_HWC, "TSTAMP HWCTAG STACKID", "0 0 " IN("compiled") "\n100 0 " IN("compiled") "\n");
}
END_TEST

START_TEST(a_child_inherits_mappings_until_it_execs)
{
    g_autoptr(PerfFile) file = start_file();
    file->time = 1;
    add_fork(file, 10, 11);
    add_fork(file, 20, 20);
    file->tid = 11;
    add_name(file, 0, "worker");
    add_mapping(file, PERF_RECORD_MISC_USER, 0x1000, 0x1000, 0, "/nowhere/later");
    sample_at(file, 2, 0x1000);
    file->pid = file->tid = 20;
    file->cpu = 3;
    sample_at(file, 3, 0x1000);
    add_name(file, PERF_RECORD_MISC_COMM_EXEC, "tool");
    sample_at(file, 5, 0x1000);
    g_autoptr(RkDataset) dataset = open_perf_file(file);
    assert_dump(dataset, RK_PACKET_HWC, "EXPID PID PPID PROCNAME TID THRID THRNAME CPUID ETSTAMP STACKID",
                "1 10 0 'app' 11 2 'worker' 0 1 " IN("later") "\n2 20 10 'app' 20 1 'app' 3 2 " IN(
                    "app") "\n"
                           "3 20 10 'tool' 20 1 'tool' 3 2 <Unknown>\n");
}
END_TEST

START_TEST(samples_before_an_old_kernels_exec_keep_their_name)
{
    g_autoptr(PerfFile) file = start_file();
    g_array_index(file->attrs, struct perf_event_attr, 0).mmap2 = false;
    sample_at(file, 1, 0x1000);
    add_name(file, 0, "tool");
    sample_at(file, 2, 0x1000);
    g_autoptr(RkDataset) dataset = open_perf_file(file);
    assert_dump(dataset, RK_PACKET_HWC, "PROCNAME THRNAME STACKID",
                "'app' 'app' " IN("app") "\n'tool' 'tool' " IN("app") "\n");
}
END_TEST

static RkDataset *open_kernel_recording(uint64_t text)
{
    shell("mkdir -p .debug/.build-id/00/112233445566778899aabbccddeeff00112233 && cd $_ && printf '%s\\n' "
          "'c0008000 T _text' 'c0008100 T schedule' 'c0008200 t vfs_read.isra.0' 'c0008300 T _etext' "
          "$'bf000000 t transmit\\t[usb_net]' > kallsyms");
    g_autoptr(PerfFile) file = start_file();
    put_string(feature(file, FEATURE_MACHINE), "armv7l");
    add_build_id(file, "[kernel.kallsyms]", KERNEL_ID);
    add_mapping(file, PERF_RECORD_MISC_KERNEL, 0, UINT64_MAX, text, "[kernel.kallsyms]_text");
    add_mapping(file, PERF_RECORD_MISC_KERNEL, 0xbf000000, 0x1000, 0, "/lib/modules/usb-net.ko");
    add_chain(file, 1, WORDS(KERNEL, text + 0x100, text + 0x300, 0xbf000010, USER, 0x1000, 0x4001));
    add_chain(file, 1, WORDS(KERNEL, text + 0x400));
    return open_perf_file(file);
}

START_TEST(a_32_bit_kernel_is_named_from_the_cache)
{
    g_autoptr(RkDataset) dataset = open_kernel_recording(0xc0008000);
    assert_dump(dataset, RK_PACKET_HWC, "MSTATE STACKID",
                "1 " IN("app") ";" IN("app") ";transmit;vfs_read;schedule\n1 " IN("[kernel.kallsyms]") "\n");
}
END_TEST

START_TEST(a_list_from_another_boot_names_the_kernel_but_no_module)
{
    g_autoptr(RkDataset) dataset = open_kernel_recording(0xc5008000);
    assert_dump(dataset, RK_PACKET_HWC, "STACKID",
                IN("app") ";" IN("app") ";" IN("usb-net.ko") ";vfs_read;schedule\n" IN("[kernel.kallsyms]") "\n");
    assert_warns(dataset, "code in /lib/modules/usb-net.ko has no names");
}
END_TEST

START_TEST(losses_are_counted_once)
{
    enum { FORMAT_LOST = 1 << 4 };
    g_autoptr(PerfFile) file = start_file();
    g_array_index(file->attrs, struct perf_event_attr, 0).read_format = _i ? FORMAT_LOST : 0;
    sample_at(file, 1, 0x1000);
    add_record(file, PERF_RECORD_LOST, 0, WORDS(1, 7));
    add_record(file, PERF_RECORD_LOST_SAMPLES, 0, WORDS(7));
    g_autoptr(RkDataset) dataset = open_perf_file(file);
    assert_warns(dataset, _i ? ": 7 records were lost" : ": 14 records were lost");
    ck_assert_double_eq(rk_dataset_summary(dataset).lost, _i ? 7 : 14);
    ck_assert(rk_dataset_summary(dataset).partial);
}
END_TEST

START_TEST(metrics_are_named_after_their_events)
{
    g_autoptr(PerfFile) file = perf_file_new();
    add_event(file, PERF_TYPE_HARDWARE, UINT64_C(4) << 32, "cpu_core/cycles/");
    add_event(file, PERF_TYPE_HARDWARE, UINT64_C(8) << 32, "cpu_atom/cycles/");
    add_event(file, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, "faults:u")->exclude_kernel = true;
    add_event(file, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, "faults:k")->exclude_user = true;
    add_event(file, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, "faults");
    add_event(file, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, "dummy:HG");
    add_event(file, PERF_TYPE_RAW, 0x1cd, "cpu/mem-loads,ldlat=30/P");
    add_event(file, PERF_TYPE_RAW, 0x2d1, "mem_load_retired.l2_hit:upp");
    add_event(file, PERF_TYPE_RAW, 0x3c, "");
    add_event(file, PERF_TYPE_TRACEPOINT, 9, "syscalls:sys_enter_read");
    add_round(file);
    g_autoptr(RkDataset) dataset = open_perf_file(file);
    assert_counters(dataset,
                    "cycles page_faults page_faults_2 mem_loads mem_load_retired_l2_hit r3c syscalls_sys_enter_read");
    assert_warns(dataset, "its metric is page_faults_2");
    assert_warns(dataset, "holds no samples");
}
END_TEST

START_TEST(a_leader_charges_each_member_with_its_gain)
{
    g_autoptr(PerfFile) file = perf_file_new();
    for (uint64_t config = 0; config < 2; config++) {
        struct perf_event_attr *attr = add_event(file, PERF_TYPE_HARDWARE, config, "");
        attr->sample_type = USUAL_FIELDS | PERF_SAMPLE_READ;
        attr->read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED;
    }
    add_raw_sample(file, PERF_RECORD_MISC_USER, 1, 99, WORDS(2, 0, 100, 1, 40, 2));
    add_raw_sample(file, PERF_RECORD_MISC_USER, 2, 99, WORDS(2, 0, 210, 1, 40, 2));
    add_raw_sample(file, PERF_RECORD_MISC_USER, 3, 99, WORDS(2, 0, 300, 1, 45, 2));
    g_autoptr(RkDataset) dataset = open_perf_file(file);
    assert_dump(dataset, RK_PACKET_HWC, "VIRTPC HWCTAG HWCINT", "1 0 100\n1 1 40\n2 0 110\n3 0 90\n3 1 5\n");
}
END_TEST

START_TEST(branch_records_give_the_callers)
{
    g_autoptr(PerfFile) file = start_file();
    struct perf_event_attr *attr = &g_array_index(file->attrs, struct perf_event_attr, 0);
    attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
    attr->branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK;
    add_mapping(file, PERF_RECORD_MISC_USER, 0x8000, 0x1000, 0, "/nowhere/one");
    add_mapping(file, PERF_RECORD_MISC_USER, 0x9000, 0x1000, 0, "/nowhere/two");
    add_raw_sample(file, PERF_RECORD_MISC_USER, 0x9010, 1,
                   WORDS(3, USER, 0x9010, 0xbad, 2, 0x8010, 0x9000, 0, 0x1010, 0x8000, 0));
    g_autoptr(RkDataset) dataset = open_perf_file(file);
    assert_dump(dataset, RK_PACKET_HWC, "STACKID", IN("app") ";" IN("one") ";" IN("two") "\n");
}
END_TEST

START_TEST(copied_stacks_of_another_machine_are_told_of)
{
    g_autoptr(PerfFile) file = start_file();
    put_string(feature(file, FEATURE_MACHINE), "riscv64");
    struct perf_event_attr *attr = &g_array_index(file->attrs, struct perf_event_attr, 0);
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = 3 << 7;
    add_raw_sample(file, PERF_RECORD_MISC_USER, 0x1000, 1,
                   WORDS(0, PERF_SAMPLE_REGS_ABI_64, 0x7000, 0x1000, 8, 0x2000, 8));
    g_autoptr(RkDataset) dataset = open_perf_file(file);
    assert_dump(dataset, RK_PACKET_HWC, "STACKID", IN("app") "\n");
    assert_warns(dataset, "1 of 1 stacks lack their callers");
}
END_TEST

// Enough records to fill several of the reader's blocks, which they then straddle.
START_TEST(all_forms_read_alike)
{
    enum { SAMPLES = 8000, PIPE = 1, ZSTD = 2, PADDED = 4 };
    g_autoptr(PerfFile) file = start_file();
    g_autoptr(GString) expected = g_string_new(NULL);
    for (uint64_t i = 0; i < SAMPLES; i++) {
        sample_at(file, 1 + (i ^ 5), 0x1000);
        g_string_append_printf(expected, "%d\n", (int)i + 1);
        if (i % 50 == 0)
            add_round(file);
    }
    if (_i & (ZSTD | PADDED))
        compress_records(file, 1001, _i & PADDED);
    g_autoptr(GByteArray) bytes = _i & PIPE ? pipe_form(file) : file_form(file);
    save("perf.data", bytes->data, bytes->len);
    g_autoptr(RkDataset) dataset = open_dataset("perf.data");
    g_autofree char *weights = try_dump(dataset, RK_PACKET_HWC, "HWCINT", NULL);
    ck_assert(g_str_equal(weights, expected->str));
    ck_assert(!rk_dataset_summary(dataset).partial);
    g_autoptr(json_object) piped = test_report("-metrics cycles - < <(cat perf.data)");
    ck_assert_double_eq(test_cell(piped, "<Total>", "e.cycles"), SAMPLES * (SAMPLES + 1) / 2.0);
}
END_TEST

START_TEST(deferred_user_frames_join_their_samples)
{
    enum { DEFERRED_CHAIN = 22, COOKIE = 77, OTHER_COOKIE };
    const uint64_t deferred = -640;
    g_autoptr(PerfFile) file = start_file();
    struct perf_event_attr *attr = (struct perf_event_attr *)file->attrs->data;
    *attr = rk_perf_with_flag(*attr, RK_PERF_DEFER_CALLCHAIN);
    add_mapping(file, PERF_RECORD_MISC_USER, 0x8000, 0x1000, 0, "/nowhere/library");
    for (file->time = 1; file->time <= 3; file->time++) {
        add_raw_sample(file, PERF_RECORD_MISC_USER, 0x8100, 1, WORDS(2, deferred, COOKIE));
        add_round(file);
    }
    add_record(file, DEFERRED_CHAIN, 0, WORDS(COOKIE, 2, 0x8100, 0x2000));
    file->time++;
    add_raw_sample(file, PERF_RECORD_MISC_USER, 0x8100, 1, WORDS(2, deferred, OTHER_COOKIE));
    g_autoptr(RkDataset) dataset = open_perf_file(file);
    assert_warns(dataset, "1 of 4 stacks lack their deferred user frames");
    g_autoptr(json_object) report = test_report("-metrics ei.cycles perf.data");
    ck_assert_double_eq(test_cell(report, IN("app"), "i.cycles"), 3);
    ck_assert_double_eq(test_cell(report, IN("library"), "e.cycles"), 4);
    ck_assert_double_eq(test_cell(report, "<Stack-unwind-failed>", "i.cycles"), 1);
}
END_TEST

void add_perf_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "perf");
    tcase_add_test(tests, records_apply_in_the_order_of_their_times);
    tcase_add_test(tests, what_perf_found_at_the_start_applies_wherever_it_stands);
    tcase_add_test(tests, simpleperfs_own_records_are_understood);
    tcase_add_test(tests, a_child_inherits_mappings_until_it_execs);
    tcase_add_test(tests, samples_before_an_old_kernels_exec_keep_their_name);
    tcase_add_test(tests, a_32_bit_kernel_is_named_from_the_cache);
    tcase_add_test(tests, a_list_from_another_boot_names_the_kernel_but_no_module);
    tcase_add_loop_test(tests, losses_are_counted_once, 0, 2);
    tcase_add_test(tests, metrics_are_named_after_their_events);
    tcase_add_test(tests, a_leader_charges_each_member_with_its_gain);
    tcase_add_test(tests, deferred_user_frames_join_their_samples);
    tcase_add_test(tests, branch_records_give_the_callers);
    tcase_add_test(tests, copied_stacks_of_another_machine_are_told_of);
    tcase_add_loop_test(tests, all_forms_read_alike, 0, 6);
}
