#include "ranks/suite.h"

// Every kind of tally, table, grouping and export.
static const char script[] =
    "define 'p = percentile(clock: NTICK_USEC, 99)'\n"
    "define 'top = max(clock: NTICK_USEC / 3.0)'\n"
    "define 'kinds = distinct(clock: NTICK_USEC where NTICK_USEC >= overall(mean(clock: NTICK_USEC)))'\n"
    "define 'spread = (stddev(clock: NTICK_USEC) where THRID == 1)'\n"
    "define 'real = sum(clock: NTICK_USEC * 0.1)'\n"
    "header\nranks\nimbalance\nimbalance threads\ncalltree\ncsingle f2\nexperiment_list\n"
    "printmode json\nmetrics mpiwork:p:top:real:kinds:spread\nfunctions\nthreads\nseconds\nby LEAF, HOST\nimbalance\n"
    "filters FNAME(\"f[12]\") SOME IN STACK && THRNAME =~ \"^s\" && TSTAMP > 1s\nprintmode csv\nfunctions\nranks\n"
    "filters RANK > 4 && NTICK_USEC < 500\nexport trace:-\nexport folded:-\nfilters 1\n"
    "compare on\nfunctions\nthreads\nranks\n"
    "compare off\ndrop_exp job.er\nfunctions\n";

static void assert_same_under_mpi(int processes, const char *arguments, int status)
{
    g_autoptr(TestRun) alone = test_run("analyze %s", arguments);
    ck_assert_msg(alone->status == status, "status %d: %s", alone->status, alone->err);
    // mpirun adds words of its own when a process fails.
    g_autoptr(TestRun) team = test_run(
        ": >said; TERM=xterm " MPIRUN " -n %d sh -c 'exec analyze -mpi \"$@\" 2>>said' sh %s", processes, arguments);
    g_autofree char *said = test_output("cat said");
    ck_assert_msg(g_str_equal(said, alone->err), "%.900s\nis not\n%.900s", said, alone->err);
    ck_assert_msg(g_str_equal(team->out, alone->out), "%d processes print other bytes than one", processes);
    ck_assert_int_eq(team->status, status);
}

// Eight is more than there are ranks.
static const int team_sizes[] = {2, 8};

START_TEST(a_team_prints_the_bytes_of_one_process)
{
    if (!has_mpi())
        return;
    g_free(write_job("job.er", _i));
    g_free(write_job("other.er", 10 + _i));
    test_write_file("stacks", "main;f1 3\n");
    damage("job.er/recordings/rank0000005-*/clock");
    g_free(test_output(
        "rm other.er/recordings/rank0000003-*/log; truncate -s 20000 other.er/recordings/rank0000006-*/clock"));
    test_write_file("script", script);
    assert_same_under_mpi(team_sizes[_i], "-script - job.er stacks other.er <script", 0);
}
END_TEST

START_TEST(a_team_finds_the_same_rates)
{
    if (has_mpi())
        assert_same_under_mpi(2,
                              "-define 'x = user / elapsed' -metrics x -seconds -imbalance "
                              "\"$RK_SOURCE_DIR/tests/faults/fixtures/1.1/job\"",
                              0);
}
END_TEST

START_TEST(failures_are_told_once_with_their_status)
{
    if (!has_mpi())
        return;
    g_free(write_job("job.er", 3));
    assert_same_under_mpi(2, "-check 'mpiwork < 0' job.er", 1);
    assert_same_under_mpi(2, "-metrics mpiwrk job.er", 2);
}
END_TEST

START_TEST(plain_analyze_neither_loads_nor_needs_mpi)
{
    g_free(write_job("job.er", 4));
    // Here "-mpi" is an argument, and no command.
    g_autoptr(TestRun) plain = test_run("LD_DEBUG=files analyze -skip -mpi -imbalance job.er");
    ck_assert_int_eq(plain->status, 0);
    assert_contains(plain->err, "libglib");
    ck_assert(!strstr(plain->err, "libmpi") && !strstr(plain->err, "libreckon-team"));

    g_autoptr(TestRun) moved =
        test_run("cp \"$(command -v analyze)\" . && ./analyze -ranks job.er && ./analyze -mpi job.er");
    ck_assert_int_eq(moved->status, 2);
    assert_contains(moved->out, "Slowest: rank");
    assert_contains(moved->err, "MPI");
}
END_TEST

void add_team_tests(Suite *suite)
{
    TCase *test_case = test_case_new(suite, "team");
    tcase_add_loop_test(test_case, a_team_prints_the_bytes_of_one_process, 0, G_N_ELEMENTS(team_sizes));
    tcase_add_test(test_case, a_team_finds_the_same_rates);
    tcase_add_test(test_case, failures_are_told_once_with_their_status);
    tcase_add_test(test_case, plain_analyze_neither_loads_nor_needs_mpi);
}
