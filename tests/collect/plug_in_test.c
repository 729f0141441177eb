// Libraries that are loaded in unusual ways, or do not stay.
#include "collect/collect_tests.h"

#define TRACES "-H on -i on -s all"

static void build_host_and_plug_in(const char *flags)
{
    g_autofree char *compiler = g_strconcat("cc -O2 -g -shared -fPIC ", flags, NULL);
    ck_assert(build_program(compiler, "collect/programs/plug_in.c"));
    g_free(test_output("mkdir lib && mv program lib/plug-in.so"));
    ck_assert(build_program("cc -O2 -g -rdynamic -Wl,--enable-new-dtags,-rpath,'$ORIGIN/lib'",
                            "collect/programs/plug_in_host.c"));
}

static const struct {
    const char *flags, *options, *arguments;
} runs[] = {
    {"", TRACES, "deep trace_all"},
    {"-Wl,-z,lazy", TRACES, "deep,lazy trace_all"},
    {"", "", "deep start_thread"},
    {"", "", "deep start_child"},
    {"", "-H on", "unlinked swap_block"},
    {"-Wl,--build-id=none", "-H on", "unlinked swap_block"},
    {"", "", "/proc/self/fd work"},
    {"", "", "/proc/self/fd rest"},
    {"-Wl,--build-id=none", "-H on", "/dev/fd swap_block"},
};

// With no perf events to stand in for the agent, and no privilege to reach a deleted file.
START_TEST(a_plug_in_is_recorded_however_it_is_loaded)
{
    build_host_and_plug_in(runs[_i].flags);
    g_autofree char *lines = test_output("chmod a+w lib; %scollect -o x.er %s ./program %s", lock_down(),
                                         runs[_i].options, runs[_i].arguments);
    assert_expectations(lines, "x.er");
    g_autoptr(TestRun) check = test_run("analyze -norc -check 'total > 0' x.er");
    ck_assert_msg(check->status == 0 && !*check->err, "%s", check->err);
}
END_TEST

START_TEST(a_program_that_is_made_run_and_deleted_has_names)
{
    build_host_and_plug_in("");
    g_free(test_output("collect -o x.er -H on sh -c 'cp program probe && ./probe plain swap_block && unlink probe'"));
    g_autoptr(json_object) report = test_report("-metrics e.heapallocbytes x.er");
    ck_assert_double_eq(test_cell(report, "give", "e.heapallocbytes"), 5555);
}
END_TEST

START_TEST(another_namespace_makes_a_trace_partial)
{
    build_host_and_plug_in("");
    g_free(test_output("collect -o x.er -H on ./program namespace swap_block"));
    g_autoptr(TestRun) check = test_run("analyze -norc -check 'heapleakbytes == 0' x.er");
    ck_assert_int_ne(check->status, 0);
    assert_contains(check->err, "dlmopen");
}
END_TEST

START_TEST(a_stack_may_pass_through_many_libraries)
{
    ck_assert(build_program("cc -O2 -shared -fPIC -DLINK", "collect/programs/chain.c"));
    g_free(test_output("for i in $(seq 0 99); do cp program $i.so; done"));
    ck_assert(build_program("cc -O2", "collect/programs/chain.c"));
    g_autofree char *lines = test_output("collect -o x.er -H on ./program");
    assert_expectations(lines, "x.er");
}
END_TEST

void add_plug_in_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "plug-ins");
    tcase_add_loop_test(tests, a_plug_in_is_recorded_however_it_is_loaded, 0, G_N_ELEMENTS(runs));
    tcase_add_test(tests, a_program_that_is_made_run_and_deleted_has_names);
    tcase_add_test(tests, another_namespace_makes_a_trace_partial);
    tcase_add_test(tests, a_stack_may_pass_through_many_libraries);
}
