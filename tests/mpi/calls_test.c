#include "mpi/suite.h"

#include <config.h>

// One number that is wrong if any bytes have the wrong peer.
#define BY_PEER "-define 'bypeer = sum(mpi: (MPIPEER + 2) * MPIBYTES)'"

static bool build_with(int implementation, const char *compiler, const char *flags, const char *source)
{
    g_autofree char *command = g_strdup_printf("%s.%s %s", compiler, implementations[implementation].suffix, flags);
    g_autofree char *path = g_strconcat("mpi/programs/", source, NULL);
    return has_mpi(implementation) && build_program(command, path);
}

// Each rank writes what it expects to a file of its own.
static void assert_ranks_are_right(int implementation, int ranks, const char *command)
{
    g_free(test_output("%s -n %d collect -o a.er -m on %s", implementations[implementation].launcher, ranks, command));
    for (int rank = 0; rank < ranks; rank++) {
        g_autofree char *lines = test_output("cat expected.%d", rank);
        g_autofree char *arguments = g_strdup_printf(BY_PEER " -filters 'RANK == %d' a.er", rank);
        assert_expectations(lines, arguments);
    }
}

static double total(const char *metric, const char *filter)
{
    g_autoptr(json_object) report = test_report("-filters '%s' -metrics i.%s a.er", filter, metric);
    g_autofree char *column = g_strconcat("i.", metric, NULL);
    return test_cell(report, "<Total>", column);
}

START_TEST(messages_have_their_true_sizes_and_peers)
{
    if (!build_with(_i, "mpicc", "-g", "messages.c"))
        return;
    assert_ranks_are_right(_i, 3, "./program");
    ck_assert_double_eq(total("mpicalls", "MPICALL == \"MPI_Init_thread\""), 3);
    ck_assert_double_eq(total("mpicalls", "MPICALL == \"MPI_Sendrecv_replace\" && HOST != \"\""), 3);
    g_autoptr(TestRun) run = test_run("analyze -norc -printmode json -metrics e.mpi a.er");
    assert_contains(run->out, "e.mpibytesrecv");
    assert_contains(run->err, "a.er, each rank: The bytes of 1 of the receives are missing");
    g_autofree char *copies = test_output("for f in a.er/archive/*; do ! cmp -s $f program || echo copy; done");
    ck_assert_str_eq(copies, "copy\n");
}
END_TEST

START_TEST(collectives_count_what_their_buffers_give_and_get)
{
    if (build_with(_i, "mpicc", "-g", "collectives.c"))
        assert_ranks_are_right(_i, 3, "-H on -i on -s on ./program");
}
END_TEST

START_TEST(every_fortran_binding_is_counted_once_in_its_caller)
{
    if (build_with(_i, "mpif90", "-g", "bindings.f90"))
        assert_ranks_are_right(_i, 2, "./program");
}
END_TEST

START_TEST(waiting_and_polling_are_not_work)
{
    if (!build_with(OPEN_MPI, "mpicc", "-O2 -g", "states.c"))
        return;
    assert_ranks_are_right(OPEN_MPI, 2, "sh -c './program; true'");
    ck_assert_double_eq(total("mpiwork", "PROCNAME == \"sh\""), 0);
    const char *polling = "FNAME(\"poll_for_message\") SOME IN STACK";
    ck_assert_double_gt(total("mpiwait", polling), 0.8 * total("total", polling));
    // These threads are the library's own.
    ck_assert_double_gt(total("total", "RANK == 1 && THRID > 1"), 0.3);
    ck_assert_double_eq(total("mpiwork", "RANK == 1 && THRID > 1"), 0);
}
END_TEST

START_TEST(a_thread_that_spins_in_openmp_does_no_work)
{
    if (!HAVE_OPENMP) {
        test_skip("configured --without-openmp");
        return;
    }
    if (build_with(OPEN_MPI, "mpicc", "-O2 -g -fopenmp", "hybrid.c"))
        assert_ranks_are_right(OPEN_MPI, 1, "--openmp env OMP_WAIT_POLICY=active ./program");
}
END_TEST

START_TEST(a_library_that_is_loaded_privately_is_traced)
{
    if (!build_with(_i, "mpicc", "-g -shared -fPIC", "module.c"))
        return;
    g_free(test_output("mv program module.so"));
    build_program("cc", "mpi/programs/loader.c");
    assert_ranks_are_right(_i, 2, "./program");
}
END_TEST

START_TEST(an_unknown_library_is_timed_and_asked_nothing)
{
    if (!has_mpi(OPEN_MPI))
        return;
    test_write_file("stub.c", "int MPI_Send(char *text, int index) { return text[index]; }\n");
    test_write_file("main.c", "int MPI_Send(char *, int); int main(void) { return MPI_Send(\"ab\", 1) != 'b'; }\n");
    g_free(test_output("cc -shared -fPIC stub.c -o stub.so && cc main.c ./stub.so && collect -o a.er -m on ./a.out"));
    ck_assert_double_eq(total("mpisend", "RANK == 0"), 1);
    g_autoptr(TestRun) run = test_run("analyze -norc a.er");
    assert_contains(run->err, "neither Open MPI nor MPICH");
}
END_TEST

START_TEST(mistakes_are_told)
{
    if (!has_mpi(OPEN_MPI))
        return;
    g_autoptr(TestRun) inside_out = test_run("collect -m on mpirun.openmpi -n 2 true");
    ck_assert_int_eq(inside_out->status, 125);
    assert_contains(inside_out->err, "the launcher comes first");
    g_autoptr(TestRun) without_mpi = test_run("collect -m on true");
    ck_assert_int_eq(without_mpi->status, 0);
    assert_contains(without_mpi->err, "No MPI call was seen");
}
END_TEST

// MPI's own threads wait through the same steps.
static bool is_for_a_message(json_object *row)
{
    return g_strcmp0(json_object_get_string(json_object_object_get(row, "kind")), "message") == 0;
}

START_TEST(the_critical_path_follows_messages_and_collectives)
{
    if (!build_with(_i, "mpicc", "-g", "chain.c"))
        return;
    g_free(test_output("%s -n 2 collect -o a.er -m on -w on ./program", implementations[_i].launcher));
    g_autoptr(json_object) report = test_report("-metrics i.critical:i.sleep a.er");
    for (const char *const *step = (const char *[]){"before_send", "before_isend", "before_barrier", NULL}; *step;
         step++)
        ck_assert_double_ge(test_cell(report, *step, "i.critical"), 0.99 * test_cell(report, *step, "i.sleep"));
    ck_assert_double_gt(test_cell(report, "off_the_path", "i.sleep"), 0.1);
    ck_assert_double_lt(test_cell(report, "off_the_path", "i.critical"), 0.001);

    // Each step keeps the other rank waiting once, for all but the sleep that is off the path.
    g_autoptr(json_object) waits = test_report("-waits a.er");
    json_object *rows = json_object_object_get(waits, "rows");
    size_t found = 0;
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        json_object *row = json_object_array_get_idx(rows, i);
        const char *step = json_object_get_string(json_object_object_get(row, "meanwhile"));
        if (!is_for_a_message(row) || !step || !g_str_has_prefix(step, "before_"))
            continue;
        found++;
        ck_assert_int_eq(json_object_get_int(json_object_object_get(row, "waits")), 1);
    }
    ck_assert_uint_eq(found, 3);
}
END_TEST

START_TEST(a_message_that_overtakes_is_paired_with_its_own_send_or_with_none)
{
    if (!build_with(_i, "mpicc", "-g", "overtaking.c"))
        return;
    g_free(test_output("%s -n 2 collect -o a.er -m on -w on ./program", implementations[_i].launcher));
    g_autoptr(json_object) waits = test_report("-limit 0 -waits a.er");
    json_object *rows = json_object_object_get(waits, "rows");
    g_autoptr(GString) meanwhile = g_string_new(NULL);
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        json_object *row = json_object_array_get_idx(rows, i);
        if (is_for_a_message(row))
            g_string_append(meanwhile, json_object_get_string(json_object_object_get(row, "meanwhile")) ?: "");
    }
    assert_contains(meanwhile->str, "between_tags");
    assert_contains(meanwhile->str, "between_communicators");
    ck_assert_msg(!strstr(meanwhile->str, "between_copies"), "%s", meanwhile->str);
}
END_TEST

void add_call_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "calls");
    tcase_add_loop_test(tests, messages_have_their_true_sizes_and_peers, 0, IMPLEMENTATIONS);
    tcase_add_loop_test(tests, collectives_count_what_their_buffers_give_and_get, 0, IMPLEMENTATIONS);
    tcase_add_loop_test(tests, every_fortran_binding_is_counted_once_in_its_caller, 0, IMPLEMENTATIONS);
    tcase_add_loop_test(tests, the_critical_path_follows_messages_and_collectives, 0, IMPLEMENTATIONS);
    tcase_add_loop_test(tests, a_message_that_overtakes_is_paired_with_its_own_send_or_with_none, 0, IMPLEMENTATIONS);
    tcase_add_test(tests, waiting_and_polling_are_not_work);
    tcase_add_test(tests, a_thread_that_spins_in_openmp_does_no_work);
    tcase_add_loop_test(tests, a_library_that_is_loaded_privately_is_traced, 0, IMPLEMENTATIONS);
    tcase_add_test(tests, an_unknown_library_is_timed_and_asked_nothing);
    tcase_add_test(tests, mistakes_are_told);
}
