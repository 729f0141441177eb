// Experiments that are written by hand, so that their paths and predictions are known exactly. Times are milliseconds.
#include "experiment/write/writer.h"
#include "latency/suite.h"

#define EXACT 1e-6

enum { MAIN, LEFT, RIGHT, THREADS };

static RkWriter *writer;
static uint32_t threads[THREADS];

static int64_t ns(double milliseconds)
{
    return (int64_t)(milliseconds * 1e6);
}

static void begin_run(const char *cpus)
{
    static const char *const columns[] = {"STACKID", "EVT_TIME",   "WAKETYPE", "WAKECAUSE",
                                          "WAKER",   "WAKERSTACK", "WAKELAG"};
    const RkProperty *properties[G_N_ELEMENTS(columns)];
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        properties[i] = rk_schema_find(columns[i]);
    g_autofree char *path = rk_experiment_create("x.er", false, NULL);
    writer = rk_writer_new(path, 0, RK_ARCHIVE_OFF, NULL);
    rk_writer_set_fact(writer, "cpus", "Usable CPUs", cpus);
    rk_writer_declare_sample_times(writer);
    rk_writer_declare_packets(writer, RK_PACKET_WAKEUP, properties, G_N_ELEMENTS(properties));
    for (const char *const *feature = (const char *[]){"clock", "wakeup", "MSTATE.USER", NULL}; *feature; feature++)
        rk_writer_add_feature(writer, *feature);
    uint32_t process = rk_writer_add_process(writer, &(RkProcessInfo){10, 1, "model", "model", 0});
    for (int i = 0; i < THREADS; i++)
        threads[i] = rk_writer_add_thread(writer, process, 10 + i, "model", 0);
}

static void end_run(double time)
{
    rk_writer_set_exit(writer, 0);
    ck_assert(rk_writer_finish(writer, ns(time), NULL, NULL));
    g_clear_pointer(&writer, rk_writer_free);
}

static uint32_t stack_of(const char *function)
{
    return rk_writer_stack(writer, 0, rk_writer_named_site(writer, function));
}

// `seen` is 0 for a span that lay where it does.
static void add_span(int thread, const char *function, RkThreadState state, double start, double end, double seen)
{
    rk_writer_add_clock(writer, &(RkClockPacket){ns(end), threads[thread], stack_of(function), .state = state,
                                                 .microseconds = ns(end - start) / 1000,
                                                 .measured = state != RK_STATE_USER, .seen = ns(seen)});
}

static void compute(int thread, const char *function, double start, double end)
{
    add_span(thread, function, RK_STATE_USER, start, end, 0);
}

// The signal comes as the wait ends. Without a waker, the cause is unknown.
static void add_wait(int thread, RkWakeType type, int waker, double start, double end)
{
    const int64_t values[] = {stack_of("await"),
                              ns(end - start),
                              type,
                              waker < 0 ? RK_CAUSE_UNKNOWN : RK_CAUSE_THREAD,
                              waker < 0 ? -1 : (int64_t)threads[waker],
                              stack_of("signal"),
                              0};
    rk_writer_add_packet(writer, RK_PACKET_WAKEUP, ns(end), threads[thread], values);
    if (end > start)
        add_span(thread, "await", RK_STATE_USER_LOCK, start, end, 0);
}

// main: setup 100, then `small` for 300 beside `large` for 500, and `finish` for 100. With one CPU, they share it.
static void write_fork_and_join(bool has_one_cpu)
{
    double small_end = has_one_cpu ? 700 : 400, large_end = has_one_cpu ? 900 : 600;
    begin_run(has_one_cpu ? "1" : "2");
    compute(MAIN, "setup", 0, 100);
    add_wait(LEFT, RK_WAKE_THREAD_START, MAIN, 100, 100);
    add_wait(RIGHT, RK_WAKE_THREAD_START, MAIN, 100, 100);
    compute(LEFT, "small", 100, 400);
    add_span(LEFT, "small", RK_STATE_WAIT_CPU, 400, small_end, 0);
    add_span(RIGHT, "large", RK_STATE_WAIT_CPU, 100, large_end - 500, 0);
    compute(RIGHT, "large", large_end - 500, large_end);
    add_wait(MAIN, RK_WAKE_JOIN, LEFT, 100, small_end);
    add_wait(MAIN, RK_WAKE_JOIN, RIGHT, small_end, large_end);
    compute(MAIN, "finish", large_end, large_end + 100);
    end_run(large_end + 100);
}

START_TEST(the_path_takes_the_longer_branch)
{
    write_fork_and_join(false);
    g_autoptr(json_object) functions = test_report("-metrics e.critical x.er"), chain = test_report("-critical x.er");
    ck_assert_double_eq_tol(test_cell(functions, "<Total>", "e.critical"), 0.7, EXACT);
    ck_assert_double_eq_tol(test_cell(functions, "large", "e.critical"), 0.5, EXACT);
    ck_assert_double_eq_tol(test_cell(functions, "small", "e.critical"), 0, EXACT);
    ck_assert_double_eq_tol(test_cell(chain, "large", "start"), 0.1, EXACT);
    ck_assert_double_eq_tol(test_cell(chain, "finish", "critical"), 0.1, EXACT);
    ck_assert_double_eq_tol(total_of("critical", "-filters 'TSTAMP < 250ms'"), 0.25, 2 * EXACT);
    g_autoptr(json_object) cut = test_report("-filters 'TSTAMP < 250ms' -critical x.er");
    ck_assert_double_eq_tol(test_cell(cut, "large", "critical"), 0.15, 2 * EXACT);
}
END_TEST

START_TEST(another_branch_takes_over_in_a_prediction)
{
    write_fork_and_join(false);
    ck_assert_double_eq_tol(total_of("predicted", "-whatif large 0.8"), 0.6, EXACT);
    ck_assert_double_eq_tol(total_of("predicted", "-whatif large 0"), 0.5, EXACT);
    ck_assert_double_eq_tol(total_of("predicted", "-whatif large 0 -whatif small 0.5"), 0.35, EXACT);
    ck_assert_double_eq_tol(total_of("predicted", "-whatif small 0.1 -whatif small 2"), 0.8, EXACT);
    g_autoptr(json_object) gains = test_report("-gains x.er");
    ck_assert_double_eq_tol(test_cell(gains, "large", "half"), 0.2, EXACT);
    ck_assert_double_eq_tol(test_cell(gains, "finish", "none"), 0.1, EXACT);
    ck_assert_double_eq_tol(test_cell(gains, "small", "none"), 0, EXACT);
    for (const char *const *wrong = (const char *[]){"large -1", "large fast", "absent 0.5", NULL}; *wrong; wrong++) {
        g_autoptr(TestRun) run = test_run("analyze -norc -whatif %s -metrics predicted x.er", *wrong);
        ck_assert_int_eq(run->status, 2);
    }
}
END_TEST

START_TEST(with_one_cpu_work_off_the_path_counts_too)
{
    write_fork_and_join(true);
    ck_assert_double_eq_tol(total_of("predicted", "-whatif small 0.5"), 0.85, EXACT);
    ck_assert_double_eq_tol(total_of("predicted", "-whatif large 0"), 0.5, EXACT);
}
END_TEST

// In each turn of 10, main computes `inside` for 2 and hands over, then `outside` for 6, and waits for 2 more. The
// spans of its samples lie anywhere in that time.
START_TEST(a_sample_is_on_the_path_if_it_was_taken_there)
{
    enum { TURNS = 40 };
    begin_run("2");
    for (int turn = 0; turn < TURNS; turn++) {
        double start = 10 * turn;
        bool is_inside = turn % 4 == 0;
        add_span(MAIN, is_inside ? "inside" : "outside", RK_STATE_USER, start, start + 8, start + (is_inside ? 1 : 5));
        add_wait(LEFT, RK_WAKE_SEMAPHORE, MAIN, start, start + 2);
        compute(LEFT, "other", start + 2, start + 10);
        add_wait(MAIN, RK_WAKE_SEMAPHORE, LEFT, start + 8, start + 10);
    }
    compute(MAIN, "finish", 10 * TURNS, 10 * TURNS + 100);
    end_run(10 * TURNS + 100);
    g_autoptr(json_object) functions = test_report("-metrics e.critical x.er");
    ck_assert_double_eq_tol(test_cell(functions, "inside", "e.critical"), TURNS * 0.002, EXACT);
    ck_assert_double_eq_tol(test_cell(functions, "outside", "e.critical"), 0, EXACT);
    ck_assert_double_eq_tol(total_of("predicted", "-whatif inside 0.5"), 0.5 - TURNS * 0.001, EXACT);
    ck_assert_double_eq_tol(total_of("predicted", "-whatif outside 0.5"), 0.5, EXACT);
}
END_TEST

// The handler joins a thread, which had ended, before the interrupted call returns.
START_TEST(a_wait_inside_a_signal_handler_does_not_hide_the_interrupted_one)
{
    begin_run("2");
    compute(LEFT, "child", 0, 400);
    const int64_t reaped[] = {0, 0, RK_WAKE_JOIN, RK_CAUSE_THREAD, threads[LEFT], 0, ns(1)};
    const int64_t interrupted[] = {0, ns(402), RK_WAKE_SIGNAL, RK_CAUSE_THREAD, threads[LEFT], 0, ns(2)};
    rk_writer_add_packet(writer, RK_PACKET_WAKEUP, ns(401), threads[MAIN], reaped);
    rk_writer_add_packet(writer, RK_PACKET_WAKEUP, ns(402), threads[MAIN], interrupted);
    add_span(MAIN, "select", RK_STATE_SLEEP, 0, 402, 0);
    compute(MAIN, "finish", 402, 500);
    end_run(500);
    ck_assert_double_eq_tol(total_of("critical", "-filters 'THRID == 2'"), 0.4, EXACT);
    ck_assert_double_eq_tol(total_of("predicted", "-whatif child 0.5"), 0.3, EXACT);
}
END_TEST

START_TEST(a_child_whose_last_span_is_a_sampled_wait_was_not_killed)
{
    begin_run("2");
    compute(LEFT, "child", 0, 399);
    rk_writer_add_clock(writer,
                        &(RkClockPacket){ns(400), threads[LEFT], .state = RK_STATE_SLEEP, .microseconds = 1000});
    add_wait(MAIN, RK_WAKE_CHILD, LEFT, 0, 400);
    compute(MAIN, "finish", 400, 500);
    end_run(500);
    ck_assert_double_eq_tol(total_of("critical", "-filters 'THRID == 2'"), 0.4, EXACT);
}
END_TEST

START_TEST(a_child_that_needed_a_cpu_to_die_was_still_killed_in_its_wait)
{
    begin_run("2");
    add_span(LEFT, "child", RK_STATE_SLEEP, 0, 390, 0);
    add_span(LEFT, "child", RK_STATE_WAIT_CPU, 390, 399.75, 0);
    compute(LEFT, "child", 399.75, 400);
    add_wait(LEFT, RK_WAKE_EXIT, -1, 400, 400);
    compute(MAIN, "work", 0, 390);
    add_wait(MAIN, RK_WAKE_CHILD, LEFT, 390, 400);
    compute(MAIN, "finish", 400, 500);
    end_run(500);
    ck_assert_double_eq_tol(total_of("critical", "-filters 'THRID == 1'"), 0.5, EXACT);
}
END_TEST

START_TEST(a_child_that_blocks_in_its_exit_was_not_killed)
{
    begin_run("2");
    compute(LEFT, "child", 0, 350);
    add_wait(LEFT, RK_WAKE_EXIT, LEFT, 350, 350);
    add_span(LEFT, "exit", RK_STATE_SLEEP, 350, 400, 0);
    add_wait(MAIN, RK_WAKE_CHILD, LEFT, 0, 400);
    compute(MAIN, "finish", 400, 500);
    end_run(500);
    ck_assert_double_eq_tol(total_of("critical", "-filters 'THRID == 2'"), 0.4, EXACT);
}
END_TEST

// On one CPU, `early` computes for 200 and then `late`. Main joins `early` and queues behind `late`, which only the
// wake's lag tells.
START_TEST(queueing_after_a_wake_up_stretches_no_work)
{
    begin_run("1");
    compute(LEFT, "early", 0, 200);
    add_span(RIGHT, "late", RK_STATE_WAIT_CPU, 0, 200, 0);
    compute(RIGHT, "late", 200, 400);
    const int64_t joined[] = {0, ns(400), RK_WAKE_JOIN, RK_CAUSE_THREAD, threads[LEFT], 0, ns(200)};
    rk_writer_add_packet(writer, RK_PACKET_WAKEUP, ns(400), threads[MAIN], joined);
    add_span(MAIN, "await", RK_STATE_USER_LOCK, 0, 400, 0);
    add_wait(MAIN, RK_WAKE_JOIN, RIGHT, 400, 400);
    compute(MAIN, "finish", 400, 500);
    end_run(500);
    // The replay keeps the part of a lag that a prompt wake-up might take.
    const double prompt = 0.0003;
    ck_assert_double_eq_tol(total_of("predicted", ""), 0.5, EXACT);
    ck_assert_double_eq_tol(total_of("predicted", "-whatif early 0"), 0.3, prompt);
    ck_assert_double_eq_tol(total_of("predicted", "-whatif early 100 -whatif late 0"), 20.1, prompt);
}
END_TEST

// Main waits in a loop, and LEFT ends 29 of its turns. RIGHT's result ends the last. Without `produce`, a loop that
// needs nothing else takes no time, and one that needs the others' too lasts until 290.
static const struct {
    RkWakeType type;
    const char *signal; // LEFT's
    double work;        // in each turn
    double gain;
    bool is_bound;
} loops[] = {
    {RK_WAKE_CONDITION, "tick", 0, 0.3, true},     {RK_WAKE_PIPE, "tick", 0, 0.3, true},
    {RK_WAKE_CONDITION, "signal", 0, 0.01, false}, {RK_WAKE_SEMAPHORE, "post", 0, 0.01, false},
    {RK_WAKE_PIPE, "item", 5, 0.005, false},
};

START_TEST(ticks_do_not_hold_up_a_loop_but_items_do)
{
    begin_run("3");
    compute(LEFT, "other", 0, 290);
    compute(RIGHT, "produce", 0, 300);
    double start = 0;
    for (int end = 10; end < 300; end += 10) {
        const int64_t values[] = {stack_of("await"),
                                  ns(end - start),
                                  loops[_i].type,
                                  RK_CAUSE_THREAD,
                                  threads[LEFT],
                                  stack_of(loops[_i].signal),
                                  0};
        rk_writer_add_packet(writer, RK_PACKET_WAKEUP, ns(end), threads[MAIN], values);
        add_span(MAIN, "await", RK_STATE_USER_LOCK, start, end, 0);
        compute(MAIN, "consume", end, start = end + loops[_i].work);
    }
    add_wait(MAIN, loops[_i].type, RIGHT, start, 300);
    compute(MAIN, "finish", 300, 400);
    end_run(400);
    g_autoptr(json_object) gains = test_report("-gains x.er");
    ck_assert_double_eq_tol(test_cell(gains, "produce", "none"), loops[_i].gain, 2 * EXACT);
    ck_assert_double_eq(test_cell(gains, "produce", "upper_bound"), loops[_i].is_bound);
}
END_TEST

START_TEST(breaks_are_counted_and_said)
{
    begin_run("2");
    compute(LEFT, "orphan", 100, 200);
    add_wait(MAIN, RK_WAKE_JOIN, LEFT, 0, 200);
    add_wait(MAIN, RK_WAKE_FUTEX, -1, 200, 250);
    compute(MAIN, "before_pause", 250, 300);
    compute(MAIN, "after_pause", 500, 600);
    end_run(600);
    ck_assert_double_eq_tol(total_of("critical", ""), 0.3, EXACT);
    g_autofree char *text = test_output("analyze -norc -critical x.er 2>&1");
    assert_contains(text, "1 wait on the critical path could not be told; those 0.050 s");
    assert_contains(text, "breaks at 0.300 s, where a thread was not recorded; 0.200 s");
    assert_contains(text, "breaks at thread 2 of model (pid 10)");
}
END_TEST

void add_model_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "model");
    tcase_add_test(tests, the_path_takes_the_longer_branch);
    tcase_add_test(tests, another_branch_takes_over_in_a_prediction);
    tcase_add_test(tests, with_one_cpu_work_off_the_path_counts_too);
    tcase_add_test(tests, a_sample_is_on_the_path_if_it_was_taken_there);
    tcase_add_test(tests, a_wait_inside_a_signal_handler_does_not_hide_the_interrupted_one);
    tcase_add_test(tests, a_child_whose_last_span_is_a_sampled_wait_was_not_killed);
    tcase_add_test(tests, a_child_that_needed_a_cpu_to_die_was_still_killed_in_its_wait);
    tcase_add_test(tests, a_child_that_blocks_in_its_exit_was_not_killed);
    tcase_add_test(tests, queueing_after_a_wake_up_stretches_no_work);
    tcase_add_loop_test(tests, ticks_do_not_hold_up_a_loop_but_items_do, 0, G_N_ELEMENTS(loops));
    tcase_add_test(tests, breaks_are_counted_and_said);
}
