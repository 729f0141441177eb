// Programs that get no agent, and code that is in no file.
#include "counters/suite.h"

// Starts the program and attaches to it, and lets it go on once collect has said so.
#define ATTACH(program, collect) \
    program " & p=$!; " UNTIL("[ -e ready ]") collect " -o x.er -P $p 2>said & c=$!; " UNTIL("[ -s said ]") ">go; "

START_TEST(a_static_program_has_stacks_without_being_asked)
{
    if (!can_count("cpu-clock") || !build_program("cc -O2 -g -static", "counters/programs/server.c"))
        return;
    g_autoptr(TestRun) run =
        _i ? test_run("collect -p 2 -o x.er sh -c './program; true' & " UNTIL(
                 "analyze -header x.er 2>&1 | grep 'Sampled from outside' >&2") "touch go; wait $!")
           : test_run("touch go; %scollect -p 2 -o x.er ./program", drop_privilege());
    ck_assert_int_eq(run->status, 0);
    assert_expectations(run->out, "x.er");
    if (_i == 0) {
        ck_assert_double_lt(total_of("i.runswitches", ""), 1e4);
        ck_assert_double_gt(total_of("i.runswitches", ""), 2);
    }
    g_autoptr(json_object) report = test_report("-metrics i.system");
    ck_assert_double_eq_tol(test_cell_or_zero(report, "reading", "i.system") +
                                test_cell_or_zero(report, "<Kernel>", "i.system"),
                            0.15, 0.06);
}

START_TEST(kernel_time_of_a_part_of_the_run_is_not_recorded)
{
    if (!can_count("cpu-clock") || !build_program("cc -O2 -static", "counters/programs/server.c"))
        return;
    g_autoptr(TestRun) run =
        test_run("touch go; collect -o x.er sh -c './program; true' && analyze -metrics kcpu x.er");
    ck_assert_int_eq(run->status, 2);
    assert_contains(run->err, "not recorded");
}

START_TEST(the_shell_of_system_is_no_program_without_the_agent)
{
    if (!can_count("cpu-clock"))
        return;
    test_write_file("main.c", "#include <stdlib.h>\nint main(void) { return system(\"true\"); }\n");
    g_autofree char *said = test_output("cc main.c -o program && collect -h cpu-clock -i on ./program 2>&1");
    ck_assert_msg(!strstr(said, "from outside"), "%s", said);
}

START_TEST(attaching_records_old_and_new_threads)
{
    if (!can_count("cpu-clock") || !build_program("cc -O2 -g", "counters/programs/server.c"))
        return;
    g_autofree char *lines =
        test_output(ATTACH("./program earlier", "collect -p 2 -h cpu-clock,2ms") "wait $p && wait $c");
    assert_expectations(lines, "x.er");
    ck_assert_double_eq_tol(total_of("i.totalcpu", ""), 0.52, 0.06);
    // Snapshots leave out what came before, and never guess the switches of threads that have gone.
    double counted = total_of("i.runuser", "") + total_of("i.runsystem", "");
    ck_assert_double_eq_tol(counted, total_of("i.totalcpu", ""), 0.07);
    ck_assert(!(total_of("i.runswitches", "") > 1e6));
    g_autoptr(json_object) report = test_report("-metrics i.cpu_clock");
    ck_assert_double_gt(test_cell(report, "new_thread", "i.cpu_clock"), 0.1);

    g_autoptr(TestRun) kernel = test_run("collect -o k.er -h cpu-clock:k true && grep -qm1 ^f /proc/kallsyms");
    if (kernel->status != 0) {
        test_skip("the kernel may not be sampled here");
        return;
    }
    g_autoptr(json_object) inside =
        test_report("-filters 'FNAME(\"read_zero|vfs_read\") SOME IN STACK' -metrics i.kcpu x.er");
    ck_assert_double_eq_tol(test_cell(inside, "reading", "i.kcpu"), 0.15, 0.06);
}

START_TEST(letting_go_leaves_the_program_running)
{
    if (!build_program("cc -O2 -g", "counters/programs/server.c"))
        return;
    g_free(_i ? test_output(ATTACH("./program", "collect -t 0.1") "wait $c && wait $p")
              : test_output(ATTACH("./program", "collect") "sleep 0.1; kill -INT $c; wait $c && wait $p"));
    ck_assert_double_gt(total_of("i.total", ""), 0.15);
    g_autoptr(TestRun) report = test_run("analyze -check 'totalcpu < 0.45'");
    ck_assert_msg(report->status == 0, "%s", report->err);
}

START_TEST(without_perf_events_proc_tells_what_it_can)
{
    if (!build_program("cc -O2 -g", "counters/programs/server.c"))
        return;
    lock_down();
    g_autofree char *said = test_output("chmod a+w .; " ATTACH(
        "./lockdown ./program earlier", "./lockdown install/bin/collect") "wait $p $c; cat said");
    assert_contains(said, "/proc");
    g_autoptr(json_object) report = test_report("-metrics i.totalcpu:i.sleep");
    ck_assert_double_eq_tol(test_cell(report, "<No-stack>", "i.totalcpu"), 0.5, 0.1);
    ck_assert_double_gt(test_cell(report, "<Total>", "i.sleep"), 0.1);
}

START_TEST(a_process_that_cannot_be_attached_to_is_refused)
{
    g_autoptr(TestRun) gone = test_run("true & wait; collect -P $!");
    ck_assert_int_eq(gone->status, 125);
    assert_contains(gone->err, "no such process");
    g_autoptr(TestRun) traced = test_run("collect -H on -P $$");
    ck_assert_int_eq(traced->status, 125);
    assert_contains(traced->err, "start the program under collect");
}

START_TEST(a_go_program_is_walked_and_named_by_its_own_table)
{
    if (!has_program("go") || !can_count("cpu-clock"))
        return;
    g_autofree char *lines = test_output("go build %s -o program \"$RK_SOURCE_DIR/tests/counters/programs/work.go\" && "
                                         "collect -p 2 -o x.er ./program",
                                         _i ? "-ldflags='-s -w -I /lib64/ld-linux-x86-64.so.2'" : "");
    assert_expectations(lines, "x.er");
    g_autoptr(json_object) report = test_report("-metrics i.total");
    ck_assert_double_gt(test_cell(report, "runtime.main", "i.total"), 0.35);
    assert_contains(json_object_get_string(json_object_object_get(test_row(report, "main.leaf"), "file")), "work.go");
}

START_TEST(generated_code_is_named_by_its_map)
{
    static const char *const manners[] = {"early", "late", "link", "early", "dump", "damaged-dump"};
    if ((_i == 3 && !can_count("cpu-clock")) ||
        !build_program(_i == 3 ? "cc -O2 -g -static" : "cc -O2 -g", "counters/programs/jit.c"))
        return;
    g_autofree char *lines = test_output("collect -p 2 -o x.er ./program %s && rm -f \"$(cat map-path)\"", manners[_i]);
    assert_expectations(lines, "x.er");
    g_autoptr(TestRun) report = test_run("analyze x.er");
    ck_assert_int_eq(strstr(report->err, "was not used") != NULL, _i == 2);
    ck_assert_int_eq(strstr(report->err, "up to byte 260, so") != NULL, _i == 5);
    ck_assert_int_eq(strstr(report->out, "outer") == NULL, _i == 2);
}

void add_outside_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "outside");
    tcase_add_loop_test(tests, a_static_program_has_stacks_without_being_asked, 0, 2);
    tcase_add_test(tests, kernel_time_of_a_part_of_the_run_is_not_recorded);
    tcase_add_test(tests, the_shell_of_system_is_no_program_without_the_agent);
    tcase_add_test(tests, attaching_records_old_and_new_threads);
    tcase_add_loop_test(tests, letting_go_leaves_the_program_running, 0, 2);
    tcase_add_test(tests, without_perf_events_proc_tells_what_it_can);
    tcase_add_test(tests, a_process_that_cannot_be_attached_to_is_refused);
    tcase_add_loop_test(tests, a_go_program_is_walked_and_named_by_its_own_table, 0, 2);
    tcase_add_loop_test(tests, generated_code_is_named_by_its_map, 0, 6);
}
