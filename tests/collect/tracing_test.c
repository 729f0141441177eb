// What all traced calls share: getting each from the wrapper to `collect`, once, with its stack.
#include "collect/collect_tests.h"

#include <sys/syscall.h>

START_TEST(calls_are_counted_once_from_any_place)
{
    if (!build_program(_i == 1 ? "clang -O2 -g -fno-omit-frame-pointer" : "gcc -O2 -g",
                       "collect/programs/interrupted.c"))
        return;
    g_autofree char *lines = test_output("%scollect -o x.er -p hi -H on ./program %s", _i == 1 ? lock_down() : "",
                                         _i == 2 ? "local-signal-stack" : "");
    assert_expectations(lines, "x.er");
    g_autoptr(json_object) report = test_report("-metrics lost x.er");
    ck_assert_double_eq(test_cell(report, "<Total>", "e.lost"), 0);
}

START_TEST(stacks_that_look_alike_are_told_apart)
{
    if (!build_program(_i ? "clang -O2 -g -fno-omit-frame-pointer" : "gcc -O2 -g", "collect/programs/lookalikes.c"))
        return;
    test_write_file("take.c", "#include <stdlib.h>\n"
                              "void NAME(void) { void *volatile block = malloc(1); free(block); }\n"
                              "void *entry = NAME;");
    g_autofree char *lines =
        test_output("for name in in_one in_two; do cc -shared -fPIC -DNAME=$name take.c -o $name.so; "
                    "done; collect -o x.er -p off -H on ./program");
    assert_expectations(lines, "x.er");
}

START_TEST(a_stale_address_in_an_unloading_library_is_harmless)
{
    ck_assert(build_program("gcc -O2 -g", "collect/programs/unloading.c"));
    test_write_file("plugin.c", "void enter(void (*next)(void)) { next(); __asm__ volatile(\"\"); }");
    g_autofree char *lines =
        test_output("cc -O2 -shared -fPIC plugin.c -o plugin.so && collect -o x.er -p off -H on ./program");
    assert_expectations(lines, "x.er");
}

// Stops the recorder, which is the first child of `collect`, and sends it `signal` once the program waits for it. Only
// the agent calls SYS_nanosleep: libc uses SYS_clock_nanosleep. Returns the program's output.
static char *outrun_recorder(const char *options, const char *signal)
{
    ck_assert(build_program("gcc -O2 -g", "collect/programs/interrupted.c"));
    return test_output("mkfifo go; collect -o x.er %s sh -c 'echo $$ >pid; cat go; exec ./program' & exec 3>go; "
                       "read -r recorder others </proc/$!/task/$!/children; kill -STOP $recorder; exec 3>&-; " UNTIL(
                           "grep -q '^%d ' /proc/$(<pid)/syscall") "kill -%s $recorder; wait $!",
                       options, SYS_nanosleep, signal);
}

START_TEST(a_full_ring_waits_for_a_slow_recorder)
{
    g_autofree char *lines = outrun_recorder("-H on", "CONT");
    assert_expectations(lines, "x.er");
}

START_TEST(the_program_runs_on_without_a_recorder)
{
    g_autofree char *lines = outrun_recorder("-H on -i on -s on", "KILL");
    assert_contains(lines, "in_last_destructor");
}

START_TEST(a_library_constructor_has_a_whole_stack)
{
    test_write_file("early.c", "#include <stdlib.h>\n"
                               "void *block; __attribute__((constructor)) void early(void) { block = malloc(99); }");
    g_free(test_output(
        "cc -shared -fPIC early.c -o early.so && cc -x c - -x none -Wl,--no-as-needed ./early.so -o program "
        "<<<'int main(void) { return 0; }' && collect -H on ./program"));
    g_autoptr(json_object) report = test_report("-metrics i.heapallocbytes");
    ck_assert_double_eq(test_cell(report, "early", "i.heapallocbytes"), 99);
    ck_assert_ptr_null(test_row(report, "<Stack-unwind-failed>"));
}

START_TEST(a_plugin_keeps_its_own_operator_new)
{
    test_write_file("plugin.cc", "#include <cstdlib>\n"
                                 "static int calls;\n"
                                 "void *operator new(size_t size) { calls++; return malloc(size); }\n"
                                 "extern \"C\" int run() { new int; return calls; }\n");
    test_write_file("host.c",
                    "#include <dlfcn.h>\n"
                    "int main(void) { return ((int (*)(void))dlsym(dlopen(\"./plugin.so\", RTLD_NOW), \"run\"))(); }");
    g_free(test_output("g++ -shared -fPIC plugin.cc -o plugin.so && cc host.c -o host"));
    g_autoptr(TestRun) run = test_run("collect %s ./host", _i ? "-H on" : "-i on");
    ck_assert_int_eq(run->status, 1);
}

START_TEST(bad_values_are_refused)
{
    static const char *const options[] = {"-H maybe", "-H sample=0", "-H sample=1x", "-i all",
                                          "-s -3",    "-s soon",     "-r race,"};
    g_autoptr(TestRun) run = test_run("collect %s true", options[_i]);
    ck_assert_int_eq(run->status, 125);
    assert_contains(run->err, " takes ");
}

void add_tracing_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "tracing");
    tcase_add_loop_test(tests, calls_are_counted_once_from_any_place, 0, 3);
    tcase_add_loop_test(tests, stacks_that_look_alike_are_told_apart, 0, 2);
    tcase_add_test(tests, a_stale_address_in_an_unloading_library_is_harmless);
    tcase_add_test(tests, a_full_ring_waits_for_a_slow_recorder);
    tcase_add_test(tests, the_program_runs_on_without_a_recorder);
    tcase_add_test(tests, a_library_constructor_has_a_whole_stack);
    tcase_add_loop_test(tests, a_plugin_keeps_its_own_operator_new, 0, 2);
    tcase_add_loop_test(tests, bad_values_are_refused, 0, 7);
}
