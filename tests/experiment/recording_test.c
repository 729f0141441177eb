#include "experiment/fixtures.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

START_TEST(clock_packets_read_back_across_commits_of_all_sizes)
{
    uint32_t thread;
    g_autoptr(RkWriter) writer = start_recording("a.er", RK_ARCHIVE_OFF, &thread);
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(GString) expected = g_string_new(NULL);
    for (int i = 0; i < 60000; i++) {
        g_autofree char *names = g_strdup_printf("main;f%d;g%d", g_rand_int_range(random, 0, 300), i / 500);
        int64_t time = i * INT64_C(1000000) + g_rand_int_range(random, -5000000, 5000000);
        RkClockPacket packet = {START_TIME + time, thread,      named_stack(writer, names), i % 5 - 1, i % RK_STATES,
                                i % 7 == 0,        i % 300 - 1, g_rand_int(random),         i % 3,     .tags = NULL};
        rk_writer_add_clock(writer, &packet);
        g_string_append_printf(expected, "%" PRId64 " %s %d %d %d %d %" PRId64 " %" PRId64 "\n", time, names,
                               packet.cpu, packet.state, packet.contended, packet.syscall, packet.microseconds,
                               packet.ticks);
        if (i < 20000 && g_rand_int_range(random, 0, 40) == 0)
            commit(writer, time);
    }
    finish(writer, 60 * SECOND);

    g_autoptr(RkDataset) dataset = open_dataset("a.er");
    assert_dump(dataset, RK_PACKET_CLOCK, "TSTAMP STACKID CPUID MSTATE CONTENDED SYSCALL NTICK_USEC NTICK",
                expected->str);
    ck_assert_uint_eq(rk_dataset_packet_count(dataset, RK_PACKET_CLOCK), 60000);
    ck_assert_uint_le(rk_dataset_chunk_count(dataset, RK_PACKET_CLOCK), 8);
    assert_no_warning(dataset);
}
END_TEST

START_TEST(packets_know_their_thread_process_and_times)
{
    uint32_t main_thread;
    g_autoptr(RkWriter) writer = start_recording("a.er", RK_ARCHIVE_OFF, &main_thread);
    uint32_t child = rk_writer_add_process(writer, &(RkProcessInfo){200, 100, "sh", "sh -c x", START_TIME + 4000});
    uint32_t threads[] = {main_thread, rk_writer_add_thread(writer, child, 200, "sh", START_TIME + 4000),
                          rk_writer_add_thread(writer, child, 201, "sh", START_TIME + 5000)};
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        rk_writer_add_clock(writer,
                            &(RkClockPacket){.time = START_TIME + 9000, .thread = threads[i], .microseconds = 2});
    commit(writer, 9000);
    rk_writer_rename_thread(writer, threads[2], "worker");
    finish(writer, 9000);

    g_autoptr(RkDataset) dataset = open_dataset("a.er");
    assert_dump(dataset, RK_PACKET_CLOCK, "THRID LWPID TID THRNAME PID PPID PROCNAME CMDLINE EXPID ETSTAMP",
                "1 1 100 'app' 100 99 'app' 'app --go' 1 9000\n"
                "1 1 200 'sh' 200 100 'sh' 'sh -c x' 2 5000\n"
                "2 2 201 'worker' 200 100 'sh' 'sh -c x' 2 5000\n");
    g_autofree char *line = g_strdup_printf("9000 7000 9000 5000009000 '%s' - - ''\n", g_get_host_name());
    g_autofree char *lines = g_strconcat(line, line, line, NULL);
    assert_dump(dataset, RK_PACKET_CLOCK, "TSTAMP TSTAMP_LO TSTAMP_HI ATSTAMP HOST RANK OMPSTATE REGION", lines);
    ck_assert_str_eq(fact_of(dataset, "processes"), "2");
    ck_assert_str_eq(fact_of(dataset, "threads"), "3");
}
END_TEST

static void record_other_types(const char *experiment, const char *first_counter, const char *second_counter)
{
    uint32_t thread;
    g_autoptr(RkWriter) writer = start_recording(experiment, RK_ARCHIVE_OFF, &thread);
    const RkProperty *io[] = {rk_schema_find("IOFNAME"), rk_schema_find("EVT_TIME")};
    rk_writer_declare_packets(writer, RK_PACKET_IO, io, G_N_ELEMENTS(io));
    rk_writer_add_packet(writer, RK_PACKET_IO, START_TIME + 50, thread,
                         (int64_t[]){rk_writer_text(writer, experiment), 20});

    const RkProperty *hwc[] = {rk_schema_find("HWCTAG"), rk_schema_find("STACKID")};
    rk_writer_declare_packets(writer, RK_PACKET_HWC, hwc, G_N_ELEMENTS(hwc));
    const char *counters[] = {first_counter, second_counter};
    for (size_t i = 0; i < G_N_ELEMENTS(counters); i++) {
        uint32_t tag = rk_writer_add_counter(writer, counters[i], "Title", RK_VALUE_NANOSECONDS);
        rk_writer_add_packet(writer, RK_PACKET_HWC, START_TIME, thread,
                             (int64_t[]){tag, named_stack(writer, counters[i])});
    }
    finish(writer, SECOND);
}

START_TEST(experiments_that_number_things_differently_agree_in_one_dataset)
{
    record_other_types("a.er", "cycles", "faults");
    record_other_types("b.er", "faults", "cycles");
    g_autoptr(RkDataset) dataset = open_dataset("a.er b.er");
    assert_dump(dataset, RK_PACKET_IO, "IOFNAME TSTAMP_LO TSTAMP_HI IONBYTE EXPGRID EXPID",
                "'a.er' 30 50 - 1 1\n'b.er' 30 50 - 2 2\n");
    assert_dump(dataset, RK_PACKET_HWC, "HWCTAG STACKID", "0 cycles\n1 faults\n1 faults\n0 cycles\n");
    ck_assert_int_eq(rk_dataset_counters(dataset, &(size_t){0})->kind, RK_VALUE_NANOSECONDS);
    ck_assert_double_eq(rk_dataset_summary(dataset).duration, 2);
    ck_assert(rk_dataset_has_property(dataset, RK_PACKET_CLOCK, rk_schema_find("MSTATE")));
}
END_TEST

START_TEST(a_running_recording_shows_its_last_commit)
{
    uint32_t thread;
    g_autoptr(RkWriter) writer = start_recording("a.er", RK_ARCHIVE_OFF, &thread);
    add_sample(writer, thread, named_stack(writer, "early"), 1);
    commit(writer, SECOND);
    for (int i = 0; i < 40000; i++)
        add_sample(writer, thread, named_stack(writer, "late"), i);

    g_autoptr(RkDataset) running = open_dataset("a.er");
    assert_warns(running, "a.er is still being recorded");
    ck_assert(rk_dataset_summary(running).partial);
    finish(writer, 2 * SECOND);
    assert_dump(running, RK_PACKET_CLOCK, "STACKID NTICK_USEC", "early 1\n");

    g_autoptr(RkDataset) ended = open_dataset("a.er");
    assert_no_warning(ended);
    ck_assert_uint_eq(rk_dataset_packet_count(ended, RK_PACKET_CLOCK), 40001);
}
END_TEST

START_TEST(a_killed_writer_loses_only_what_it_had_not_committed)
{
    pid_t child = fork();
    if (child == 0) {
        uint32_t thread;
        RkWriter *writer = start_recording("a.er", RK_ARCHIVE_OFF, &thread);
        add_sample(writer, thread, named_stack(writer, "kept"), 1);
        commit(writer, 3 * SECOND / 2);
        add_sample(writer, thread, named_stack(writer, "lost"), 2);
        raise(SIGKILL);
    }
    waitpid(child, NULL, 0);
    g_autoptr(RkDataset) dataset = open_dataset("a.er");
    assert_dump(dataset, RK_PACKET_CLOCK, "STACKID", "kept\n");
    assert_warns(dataset, "collect was killed, or could not write, 1.5 s into the run; the last second");
    ck_assert(rk_dataset_summary(dataset).partial);
}
END_TEST

START_TEST(a_write_error_leaves_the_commits_before_it_readable)
{
    uint32_t thread;
    g_autoptr(RkWriter) writer = start_recording("a.er", RK_ARCHIVE_OFF, &thread);
    g_autoptr(GString) expected = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){3000 + 41 * _i, before.rlim_max});
    for (int i = 0; !error; i++) {
        g_autofree char *name = g_strdup_printf("f%d", i);
        add_sample(writer, thread, named_stack(writer, name), i);
        if (rk_writer_commit(writer, START_TIME, &error))
            g_string_append_printf(expected, "%s %d\n", name, i);
    }
    setrlimit(RLIMIT_FSIZE, &before);
    assert_contains(error->message, "cannot write a.er/recordings/");
    ck_assert(!rk_writer_finish(writer, START_TIME, NULL, NULL));
    g_clear_pointer(&writer, rk_writer_free);

    g_autoptr(RkDataset) dataset = open_dataset("a.er");
    ck_assert_uint_gt(expected->len, 0);
    assert_dump(dataset, RK_PACKET_CLOCK, "STACKID NTICK_USEC", expected->str);
    assert_warns(dataset, "could not write");
}
END_TEST

START_TEST(the_header_tells_how_the_run_went)
{
    uint32_t thread;
    g_autoptr(RkWriter) writer = start_recording("a.er", RK_ARCHIVE_OFF, &thread);
    rk_writer_set_fact(writer, "note", "Note", "first");
    rk_writer_set_warning(writer, "walks", "3 stacks are cut");
    commit(writer, 0);
    rk_writer_set_fact(writer, "note", "Note", "100% second");
    rk_writer_set_warning(writer, "walks", "4 stacks are cut");
    rk_writer_set_lost(writer, 12);
    rk_writer_set_exit(writer, W_EXITCODE(0, SIGSEGV));
    ck_assert(rk_writer_finish(writer, START_TIME + SECOND / 4, "the size limit was reached", NULL));

    g_autoptr(RkDataset) dataset = open_dataset("a.er");
    ck_assert_str_eq(fact_of(dataset, "note"), "100% second");
    ck_assert_str_eq(fact_of(dataset, "ending"), "killed by SIGSEGV");
    RkRunSummary summary = rk_dataset_summary(dataset);
    ck_assert(summary.duration == 0.25 && summary.exit_status == 128 + SIGSEGV && summary.lost == 12 &&
              summary.partial);
    g_autofree char *warnings = warnings_of(dataset);
    assert_contains(warnings, "a.er: 4 stacks are cut");
    assert_contains(warnings, "12 packets were lost");
    assert_contains(warnings, "the size limit was reached");
    ck_assert_ptr_null(strstr(warnings, "3 stacks"));
}
END_TEST

START_TEST(a_count_that_changes_at_every_commit_does_not_fill_the_log)
{
    g_autoptr(RkWriter) writer = start_recording("a.er", RK_ARCHIVE_OFF, &(uint32_t){0});
    for (int second = 1; second <= 10000; second++) {
        g_autofree char *count = g_strdup_printf("%d", second);
        rk_writer_set_fact(writer, "count", "Count", count);
        commit(writer, second * SECOND);
    }
    g_autoptr(RkDataset) running = open_dataset("a.er");
    ck_assert_int_ge(g_ascii_strtoll(fact_of(running, "count"), NULL, 10), 9900);
    finish(writer, 10000 * SECOND);
    g_autoptr(RkDataset) ended = open_dataset("a.er");
    ck_assert_str_eq(fact_of(ended, "count"), "10000");
    ck_assert_uint_lt(rk_catalog_text_count(rk_dataset_catalog(ended)), 1000);
}
END_TEST

START_TEST(many_ranks_need_few_descriptors_and_survive_the_loss_of_one)
{
    enum { RANKS = 200 };
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){40, 40});
    for (int rank = 0; rank < RANKS; rank++) {
        uint32_t thread;
        g_autoptr(RkWriter) writer = start_recording("job.er", RK_ARCHIVE_OFF, &thread);
        rk_writer_set_rank(writer, rank, RANKS);
        add_sample(writer, thread, named_stack(writer, "main"), rank);
        finish(writer, SECOND);
    }
    g_autoptr(RkDataset) whole = open_dataset("job.er");
    g_autofree char *packets = try_dump(whole, RK_PACKET_CLOCK, "STACKID RANK NTICK_USEC", NULL);
    for (int rank = 0; rank < RANKS; rank++) {
        g_autofree char *line = g_strdup_printf("main %d %d\n", rank, rank);
        assert_contains(packets, line);
    }
    assert_no_warning(whole);

    g_autofree char *log = recording_file("job.er", "log");
    test_write_file(log, "not what it used to be");
    g_autoptr(RkDataset) rest = open_dataset("job.er");
    ck_assert_uint_eq(rk_dataset_packet_count(rest, RK_PACKET_CLOCK), RANKS - 1);
    assert_warns(rest, log);
    assert_warns(rest, "only 199 of the job's 200 ranks");
    ck_assert(rk_dataset_summary(rest).partial);
}
END_TEST

void add_recording_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "recordings");
    tcase_add_test(tests, clock_packets_read_back_across_commits_of_all_sizes);
    tcase_add_test(tests, packets_know_their_thread_process_and_times);
    tcase_add_test(tests, experiments_that_number_things_differently_agree_in_one_dataset);
    tcase_add_test(tests, a_running_recording_shows_its_last_commit);
    tcase_add_test(tests, a_killed_writer_loses_only_what_it_had_not_committed);
    tcase_add_loop_test(tests, a_write_error_leaves_the_commits_before_it_readable, 0, 6);
    tcase_add_test(tests, the_header_tells_how_the_run_went);
    tcase_add_test(tests, a_count_that_changes_at_every_commit_does_not_fill_the_log);
    tcase_add_test(tests, many_ranks_need_few_descriptors_and_survive_the_loss_of_one);
}
