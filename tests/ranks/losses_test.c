#include "experiment/write/writer.h"
#include "ranks/suite.h"

#include <fcntl.h>

extern const char __executable_start[]; // NOLINT: from the linker

static double work_of(const Truth *truth, int rank)
{
    int64_t work = 0;
    for (int thread = 0; thread < THREADS; thread++)
        work += truth->work[rank][thread][FUNCTIONS][0];
    return work / 1e6;
}

START_TEST(missing_ranks_are_named_and_do_not_count_as_idle)
{
    g_autofree Truth *truth = write_job("job.er", 1);
    g_free(test_output(
        "cd job.er/recordings; rm -r rank0000001-* rank0000004-* rank0000006-*; : >$(echo rank0000005-*)/log"));
    g_autoptr(TestRun) run = test_run("analyze -imbalance job.er");
    ck_assert_int_eq(run->status, 0);
    assert_contains(run->err, "only 3 of the job's 7 ranks have a recording; ranks 1, 4-6 are left out");
    assert_contains(run->out, "Functions over 3 ranks");
    g_autoptr(json_object) report = test_report("-imbalance job.er");
    ck_assert_double_eq_tol(test_cell(report, "<Total>", "e.mpiwork.mean"),
                            (work_of(truth, 0) + work_of(truth, 2) + work_of(truth, 3)) / 3, 1e-9);
}
END_TEST

START_TEST(a_damaged_rank_is_named_and_the_rest_are_whole)
{
    g_autofree Truth *truth = write_job("job.er", 2);
    damage("job.er/recordings/rank0000002-*/clock");
    g_autoptr(json_object) report = test_report("-ranks job.er");
    const char *warnings = json_object_to_json_string(json_object_object_get(report, "warnings"));
    assert_contains(warnings, "rank 2 on ");
    assert_contains(warnings, "3000 of its packets are left out");
    for (int rank = 0; rank < RANKS; rank++) {
        g_autofree char *name = g_strdup_printf("Rank %d", rank);
        ck_assert((test_cell_or_zero(report, name, "e.mpiwork") == work_of(truth, rank)) == (rank != 2));
    }
    g_autoptr(TestRun) check = test_run("analyze -check 'mpiwork > 0' job.er");
    ck_assert_int_eq(check->status, 2);
    assert_contains(check->err, "-partial accepts it");
}
END_TEST

static void write_rank_of_this_program(const RkJob *job)
{
    g_autoptr(RkWriter) writer = rk_writer_new_for_rank("job.er", job, 0, RK_ARCHIVE_OBJECTS, NULL);
    rk_writer_add_feature(writer, "clock");
    rk_writer_add_feature(writer, "MSTATE.USER");
    g_autofree char *path = g_canonicalize_filename("program", NULL);
    uint32_t object = rk_writer_add_object(writer, path, "", open(path, O_RDONLY | O_CLOEXEC));
    uint32_t process = rk_writer_add_process(writer, &(RkProcessInfo){.pid = 1, .name = "program"});
    uint32_t site = rk_writer_site(writer, object, (uintptr_t)write_job - (uintptr_t)__executable_start);
    rk_writer_add_clock(writer, &(RkClockPacket){.time = 1,
                                                 .thread = rk_writer_add_thread(writer, process, 1, "program", 0),
                                                 .stack = rk_writer_stack(writer, 0, site),
                                                 .microseconds = 1000000});
    ck_assert(rk_writer_finish(writer, 1, NULL, NULL));
}

START_TEST(a_large_job_archives_and_names_its_program_once)
{
    enum { MANY = 40 };
    g_free(test_output("cp /proc/%d/exe program", getpid()));
    g_free(rk_experiment_create("job.er", false, NULL));
    for (uint32_t rank = 0; rank < MANY; rank++)
        write_rank_of_this_program(&(RkJob){.rank = rank, .ranks = MANY});
    g_autofree char *files =
        test_output("rm program; ls job.er/archive | wc -l; cat job.er/recordings/*/log | grep -ac frames; true");
    ck_assert_str_eq(files, "2\n0\n");
    g_autoptr(json_object) report = test_report("-metrics e.user job.er");
    ck_assert_double_eq(test_cell(report, "write_job", "e.user"), MANY);
}
END_TEST

void add_losses_tests(Suite *suite)
{
    TCase *test_case = test_case_new(suite, "losses");
    tcase_add_test(test_case, missing_ranks_are_named_and_do_not_count_as_idle);
    tcase_add_test(test_case, a_damaged_rank_is_named_and_the_rest_are_whole);
    tcase_add_test(test_case_new(suite, "naming"), a_large_job_archives_and_names_its_program_once);
}
