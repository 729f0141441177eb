// The agent's signals take no room on the program's stacks, and the program's own handlers run where it wants them.
#include "collect/collect_tests.h"

// Binding a function lazily takes more room than some cases leave.
#define BUILD "cc -O2 -g -D_FORTIFY_SOURCE=2 -Wl,-z,now"

static const char *const uses[] = {
    "fiber",    "fiber_in_thread", "unused_stack",       "full_main_stack", "small_stack", "settings",
    "no_stack", "overflow",        "overflow_in_thread", "green_threads",   "vfork_child"};
static const char *const options[] = {"-p hi", "-p off -y WINCH,r", "-p off -l WINCH", "-i on -H on"};

START_TEST(a_program_with_no_room_to_spare_behaves_as_it_does_alone)
{
    ck_assert(build_program(BUILD, "collect/programs/signal_stacks.c"));
    for (size_t i = 0; i < G_N_ELEMENTS(uses); i++) {
        g_autofree char *alone = test_output("./program %s", uses[i]);
        g_autofree char *profiled = test_output("collect -a off %s ./program %s", options[_i], uses[i]);
        ck_assert_msg(g_str_equal(alone, profiled), "%s: %s instead of %s", uses[i], profiled, alone);
    }
}

START_TEST(a_handler_on_its_own_stack_is_sampled_with_its_callers)
{
    ck_assert(build_program(BUILD, "collect/programs/signal_stacks.c"));
    g_autofree char *lines = test_output("collect -o x.er ./program measured_handler");
    assert_expectations(lines, "x.er");
    g_autofree char *functions = test_output("analyze -limit 0 -functions x.er");
    ck_assert_msg(!strstr(functions, "rk_"), "%s", functions);
}

START_TEST(a_runtime_still_reports_an_overflow)
{
    static const struct {
        const char *tool, *build, *command, *report;
    } runtimes[] = {
        {"python3", "true", "python3 -X faulthandler -c 'import faulthandler; faulthandler._stack_overflow()'",
         "Fatal Python error"},
        {"cc", "cc -fsanitize=address main.c -o program", "./program", "AddressSanitizer: stack-overflow"},
    };
    test_write_file("main.c", "int main(int count, char **names) { return main(count + 1, names) + 1; }\n");
    if (!has_program(runtimes[_i].tool))
        return;
    g_autoptr(TestRun) alone = test_run("ulimit -c 0; %s && %s", runtimes[_i].build, runtimes[_i].command);
    if (!strstr(alone->err, runtimes[_i].report)) {
        test_skip("the runtime does not report an overflow here");
        return;
    }
    g_autoptr(TestRun) run = test_run("ulimit -c 0; collect -a off -p hi %s", runtimes[_i].command);
    assert_contains(run->err, runtimes[_i].report);
    ck_assert_int_eq(run->status, alone->status);
}

// Go finds its alternate stack by a system call of its own.
START_TEST(a_go_library_takes_its_signals_beside_the_programs_stack)
{
    if (!has_program("go"))
        return;
    test_write_file("library.go", "package main\nimport \"C\"\nvar nowhere *int\n//export Fault\n"
                                  "func Fault() (n int) { defer func() { recover(); n = 7 }(); return *nowhere }\n"
                                  "func main() {}\n");
    test_write_file("main.c", "#include <signal.h>\nlong Fault(void);\nchar stack[1 << 16];\nint main(void) {\n"
                              "sigaltstack(&(stack_t){stack, 0, sizeof stack}, 0); return Fault(); }\n");
    g_free(test_output(GO " build -buildmode=c-shared -o library.so library.go && cc main.c ./library.so -o program"));
    g_autoptr(TestRun) run = test_run("collect -a off ./program");
    ck_assert_msg(run->status == 7, "%s", run->err);
}

void add_signal_stack_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "signal_stacks");
    tcase_add_loop_test(tests, a_program_with_no_room_to_spare_behaves_as_it_does_alone, 0, G_N_ELEMENTS(options));
    tcase_add_test(tests, a_handler_on_its_own_stack_is_sampled_with_its_callers);
    tcase_add_loop_test(tests, a_runtime_still_reports_an_overflow, 0, 2);
    tcase_add_test(tests, a_go_library_takes_its_signals_beside_the_programs_stack);
}
