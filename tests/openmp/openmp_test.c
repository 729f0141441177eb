#include "support/programs.h"

static bool build(const char *compiler, const char *flags, const char *name)
{
    g_autofree char *command = g_strdup_printf("%s -fopenmp %s", compiler, flags);
    g_autofree char *source = g_strconcat("openmp/programs/", name, NULL);
    if (!has_program(compiler))
        return false;
    g_autoptr(TestRun) header = test_run("echo '#include <omp.h>' | %s -fopenmp -E -xc - >/dev/null", compiler);
    if (header->status != 0)
        test_skip("the compiler has no OpenMP runtime");
    return header->status == 0 && build_program(command, source);
}

static void assert_not_recorded(const char *metric, const char *reason)
{
    g_autoptr(TestRun) run = test_run("analyze -norc -metrics %s a.er", metric);
    ck_assert_int_eq(run->status, 2);
    assert_contains(run->err, "was not recorded");
    assert_contains(run->err, reason);
}

static const struct {
    const char *compiler, *flags, *policy, *option, *runtime;
    bool is_locked_down;
} runs[] = {
    {"gcc", "-O2 -g", "active", "--openmp", "on GNU libgomp", false},
    {"clang", "-O2 -g", "active", "--openmp", "on LLVM libomp", false},
    {"clang", "-O0", "passive", "--openmp", "on LLVM libomp", true},
    {"gcc", "-O1 -g", "passive", "--openmp=libomp", "on LLVM libomp", false},
};

START_TEST(states_agree_with_the_programs_own_clock)
{
    if (!build(runs[_i].compiler, runs[_i].flags, "states.c"))
        return;
    // Left to itself, a small team would combine in critical sections.
    g_autofree char *lines =
        test_output("KMP_FORCE_REDUCTION=critical OMP_WAIT_POLICY=%s %scollect -O a.er -p hi %s ./program",
                    runs[_i].policy, runs[_i].is_locked_down ? lock_down() : "", runs[_i].option);
    assert_expectations(lines, "a.er");
    g_autofree char *header = test_output("analyze -norc -header a.er");
    assert_contains(header, runs[_i].runtime);

    g_autoptr(json_object) report = test_report("-define 'sum = ompwork + ompwait + ompovhd' "
                                                "-metrics e.sum:e.total:e.ompwork:e.ompwait:e.user a.er");
    ck_assert_double_eq_tol(test_cell(report, "<Total>", "e.sum"), test_cell(report, "<Total>", "e.total"), 1e-6);
    ck_assert_double_eq_tol(test_cell(report, "work", "e.ompwork"), test_cell(report, "work", "e.user"), 1e-6);
    ck_assert_double_eq(test_cell(report, "<OMP-explicit_barrier>", "e.ompwork"), 0);
    if (g_str_equal(runs[_i].compiler, "gcc")) {
        assert_not_recorded("ompmstr", "built by clang");
        assert_not_recorded("ompsngl", "built by clang");
        assert_not_recorded("omprduc", "built by clang");
    } else {
        assert_not_recorded("ompatwt", "built by gcc");
    }
}
END_TEST

START_TEST(fortran_has_states_too)
{
    if (!build("gfortran", "-O1 -g -fno-inline", "waits.f90"))
        return;
    g_autofree char *lines = test_output("collect -O a.er -p hi --openmp ./program");
    assert_expectations(lines, "a.er");
}
END_TEST

static void assert_path(int number, const char *path)
{
    g_autofree char *found = test_output("analyze -norc -name short -filters 'ALLOCATED && HSIZE == %d' -metrics "
                                         "heapalloccnt -export folded:stacks a.er >/dev/null && "
                                         "sed -E 's/.*;main;//; s/;\\w+ \\[OpenMP inner body[ 0-9]*]//g; "
                                         "s/ \\[OpenMP body[ 0-9]*]/*/g' stacks",
                                         1000 + number);
    ck_assert_str_eq(g_strchomp(found), path);
}

START_TEST(workers_stand_under_the_function_that_opened_their_region)
{
    static const char *const builds[][2] = {
        {"gcc", "-O2"}, {"clang", "-O2 -g"}, {"clang", "-O2 -fno-pie -no-pie"}, {"g++", "-O2 -g -xc++"}};
    if (!build(builds[_i][0], builds[_i][1], "stacks.c"))
        return;
    g_free(test_output("OMP_WAIT_POLICY=passive collect -O a.er -H on --openmp ./program"));
    assert_path(2, "outer;outer*;inner;inner*;allocate 1");
    assert_path(3, "first;shared_by_callers;shared_by_callers*;allocate 20");
    assert_path(4, "second;shared_by_callers;shared_by_callers*;allocate 20");
    assert_path(5, "jumper;jumper*;allocate 2");
    g_autofree char *by_time =
        test_output("analyze -norc -metrics total -export folded:stacks a.er >/dev/null && cat stacks");
    ck_assert_msg(!g_regex_match_simple(";main;.*;(main|start_thread);", by_time, 0, 0), "%.1500s", by_time);
}
END_TEST

static void assert_undisturbed(const char *option, const char *command)
{
    static const char team[] = "OMP_NUM_THREADS=3 OMP_WAIT_POLICY=passive";
    g_autofree char *plain = test_output("%s %s", team, command);
    g_autofree char *profiled = test_output("%s collect -O a.er %s %s", team, option, command);
    ck_assert_str_eq(profiled, plain);
}

START_TEST(every_construct_gives_the_same_results)
{
    if (build(_i == 1 ? "clang" : "gcc", _i == 2 ? "-O2 -DON_LIBOMP" : "-O2", "constructs.c"))
        assert_undisturbed(_i == 2 ? "--openmp=libomp" : "--openmp", "./program");
}
END_TEST

START_TEST(each_plug_in_keeps_its_own_runtime)
{
    if (!build("clang", "-O2 -shared -fPIC", "constructs.c"))
        return;
    g_free(test_output("mv program clang.so"));
    build("gcc", "-O2 -shared -fPIC -DON_LIBOMP", "constructs.c");
    g_free(test_output("mv program gcc.so"));
    build_program("gcc", "openmp/programs/loader.c");
    assert_undisturbed("--openmp", "./program +./clang.so ./gcc.so");
    assert_undisturbed("--openmp", "./program ./gcc.so +./clang.so");
    g_autofree char *header = test_output("analyze -norc -header a.er 2>&1");
    assert_contains(header, "on GNU libgomp and LLVM libomp");
    assert_contains(header, "both gcc and clang");
}
END_TEST

START_TEST(the_environment_is_the_programs_own)
{
    assert_undisturbed("--openmp", "env LD_PRELOAD=libm.so.6 sh -c 'env | grep -e PRELOAD -e RECKON -e OMP_'");
    g_autofree char *maps = test_output("collect -O a.er -H on cat /proc/self/maps");
    ck_assert(!strstr(maps, "libreckon-openmp"));
    assert_not_recorded("ompwork", "--openmp");
}
END_TEST

START_TEST(what_cannot_be_seen_is_said)
{
    if (!build("clang", "-O2", "constructs.c"))
        return;
    g_autoptr(TestRun) run = test_run("OMP_TOOL=disabled collect -O a.er --openmp ./program");
    assert_contains(run->err, "no OpenMP region was seen");
    assert_not_recorded("ompibar", "--openmp");
}
END_TEST

START_TEST(a_program_that_llvms_runtime_would_break_is_refused)
{
    if (!build("gcc", "-O2", "detached.c"))
        return;
    g_autoptr(TestRun) run = test_run("collect -O a.er --openmp=libomp ./program");
    ck_assert_int_eq(run->status, 125);
    assert_contains(run->err, "use plain --openmp");
    g_free(test_output("collect -O a.er --openmp ./program"));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("openmp");
    TCase *states = test_case_new(suite, "states");
    tcase_add_loop_test(states, states_agree_with_the_programs_own_clock, 0, G_N_ELEMENTS(runs));
    tcase_add_test(states, fortran_has_states_too);
    TCase *stacks = test_case_new(suite, "stacks");
    tcase_add_loop_test(stacks, workers_stand_under_the_function_that_opened_their_region, 0, 4);
    TCase *unnoticed = test_case_new(suite, "unnoticed");
    tcase_add_loop_test(unnoticed, every_construct_gives_the_same_results, 0, 3);
    tcase_add_test(unnoticed, each_plug_in_keeps_its_own_runtime);
    tcase_add_test(unnoticed, the_environment_is_the_programs_own);
    tcase_add_test(unnoticed, what_cannot_be_seen_is_said);
    tcase_add_test(unnoticed, a_program_that_llvms_runtime_would_break_is_refused);
    return suite;
}
