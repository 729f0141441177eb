#include "ranks/suite.h"
#include "support/programs.h"

#include <math.h>

#define TOLERANCE 1e-9

// Ranks from `first_rank` on, or their threads from `first_thread` on, are those that count.
typedef struct {
    const char *arguments;
    bool over_threads;
    int first_rank, first_thread;
} Question;

static const Question questions[] = {
    {.arguments = "-imbalance"},
    {"-imbalance threads", .over_threads = true},
    {"-filters 'RANK >= 3' -imbalance ranks", .first_rank = 3},
    {"-filters 'THRNAME =~ \"help\" && NTICK_USEC > 0' -imbalance threads", true, .first_thread = 1},
    // A test of packets rules out no rank, not even the one that has none.
    {.arguments = "-filters 'NTICK_USEC > 0 || FNAME(\"f1\") SOME IN STACK' -imbalance"},
};

typedef struct {
    double minimum, mean, maximum;
    int count, seen_in, rank, tid;
} Answer;

static void count_worker(Answer *answer, double seconds, bool has_packets, int rank, int thread)
{
    if (seconds > answer->maximum) {
        answer->rank = rank;
        answer->tid = 100 * (rank + 1) + thread;
    }
    answer->minimum = fmin(answer->minimum, seconds);
    answer->maximum = fmax(answer->maximum, seconds);
    answer->mean += (seconds - answer->mean) / ++answer->count;
    answer->seen_in += has_packets;
}

static Answer work_out(const Truth *truth, const Question *question, int function, int flavor)
{
    Answer answer = {.minimum = INFINITY};
    for (int rank = question->first_rank; rank < RANKS; rank++) {
        int64_t work = 0, packets = 0;
        for (int thread = question->first_thread; thread < truth->thread_counts[rank]; thread++) {
            work += truth->work[rank][thread][function][flavor];
            packets += truth->packets[rank][thread][function];
            if (question->over_threads || thread + 1 == truth->thread_counts[rank]) {
                count_worker(&answer, work / 1e6, packets > 0, rank, thread);
                work = packets = 0;
            }
        }
    }
    return answer;
}

static void assert_column(json_object *report, const char *name, int flavor, const char *statistic, double expected)
{
    g_autofree char *key = g_strdup_printf("%c.mpiwork.%s", "ei"[flavor], statistic);
    double found = test_cell(report, name, key);
    ck_assert_msg(fabs(found - expected) < TOLERANCE, "%s of %s is %f, not %f", key, name, found, expected);
}

START_TEST(minimum_mean_and_maximum_match_a_plain_count)
{
    const Question *question = &questions[_i % G_N_ELEMENTS(questions)];
    g_autofree Truth *truth = write_job("job.er", _i);
    g_autoptr(json_object) report = test_report("%s job.er", question->arguments);
    for (int function = 0; function <= FUNCTIONS; function++) {
        g_autofree char *name = function == FUNCTIONS ? g_strdup("<Total>") : g_strdup_printf("f%d", function);
        for (int flavor = 0; flavor < 2; flavor++) {
            Answer answer = work_out(truth, question, function, flavor);
            assert_column(report, name, flavor, "min", answer.minimum);
            assert_column(report, name, flavor, "mean", answer.mean);
            assert_column(report, name, flavor, "max", answer.maximum);
        }
        Answer answer = work_out(truth, question, function, 0);
        ck_assert_int_eq(test_cell(report, name, "seen_in"), answer.seen_in);
        ck_assert_double_eq_tol(test_cell(report, name, "excess"), answer.maximum - answer.mean, TOLERANCE);
        if (answer.maximum > answer.minimum)
            ck_assert_int_eq(test_cell(report, name, "rank"), answer.rank);
        if (answer.maximum > answer.minimum && question->over_threads)
            ck_assert_int_eq(test_cell(report, name, "tid"), answer.tid);
    }
}
END_TEST

// A rank's own report is the reference for what a plain count cannot give.
START_TEST(any_metric_varies_as_it_does_among_single_ranks)
{
    static const char settings[] =
        "-define 'p = percentile(clock: NTICK_USEC, 90)' -define 'share = mpiwork / overall(mpiwork)' "
        "-define 'own = e.mpiwork / i.mpiwork' -skip '^f[0-3]$' -metrics i.p:e.share:i.own:i.mpiwait";
    static const char *const keys[] = {"i.p", "e.share", "i.own", "i.mpiwait"}, *const names[] = {"f1", "f4",
                                                                                                  "<Total>"};
    g_free(write_job("job.er", 20));
    g_autoptr(json_object) report = test_report("%s -filters 'RANK != %d' -imbalance job.er", settings, IDLE_RANK);
    double maxima[G_N_ELEMENTS(keys)][G_N_ELEMENTS(names)] = {0};
    for (int rank = 0; rank < RANKS; rank++) {
        g_autoptr(json_object) own = test_report("%s -filters 'RANK == %d' job.er", settings, rank);
        for (size_t key = 0; key < G_N_ELEMENTS(keys); key++)
            for (size_t name = 0; name < G_N_ELEMENTS(names); name++)
                maxima[key][name] = fmax(maxima[key][name], test_cell_or_zero(own, names[name], keys[key]));
    }
    for (size_t key = 0; key < G_N_ELEMENTS(keys); key++) {
        g_autofree char *column = g_strconcat(keys[key], ".max", NULL);
        for (size_t name = 0; name < G_N_ELEMENTS(names); name++) {
            ck_assert_double_gt(maxima[key][name], 0);
            ck_assert_double_eq(test_cell(report, names[name], column), maxima[key][name]);
        }
    }
}
END_TEST

START_TEST(every_rank_has_a_row_and_the_slowest_is_named)
{
    g_autofree Truth *truth = write_job("job.er", 21);
    Answer whole = work_out(truth, &questions[0], FUNCTIONS, 0);
    g_autoptr(json_object) report = test_report("-ranks job.er");
    ck_assert_int_eq(json_object_array_length(json_object_object_get(report, "rows")), RANKS + 1);
    for (int rank = 0; rank < RANKS; rank++) {
        double work = 0;
        for (int thread = 0; thread < THREADS; thread++)
            work += truth->work[rank][thread][FUNCTIONS][0] / 1e6;
        g_autofree char *name = g_strdup_printf("Rank %d", rank);
        ck_assert_double_eq_tol(test_cell(report, name, "e.mpiwork"), work, TOLERANCE);
        ck_assert_double_eq_tol(test_cell(report, name, "times_mean"), work / whole.mean, TOLERANCE);
    }
    g_autofree char *slowest = g_strdup_printf("Slowest: rank %d on %s, at %.2f times the mean\n", whole.rank,
                                               g_get_host_name(), whole.maximum / whole.mean);
    g_autofree char *ranks = test_output("analyze -ranks job.er"),
                    *functions = test_output("analyze -imbalance job.er");
    assert_contains(ranks, slowest);
    assert_contains(functions, slowest);
    g_autofree char *csv = test_output("analyze -printmode csv -metrics e.mpiwait -imbalance job.er");
    ck_assert(g_str_has_prefix(csv, "e.mpiwait.min,e.mpiwait.mean,e.mpiwait.max,excess,seen_in,rank,host,name\r\n"));
}
END_TEST

START_TEST(polling_is_not_work_in_a_real_job)
{
    if (!has_mpi() || !build_program("mpicc -O1 -g", "ranks/programs/uneven.c"))
        return;
    g_autofree char *printed = test_output(MPIRUN " -n 2 collect -o job.er -m on -H on -i on ./program");
    double seconds = g_ascii_strtod(printed, NULL);
    g_autoptr(json_object) report = test_report("-imbalance job.er");
    ck_assert_double_eq(test_cell(report, "refine_mesh", "i.mpiwork.min"), 0);
    ck_assert_double_eq_tol(test_cell(report, "refine_mesh", "i.mpiwork.max"), seconds, seconds / 3);
    ck_assert_double_eq_tol(test_cell(report, "refine_mesh", "i.mpiwork.mean"), seconds / 2, seconds / 6);
    ck_assert_int_eq(test_cell(report, "refine_mesh", "rank"), 1);
    ck_assert_int_eq(test_cell(report, "<Total>", "rank"), 1);

    // Real recordings have what the generated ones lack: files to be named, blocks' fates and snapshots.
    g_free(test_output(
        "reports='-summary -overview -lines -leaks -ioactivity -snapshots -samples -processes -ranks job.er'; "
        "analyze $reports >alone; " MPIRUN " -n 2 analyze -mpi $reports | cmp - alone"));
}
END_TEST

START_TEST(what_has_no_ranks_or_threads_is_refused)
{
    static const char *const cases[][2] = {
        {"-ranks stacks", "-ranks needs a parallel job"},
        {"-imbalance ranks stacks", "-imbalance ranks needs a parallel job"},
        {"-imbalance stacks", "no threads to compare"},
        {"-filters 'RANK > 99' -imbalance job.er", "no ranks to compare: none is selected"},
        {"-metrics size -imbalance job.er", "needs a metric that was measured"},
    };
    test_write_file("stacks", "main;work 3\n");
    g_free(write_job("job.er", 22));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(TestRun) run = test_run("analyze %s", cases[i][0]);
        ck_assert_int_eq(run->status, 2);
        assert_contains(run->err, cases[i][1]);
    }
}
END_TEST

void add_imbalance_tests(Suite *suite)
{
    TCase *test_case = test_case_new(suite, "imbalance");
    tcase_add_loop_test(test_case, minimum_mean_and_maximum_match_a_plain_count, 0, 2 * G_N_ELEMENTS(questions));
    tcase_add_test(test_case, any_metric_varies_as_it_does_among_single_ranks);
    tcase_add_test(test_case, every_rank_has_a_row_and_the_slowest_is_named);
    tcase_add_test(test_case, polling_is_not_work_in_a_real_job);
    tcase_add_test(test_case, what_has_no_ranks_or_threads_is_refused);
}
