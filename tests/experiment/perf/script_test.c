// The forms of `perf script`'s text. peer_test.c holds it to real recordings.
#include "experiment/fixtures.h"

#define CHAIN                                                     \
    "# ========\n# cmdline : perf record 1\n#\n"                  \
    "GC Thread 1 41/42 [003] 10.5:        250 cycles:ppp: \n"     \
    "\tffffffff81000010 schedule+0x10 ([kernel.kallsyms])\n"      \
    "\t            11bb leaf+0x4b (inlined)\n"                    \
    "\t            11bb f(int (*)()) const+0x4b (/a (deleted))\n" \
    "\t            2000 [unknown] (/lib/b.so)\n"                  \
    "\t            3000 [unknown] ([unknown])\n\n"
#define CHAIN_READ "<Unknown>;<Unknown> (<b.so>);f(int (*)()) const;leaf;schedule 250 41 42 3 0 1 'GC Thread 1'\n"

static const struct {
    const char *text, *metric, *packets;
} texts[] = {
    {CHAIN, "cycles", CHAIN_READ},
    {"              sh     7   1.000001:       1000 cpu-clock:u:      7f26ad0fb7ad add+0x3d (/bin/sh)\r\n"
     "              ls     7   1.000002: PERF_RECORD_COMM exec: ls:7/7\r\n"
     "              ls     7   1.000003:       2000 cpu-clock:u:      7f26ad0fb7ad main (/bin/ls)",
     "cpu_clock", "add 1000 7 7 - 0 0 'sh'\nmain 2000 7 7 - 2000 0 'ls'\n"},
    {"app 7 [001] 2.000000001: sched:sched_switch: prev_comm=app prev_pid=7 ==> next: a\n\t10 main (/app)\n",
     "sched_sched_switch", "main 1 7 7 1 0 0 'app'\n"},
    {"app 7 K      1.5:    1001001 cycles:\n\t10 main (/app)\n\n", "cycles", "main 1001001 7 7 - 0 0 'app'\n"},
    {"Thread 2 7 cycles:\n\t10 main (/app)\n\n", "cycles_samples", "main 1 7 7 - - 0 'Thread 2'\n"},
    {"app 7     250000 cycles:\n    10 main (/app)\n\n", "cycles", "main 250000 7 7 - - 0 'app'\n"},
    {"app 7 1.5: 3 faults:     7ffd00001000 buffer (/app)           401000 touch+0x1 (/app)\n", "page_faults",
     "touch 3 7 7 - 0 0 'app'\n"},
    {"app 7 1.5:\n\t10 leaf\n  a.h:3 (inlined)\n\t10 main (/app)\n  app[10]\n\t20 _start (/app)\n  :0\n\n", "samples",
     "_start;main;leaf 1 7 7 - 0 0 'app'\n"},
};

START_TEST(each_form_is_read)
{
    test_write_file("text", texts[_i].text);
    g_autoptr(RkDataset) dataset = open_dataset("text");
    assert_dump(dataset, RK_PACKET_HWC, "STACKID HWCINT PID TID CPUID TSTAMP MSTATE THRNAME", texts[_i].packets);
    ck_assert_str_eq(rk_dataset_counters(dataset, &(size_t){0})->name, texts[_i].metric);
    assert_no_warning(dataset);
}
END_TEST

START_TEST(events_add_up_unless_they_overlap)
{
    test_write_file("text", "a 1 1.0: 1 cycles:u:\na 1 1.0: 2 cycles:k:\na 1 1.0: 4 cycles:\n"
                            "a 1 1.0: 8 cpu_core/instructions/:\na 1 1.0: 16 cpu_atom/instructions/:\n");
    g_autoptr(json_object) report = test_report("-metrics cycles:cycles_2:instructions text");
    ck_assert_double_eq(test_cell(report, "<Total>", "e.cycles"), 3);
    ck_assert_double_eq(test_cell(report, "<Total>", "e.cycles_2"), 4);
    ck_assert_double_eq(test_cell(report, "<Total>", "e.instructions"), 24);
}
END_TEST

START_TEST(what_is_missing_is_told)
{
    test_write_file("cut", CHAIN "a 1 [000] 11.0: PERF_RECORD_LOST lost 12\na 1 [000] 11.0: 5 cycles:ppp:\n\t10 ma");
    g_autoptr(RkDataset) dataset = open_dataset("cut");
    assert_dump(dataset, RK_PACKET_HWC, "HWCINT", "250\n");
    assert_warns(dataset, "cut is cut short in line 13");
    ck_assert_double_eq(rk_dataset_summary(dataset).lost, 12);

    test_write_file("bad", CHAIN "Warning: 3 out of order events\n");
    g_autofree char *message = refusal("bad");
    assert_contains(message, "bad:11: \"Warning: 3 out of order events\" is neither a sample");
}
END_TEST

void add_perf_script_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "perf script");
    tcase_add_loop_test(tests, each_form_is_read, 0, G_N_ELEMENTS(texts));
    tcase_add_test(tests, events_add_up_unless_they_overlap);
    tcase_add_test(tests, what_is_missing_is_told);
}
