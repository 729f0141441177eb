// Programs that are hard to leave undisturbed, or to time.
#include "collect/collect_tests.h"

static const char *const behaviours[] = {
    "cancellation",       "vforks",         "signal_descriptor", "raw_mask",           "raw_reset",    "jumps",
    "no_descriptors",     "little_memory",  "no_file_size",      "no_pending_signals", "no_processes", "full_stack",
    "small_stack_spawns", "spawn_versions", "old_timer",         "old_condition",      "outside_main", "sandbox",
    "deadly_sandbox",     "raw_clone",      "raw_exec",          "closed_streams"};

// One build serves all, because building takes longer than running.
START_TEST(an_awkward_program_behaves_as_it_does_alone)
{
    ck_assert(build_program("cc -O2 -g", "collect/programs/awkward.c"));
    const char *prefix = _i ? lock_down() : "";
    for (size_t i = 0; i < G_N_ELEMENTS(behaviours); i++) {
        g_autofree char *alone = test_output("%s./program %s", _i ? "./lockdown " : "", behaviours[i]);
        g_autofree char *profiled =
            test_output("%scollect -a off -p hi %s ./program %s", prefix, _i ? "-H on -i on -s on" : "", behaviours[i]);
        ck_assert_msg(*alone && g_str_equal(alone, profiled), "%s: %s instead of %s", behaviours[i], profiled, alone);
    }
}

START_TEST(closed_standard_streams_stay_closed)
{
    g_free(test_output("collect -o x.er sh -c 'for fd in 0 1 2; do test ! -e /proc/$$/fd/$fd || exit 1; done' <&- >&- "
                       "2>&- && analyze x.er"));
}

START_TEST(a_program_without_the_agent_runs_and_is_named)
{
    static const struct {
        const char *build, *reason;
    } kinds[] = {
        {"cc -static main.c -o program", "statically linked"},
        {"cc main.c -o program && chown 65534 program && chmod u+s program", "setuid"},
        {"musl-gcc main.c -o program", "not linked with glibc"},
        {"cc -m32 -nostdlib -static start.s -o program", "not 64-bit"},
    };
    test_write_file("main.c", "int main(void) { return 7; }\n");
    test_write_file("start.s", ".globl _start\n_start: movl $1, %eax; movl $7, %ebx; int $0x80\n");
    g_autoptr(TestRun) alone = test_run("%s && ./program", kinds[_i].build);
    if (alone->status != 7) {
        g_autofree char *reason = g_strdup_printf("no program that is %s can be built and run here", kinds[_i].reason);
        test_skip(reason);
        return;
    }
    g_autoptr(TestRun) run = test_run("collect -i on ./program");
    ck_assert_int_eq(run->status, 7);
    assert_contains(run->err, kinds[_i].reason);
}

START_TEST(the_loader_lists_the_same_libraries)
{
    static const char *const commands[] = {"ldd /bin/sh", "env LD_TRACE_LOADED_OBJECTS=1 /bin/sh",
                                           "$(ldd /bin/sh | grep -o '/lib.*/ld-linux[^ ]*') --argv0 x --list /bin/sh"};
    g_autofree char *alone = test_output("%s | cut -d'(' -f1", commands[_i]);
    g_autoptr(TestRun) run = test_run("collect -H on %s | cut -d'(' -f1", commands[_i]);
    assert_contains(alone, "libc.so");
    ck_assert_str_eq(run->out, alone);
    ck_assert_msg(!strstr(run->err, "warning"), "%s", run->err);
}

START_TEST(a_sandbox_that_ends_the_sampling_is_named)
{
    ck_assert(build_program("cc -O2 -g", "collect/programs/awkward.c"));
    g_autoptr(TestRun) run = test_run("collect ./program deadly_sandbox");
    assert_contains(run->err, "seccomp");
    g_autoptr(json_object) report = test_report("-metrics i.totalcpu");
    ck_assert_double_ge(test_cell(report, "<Total>", "i.totalcpu"), 0.03);
}

static const char *const shapes[] = {"sleepers", "ping_pong",  "main_leaves",  "thread_execs",
                                     "raw_exec", "other_user", "not_dumpable", "short_children"};

START_TEST(time_is_placed_whatever_the_shape)
{
    ck_assert(build_program("cc -O2 -g", "collect/programs/shapes.c"));
    g_autofree char *lines = test_output("%scollect -p hi -o x.er ./program %s", _i % 2 ? "" : lock_down(), shapes[_i]);
    assert_expectations(lines, "x.er");
}

START_TEST(cxx_locks_are_told_from_idle_waits)
{
    if (!build_program(_i ? "g++ -std=c++20 -O0" : "g++ -std=c++20 -O2", "collect/programs/std_locks.cc"))
        return;
    g_autofree char *lines = test_output("collect -o x.er ./program");
    assert_expectations(lines, "x.er");
}

void add_awkward_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "awkward");
    tcase_add_loop_test(tests, an_awkward_program_behaves_as_it_does_alone, 0, 2);
    tcase_add_test(tests, closed_standard_streams_stay_closed);
    tcase_add_loop_test(tests, a_program_without_the_agent_runs_and_is_named, 0, 4);
    tcase_add_loop_test(tests, the_loader_lists_the_same_libraries, 0, 3);
    tcase_add_test(tests, a_sandbox_that_ends_the_sampling_is_named);
    tests = test_case_new(suite, "shapes");
    tcase_add_loop_test(tests, time_is_placed_whatever_the_shape, 0, G_N_ELEMENTS(shapes));
    tcase_add_loop_test(tests, cxx_locks_are_told_from_idle_waits, 0, 2);
}
