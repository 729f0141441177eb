// Traces programs that know what they allocate.
#include "heap/heap_tests.h"

#define ANALYZE_LEAKS "analyze -norc -printmode csv -metrics e.heapleakbytes -functions x.er"

static const struct {
    const char *compiler;
    const char *source;
    const char *library; // that the machine may lack
    const char *command;
} runs[] = {
    {"cc -O2 -w", "calls.c", NULL, "collect -H on ./program"},
    {"cc -O2 -w", "calls.c", "libjemalloc.so.2", "LD_PRELOAD=libjemalloc.so.2 collect -H on ./program"},
    {"cc -O2 -w -Wl,--no-as-needed -l:libtcmalloc_minimal.so.4", "calls.c", "libtcmalloc_minimal.so.4",
     "collect -H on ./program"},
    {"cc -O2 -DJEMALLOC -DLINKED -Wl,--no-as-needed,-z,lazy -l:libjemalloc.so.2", "extensions.c", "libjemalloc.so.2",
     "collect -H on ./program"},
    {"cc -O2 -DJEMALLOC -Wl,-z,now", "extensions.c", "libjemalloc.so.2",
     "LD_PRELOAD=libjemalloc.so.2 collect -H on ./program"},
    {"cc -O2 -DTCMALLOC", "extensions.c", "libtcmalloc_minimal.so.4",
     "LD_PRELOAD=libtcmalloc_minimal.so.4 collect -H on ./program"},
    {"cc -O2", "extensions.c", NULL, "collect -H on ./program"},
    {"g++ -O2 -std=c++17", "operators.cc", NULL, "collect -H on ./program usual"},
    {"g++ -O2 -std=c++17 -static-libstdc++", "operators.cc", NULL, "collect -H on ./program"},
    {"g++ -O2 -std=c++17 -Wl,--no-as-needed -l:libjemalloc.so.2", "operators.cc", "libjemalloc.so.2",
     "collect -H on ./program"},
    {"g++ -O2 -std=c++17", "operators.cc", "libtcmalloc_minimal.so.4",
     "LD_PRELOAD=libtcmalloc_minimal.so.4 collect -H on ./program"},
    {"cc -O2", "runtime.c", NULL, "collect -H on ./program </dev/null"},
    {"cc -O2", "mappings.c", NULL, "collect -H on ./program"},
    {"cc -O2", "heirs.c", NULL, "collect --wait -H on ./program daemon"},
    {"cc -O2", "heirs.c", NULL, "collect --wait -H sample=4096 ./program twice"},
    {"cc -O2", "heirs.c", NULL, "collect --wait -H on ./program lingers && rm test.1.er/recordings/*/heap.fates"},
    {"cc -O2", "heirs.c", NULL, "collect --wait -H on ./program awaited"},
    {"cc -O2", "paused.c", NULL, "collect -y USR1,r -H on ./program"},
    {"cc -O2", "paused.c", NULL, "collect -y USR1,r -H sample=4096 ./program"},
    {"cc -O2 -Wl,--no-as-needed -lm", "sampled.c", NULL, "collect -H sample=4096 ./program"},
};

static bool has_library(const char *name)
{
    g_autofree char *command = g_strdup_printf("/sbin/ldconfig -p | grep -F %s", name);
    g_autofree char *reason = g_strconcat(name, " is not installed", NULL);
    return can_run(command, reason);
}

START_TEST(figures_are_the_programs_own)
{
    g_autofree char *source = g_strconcat("heap/programs/", runs[_i].source, NULL);
    if ((runs[_i].library && !has_library(runs[_i].library)) || !build_program(runs[_i].compiler, source))
        return;
    g_autofree char *lines = test_output("%s", runs[_i].command);
    assert_expectations(lines, "-define 'mapped = sum(heap: HLEAKED where HTYPE == MMAP)' test.1.er");
}
END_TEST

// Runs `then` once a report shows the blocks, and returns the leaks when the program has ended.
static double leaks_after(const char *then)
{
    g_free(test_output("mkfifo input; collect -o x.er -p off -H on ./program <input & exec 3>input; " UNTIL(
                           ANALYZE_LEAKS " 2>&1 | grep hold | grep -q 60000") "%s; exec 3>&-; wait",
                       then));
    g_autoptr(json_object) report = test_report("-metrics e.heapleakbytes x.er");
    return test_cell(report, "hold", "e.heapleakbytes");
}

START_TEST(a_running_recording_shows_what_is_live)
{
    if (build_program("cc -O2", "heap/programs/daemon.c"))
        ck_assert_double_eq(leaks_after("true"), 0);
}
END_TEST

START_TEST(a_killed_recording_shows_what_was_live)
{
    // The recorder's id is in its folder's name.
    if (build_program("cc -O2", "heap/programs/daemon.c"))
        ck_assert_double_eq(leaks_after("kill -KILL $(ls x.er/recordings | awk -F- '{ print $(NF - 1) }')"), 60000);
}
END_TEST

START_TEST(what_is_not_exact_is_said)
{
    if (!build_program("cc -O2", "heap/programs/own_malloc.c"))
        return;
    g_free(test_output("collect -O x.er -H on true && collect -O x.er -H sample ./program"));
    g_autofree char *header = test_output("analyze -norc -header x.er 2>&1");
    assert_contains(header, "estimates");
    assert_contains(header, "a malloc of its own");
}
END_TEST

// analyze wraps malloc, to end with a message when memory runs out. The importer keeps each function's name.
START_TEST(the_heap_of_analyze_itself_is_traced)
{
    g_autoptr(TestRun) search = test_run("grep -q '__[at]san_init' \"$(command -v analyze)\"");
    if (search->status == 0) {
        test_skip("analyze has a sanitizer's malloc");
        return;
    }
    g_free(test_output(
        "seq -f 'main;%%01000g 1' 2000 >long.folded; collect -O x.er -H on analyze -functions long.folded"));
    g_autoptr(TestRun) run = test_run("analyze -norc -check 'heapallocbytes > 2000 * 1000' x.er");
    ck_assert_msg(run->status == 0 && !strstr(run->err, "malloc"), "%s", run->err);
}
END_TEST

void add_program_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "programs");
    tcase_add_loop_test(tests, figures_are_the_programs_own, 0, G_N_ELEMENTS(runs));
    tcase_add_test(tests, a_running_recording_shows_what_is_live);
    tcase_add_test(tests, a_killed_recording_shows_what_was_live);
    tcase_add_test(tests, what_is_not_exact_is_said);
    tcase_add_test(tests, the_heap_of_analyze_itself_is_traced);
}
