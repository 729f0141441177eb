// Ranks are started here by hand, with the variables that each launcher would give them.
#include "mpi/suite.h"

// Without clock packets there are no stacks to name, which makes a run much quicker.
#define COUNTED "-define 'snapshots = count(snapshot)' -metrics e.snapshots"

// Each takes the rank and the job from the shell's $r and $j.
static const char *const launchers[] = {
    "OMPI_COMM_WORLD_RANK=$r OMPI_COMM_WORLD_SIZE=4 PMIX_NAMESPACE=$j",
    "SLURM_PROCID=$r SLURM_NTASKS=9 SLURM_STEP_NUM_TASKS=4 SLURM_JOB_ID=7 SLURM_STEP_ID=$j",
    "PMI_RANK=$r PMI_SIZE=4 PMI_JOBID=$j",
    // mpirun within a Slurm job: the steps and tasks are those of its daemons.
    "OMPI_COMM_WORLD_RANK=$r OMPI_COMM_WORLD_SIZE=4 PMIX_NAMESPACE=$j SLURM_PROCID=0 SLURM_NTASKS=2 SLURM_STEP_ID=$r",
};

// Runs all ranks of these jobs at once. Each leaves its job's name in its command line. Prints a line for each failure.
static TestRun *run_jobs(int launcher, const char *jobs, const char *options)
{
    return test_run(
        "for r in 0 1 2 3; do for j in %s; do (%s collect -p off %s true job$j || echo failed) & done; done; wait",
        jobs, launchers[launcher], options);
}

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

// Returns the command line that all its ranks have.
static char *assert_one_whole_job(const char *experiment, size_t ranks)
{
    g_autoptr(json_object) by_rank = test_report(COUNTED " -by RANK %s", experiment);
    ck_assert_uint_eq(json_object_array_length(json_object_object_get(by_rank, "warnings")), 0);
    ck_assert_uint_eq(json_object_array_length(json_object_object_get(by_rank, "rows")), 1 + ranks);
    g_autoptr(json_object) by_command = test_report(COUNTED " -by CMDLINE %s", experiment);
    json_object *rows = json_object_object_get(by_command, "rows");
    ck_assert_uint_eq(json_object_array_length(rows), 2);
    return g_strdup(json_object_get_string(json_object_object_get(json_object_array_get_idx(rows, 1), "name")));
}

static void assert_job_is(const char *experiment, const char *command)
{
    g_autofree char *found = assert_one_whole_job(experiment, 4);
    ck_assert_str_eq(found, command);
}

static void assert_folder_holds(const char *names)
{
    g_autofree char *found = test_output("ls -A | xargs");
    ck_assert_str_eq(g_strchomp(found), names);
}

START_TEST(jobs_that_start_together_get_a_default_name_each)
{
    g_autoptr(TestRun) run = run_jobs(_i, "1 2", "");
    ck_assert_str_eq(run->out, "");
    ck_assert_uint_eq(count_of(run->err, "Next: analyze"), 2);
    assert_folder_holds("test.1.er test.2.er");
    g_autofree char *first = assert_one_whole_job("test.1.er", 4), *second = assert_one_whole_job("test.2.er", 4);
    ck_assert_str_ne(first, second);
}
END_TEST

START_TEST(a_name_serves_one_job_unless_it_is_replaced)
{
    test_run_free(run_jobs(0, "1", "-o a.er"));
    g_autoptr(TestRun) refused = run_jobs(0, "2", "-o a.er");
    ck_assert_uint_eq(count_of(refused->out, "failed"), 4);
    assert_contains(refused->err, "a.er already exists");
    assert_job_is("a.er", "true job1");

    // The second time, the job's name has been used again.
    for (int i = 0; i < 2; i++) {
        g_autoptr(TestRun) replacing = run_jobs(0, "3", "-O a.er");
        ck_assert_str_eq(replacing->out, "");
        assert_job_is("a.er", "true job3");
    }
    assert_folder_holds("a.er");
    g_autofree char *recordings = test_output("ls a.er/recordings | cut -d- -f1 | xargs");
    ck_assert_str_eq(recordings, "rank0000000 rank0000001 rank0000002 rank0000003\n");
}
END_TEST

START_TEST(a_late_rank_joins_and_replaces_nothing)
{
    g_free(test_output("j=1; for r in 3 1 0 2; do %s collect -p off -O a.er true job1 || exit; done", launchers[1]));
    assert_job_is("a.er", "true job1");
}
END_TEST

START_TEST(programs_run_in_turn_by_each_rank_are_kept_apart)
{
    g_free(test_output("j=1; for r in 0 1 2 3; do for p in a b; do %s collect -p off true $p || exit; done; done",
                       launchers[0]));
    assert_job_is("test.1.er", "true a");
    assert_job_is("test.2.er", "true b");
}
END_TEST

START_TEST(a_folder_that_is_no_experiment_is_left_alone)
{
    g_free(test_output("mkdir a.er && touch a.er/mine"));
    g_autoptr(TestRun) run = run_jobs(0, "1", "-O a.er");
    ck_assert_uint_eq(count_of(run->out, "failed"), 4);
    g_autofree char *names = test_output("find . -mindepth 1 | sort | xargs");
    ck_assert_str_eq(names, "./a.er ./a.er/mine\n");
}
END_TEST

START_TEST(a_job_leaves_an_experiment_only_if_a_rank_ran)
{
    test_write_file("broken", "#!/no/such/shell\n");
    g_autoptr(TestRun) run = test_run("chmod +x broken; j=1; for r in 0 1 2 3; do "
                                      "(%s collect -p off ./broken; echo $?) & done; wait",
                                      launchers[0]);
    ck_assert_str_eq(run->out, "127\n127\n127\n127\n");
    assert_folder_holds("broken");

    g_free(test_output("j=2 r=0; for p in ./broken true ./broken ./broken; do "
                       "%s collect -p off $p & r=$((r + 1)); done; wait",
                       launchers[0]));
    assert_folder_holds("broken test.1.er");
}
END_TEST

START_TEST(a_warning_names_its_ranks_in_a_few_lines)
{
    if (!has_mpi(OPEN_MPI))
        return;
    g_free(test_output("for r in 0 1 2 3 4 5; do PMI_RANK=$r PMI_SIZE=6 "
                       "collect -o a.er -p off $([ $r = 0 ] || echo -m on) true & done; wait"));
    g_autoptr(TestRun) run = test_run("analyze -norc -header a.er");
    ck_assert_uint_eq(count_of(run->err, "No MPI call was seen"), 3);
    assert_contains(run->err, "a.er, rank 1: No MPI call");
    assert_contains(run->err, "a.er, rank 3 (and likewise 2 more): No MPI call");
}
END_TEST

static const char *const lone_runs[] = {
    "SLURM_PROCID=0 SLURM_NTASKS=4 SLURM_JOB_ID=7 collect",
    "SLURM_PROCID=0 SLURM_NTASKS=4 SLURM_JOB_ID=7 SLURM_STEP_ID=4294967290 collect",
    "SLURM_PROCID=0 SLURM_NTASKS=1 SLURM_JOB_ID=7 SLURM_STEP_ID=0 collect",
    "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=4 collect -m off",
};

START_TEST(a_batch_script_or_a_shell_is_no_rank)
{
    g_free(test_output("%s -o a.er true && analyze -norc -check 'total > 0' a.er", lone_runs[_i]));
    g_autoptr(TestRun) run = test_run("analyze -norc -by RANK a.er");
    ck_assert_int_eq(run->status, 2);
}
END_TEST

START_TEST(a_rank_with_an_experiment_of_its_own_can_be_checked)
{
    g_free(test_output("r=1 j=1; %s collect -o a.er true && analyze -norc -check 'total > 0' a.er", launchers[0]));
}
END_TEST

START_TEST(a_rank_outside_its_job_is_refused)
{
    g_autoptr(TestRun) run = test_run("PMI_RANK=4 PMI_SIZE=4 collect true");
    ck_assert_int_eq(run->status, 125);
    assert_contains(run->err, "PMI_RANK is '4', and should be a number from 0 to 3");
    assert_folder_holds("");
}
END_TEST

START_TEST(real_launchers_tell_their_jobs_apart)
{
    if (!has_mpi(_i))
        return;
    // Rank 1 of the first job comes after all of the second.
    test_write_file("await", UNTIL("[ -e done ]"));
    test_write_file("late", "[ $1$OMPI_COMM_WORLD_RANK$PMI_RANK != a1 ] || sh await\n"
                            "exec collect -p off true $1\n");
    const char *launcher = implementations[_i].launcher;
    g_free(test_output("%s -n 2 sh late a & " UNTIL("[ -d test.1.er ]") "%s -n 2 sh late b; touch done; wait $!",
                       launcher, launcher));
    g_autofree char *first = assert_one_whole_job("test.1.er", 2), *second = assert_one_whole_job("test.2.er", 2);
    ck_assert_str_eq(first, "true a");
    ck_assert_str_eq(second, "true b");
}
END_TEST

void add_job_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "jobs");
    tcase_add_loop_test(tests, jobs_that_start_together_get_a_default_name_each, 0, G_N_ELEMENTS(launchers));
    tcase_add_test(tests, a_name_serves_one_job_unless_it_is_replaced);
    tcase_add_test(tests, a_late_rank_joins_and_replaces_nothing);
    tcase_add_test(tests, programs_run_in_turn_by_each_rank_are_kept_apart);
    tcase_add_test(tests, a_folder_that_is_no_experiment_is_left_alone);
    tcase_add_test(tests, a_job_leaves_an_experiment_only_if_a_rank_ran);
    tcase_add_test(tests, a_warning_names_its_ranks_in_a_few_lines);
    tcase_add_loop_test(tests, a_batch_script_or_a_shell_is_no_rank, 0, G_N_ELEMENTS(lone_runs));
    tcase_add_test(tests, a_rank_with_an_experiment_of_its_own_can_be_checked);
    tcase_add_test(tests, a_rank_outside_its_job_is_refused);
    tcase_add_loop_test(tests, real_launchers_tell_their_jobs_apart, 0, IMPLEMENTATIONS);
}
