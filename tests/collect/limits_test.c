// Recordings that leave something out: by choice with -t, -y and -L, or for want of room.
#include "collect/collect_tests.h"

#include <signal.h>

START_TEST(a_window_holds_exactly_its_time)
{
    static const struct {
        const char *window;
        double seconds;
    } windows[] = {{"0.25", 0.25}, {"100ms-0.005m", 0.2}};
    ck_assert(build_program("cc -O2 -g", "collect/programs/busy.c"));
    g_free(test_output("collect -t %s %s", windows[_i / 2].window, _i % 2 ? "./program 0.4" : "sleep 0.4"));
    g_autoptr(json_object) report = test_report("-metrics i.total");
    ck_assert_double_eq_tol(test_cell(report, "<Total>", "i.total"), windows[_i / 2].seconds, 1e-4);
}

START_TEST(a_signal_pauses_and_resumes)
{
    static const char *const targets[] = {"self", "parent", "group"};
    ck_assert(build_program("cc -O2 -g", "collect/programs/pausing.c"));
    g_autofree char *lines = test_output("setsid -w collect -p 2 -y USR1 -o x.er ./program %s", targets[_i]);
    assert_expectations(lines, "x.er");
}

START_TEST(a_recording_that_never_starts_says_so)
{
    g_autoptr(TestRun) run = test_run("collect %s true 2>/dev/null && analyze", _i ? "-t 5-" : "-y sigrtmin+1");
    assert_contains(run->err, "nothing was recorded");
    g_autoptr(TestRun) resumed = test_run("collect -y 10,r true && analyze");
    ck_assert(resumed->status == 0 && !strstr(resumed->err, "nothing was recorded"));
}

START_TEST(the_size_limit_stops_the_recording_alone)
{
    g_autoptr(TestRun) run =
        test_run("collect -L 8KiB -o x.er sh -c 'for i in $(seq 200); do sleep 0.01; done; exit 3'");
    ck_assert_int_eq(run->status, 3);
    assert_contains(run->err, "size limit");
    g_autoptr(TestRun) report = test_run("analyze -metrics total x.er");
    assert_contains(report->out, "nanosleep");
    assert_contains(report->err, "size limit");
}

static bool can_unshare(void)
{
    return can_run("unshare -rfp --mount-proc true", "namespaces are not allowed");
}

START_TEST(a_full_disk_stops_the_recording_alone)
{
    if (!can_unshare())
        return;
    test_write_file("target", UNTIL("grep -q 'stops here' said") "exit 3");
    const char *await_commit = UNTIL("analyze -metrics total disk/x.er 2>&1 | grep -q nanosleep");
    g_autofree char *fill = g_strdup_printf(
        "mount -t tmpfs -o size=8m none disk; collect -o disk/x.er sh target 2>said & %s"
        "cat /dev/zero >disk/zeros; wait $!; echo status $?; cat said >&2; analyze -metrics total disk/x.er",
        await_commit);
    test_write_file("fill", fill);
    g_autoptr(TestRun) run = test_run("mkdir disk; unshare -rm sh fill");
    assert_contains(run->out, "status 3");
    assert_contains(run->err, "the recording stops here");
    assert_contains(run->out, "nanosleep");
}

START_TEST(it_can_be_a_containers_first_process)
{
    if (!can_unshare())
        return;
    ck_assert(build_program("cc -O2 -g", "collect/programs/busy.c"));
    g_autoptr(TestRun) run =
        test_run("unshare -rfp --mount-proc collect -o x.er sh -c '(true &); sleep 60 & ./program; kill $$'");
    ck_assert_int_eq(run->status, 128 + SIGTERM);
    assert_expectations(run->out, "x.er");
    g_autoptr(TestRun) report = test_run("analyze x.er");
    ck_assert_str_eq(report->err, "");

    g_autoptr(TestRun) foreign = test_run("unshare -rfp collect true");
    ck_assert_int_eq(foreign->status, 125);
    assert_contains(foreign->err, "--mount-proc");
}

START_TEST(a_descendant_that_cannot_load_the_agent_runs_in_silence)
{
    static const char *const obstacles[] = {"mount -o remount,bind,noexec copy", "mount -t tmpfs none copy",
                                            "mount --bind empty copy/lib*/reckon/libreckon-agent.so", "ulimit -v 4000"};
    if (!can_unshare())
        return;
    g_autofree char *script = g_strdup_printf("%s && sh -c 'sleep 0.1; echo ran' 2>&1", obstacles[_i]);
    test_write_file("script", script);
    g_autoptr(TestRun) run = test_run("cp -r \"$(dirname \"$(command -v collect)\")/..\" copy; touch empty; "
                                      "unshare -rm sh -c 'mount --bind copy copy; copy/bin/collect sh script'");
    ck_assert_str_eq(run->out, "ran\n");
    assert_contains(run->err, "wrote");
}

void add_limits_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "limits");
    tcase_add_loop_test(tests, a_window_holds_exactly_its_time, 0, 4);
    tcase_add_loop_test(tests, a_signal_pauses_and_resumes, 0, 3);
    tcase_add_loop_test(tests, a_recording_that_never_starts_says_so, 0, 2);
    tcase_add_test(tests, the_size_limit_stops_the_recording_alone);
    tcase_add_test(tests, a_full_disk_stops_the_recording_alone);
    tcase_add_loop_test(tests, a_descendant_that_cannot_load_the_agent_runs_in_silence, 0, 4);
    tcase_add_test(tests, it_can_be_a_containers_first_process);
}
