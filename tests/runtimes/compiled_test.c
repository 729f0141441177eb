// Records programs in Rust and Go, whose runtimes are linked in. The `go` in PATH is the one that is tested.
#include "support/programs.h"

#define PROGRAM(name) "\"$RK_SOURCE_DIR/tests/runtimes/programs/" name "\""

// rustup keeps its compilers in the real home.
#define RUSTC "unset HOME; rustc"

START_TEST(rusts_waits_have_their_states_and_names)
{
    if (!can_run(RUSTC " --version", "rustc is not installed"))
        return;
    g_free(test_output("(" RUSTC " -O %s -o program " PROGRAM("locks.rs") ") && collect -a off -s on -o x.er ./program",
                       _i ? "-C strip=symbols" : ""));
    g_autofree char *summary = test_output("analyze -summary x.er");
    ck_assert_msg(!strstr(summary, "no lock was contended") && !strstr(summary, "clone3 at"), "%s", summary);
    ck_assert_msg(_i || g_regex_match_simple("Lock contention.*_contended", summary, 0, 0), "%s", summary);
    g_autoptr(json_object) report = test_report("-metrics i.mutexwait x.er");
    ck_assert_double_gt(test_cell(report, "<Total>", "i.mutexwait"), 0.1);
}

// Its runtime preempts by a signal. With one CPU, that and a sample often arrive together.
START_TEST(a_go_library_is_walked_to_its_caller)
{
    if (!has_program("go") || !has_program("python3"))
        return;
    test_write_file("app.py", "import ctypes, time\n"
                              "def call(work):\n"
                              "  start = time.thread_time()\n"
                              "  while time.thread_time() - start < 0.4: work()\n"
                              "  return time.thread_time() - start\n"
                              "spent = call(ctypes.CDLL('./library.so').Work)\n"
                              "print('call i.totalcpu', spent, 0.06)\n"
                              "print('main.leaf e.totalcpu', spent, 0.06)\n");
    g_autofree char *printed =
        test_output("CC=cc CGO_ENABLED=1 " GO " build -buildmode=c-shared -ldflags='%s' -o library.so " PROGRAM(
                        "library.go") " && "
                                      "taskset -c \"$(cut -d' ' -f39 /proc/self/stat)\" %scollect -a off -o x.er "
                                      "/usr/bin/python3 app.py",
                    _i ? "-s -w" : "", _i ? lock_down() : "");
    assert_expectations(printed, "x.er");
}

// C's linker puts other code before Go's.
START_TEST(a_go_program_that_is_linked_externally_has_its_names)
{
    if (!has_program("go"))
        return;
    g_autoptr(TestRun) run =
        test_run("CC=cc CGO_ENABLED=1 " GO " build -buildmode=pie -ldflags='-s -w -linkmode=external' -o program "
                 "\"$RK_SOURCE_DIR/tests/counters/programs/work.go\" && collect -a off -p 2 -o x.er ./program");
    ck_assert_msg(run->status == 0, "%s", run->err);
    if (strstr(run->err, "<No-stack>"))
        test_skip("perf_event_open is refused");
    else
        assert_expectations(run->out, "x.er");
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("compiled");
    tcase_add_loop_test(test_case_new(suite, "rust"), rusts_waits_have_their_states_and_names, 0, 2);
    TCase *go = test_case_new(suite, "go");
    tcase_add_loop_test(go, a_go_library_is_walked_to_its_caller, 0, 2);
    tcase_add_test(go, a_go_program_that_is_linked_externally_has_its_names);
    return suite;
}
