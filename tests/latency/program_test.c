// Real runs, held to what the programs measure of themselves.
#include "latency/suite.h"

#include <math.h>

// Both sides time the same waits, and differ by the calls' own cost. The shortest task is ten times this.
#define TIMING_ERROR 0.002

static void assert_change(const char *task, double factor, double change, double duration)
{
    g_autofree char *whatif = g_strdup_printf("-whatif %s %g", task, factor);
    // The program keeps each measured wait for a CPU, while the replay works out anew who queues behind whom.
    ck_assert_double_eq_tol(total_of("predicted", whatif) - duration, change,
                            3 * TIMING_ERROR + 0.03 * fabs(change) + total_of("wait", ""));
}

START_TEST(a_random_task_graph_gives_its_own_path_and_predictions)
{
    if (!build_program("gcc -O2 -g -pthread -Wl,--no-as-needed -lm", "latency/programs/task_graph.c"))
        return;
    g_autofree char *output = test_output("collect -w on -O x.er ./program %d", _i);
    g_autoptr(json_object) report = test_report("-metrics i.critical x.er");
    double duration = total_of("duration", "");
    g_auto(GStrv) lines = g_strsplit(g_strchomp(output), "\n", -1);
    ck_assert_int_eq(g_strv_length(lines), 8);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", -1);
        ck_assert_double_eq_tol(test_cell(report, words[0], "i.critical"), g_ascii_strtod(words[1], NULL),
                                TIMING_ERROR);
        assert_change(words[0], 0.25, g_ascii_strtod(words[2], NULL), duration);
        assert_change(words[0], 3, g_ascii_strtod(words[3], NULL), duration);
    }
}
END_TEST

START_TEST(the_chain_of_a_build_names_its_commands)
{
    test_write_file("Makefile", "all: a b\n\tsleep 0.1\na: c\n\tsleep 0.3\nb:\n\tsleep 0.15\nc:\n\tsleep 0.2\n");
    g_autofree char *chain = test_output("MAKEFLAGS= collect -w on -O x.er make -sj2 && analyze -norc -critical x.er");
    ck_assert_msg(g_regex_match_simple("sleep 0\\.2 .*sleep 0\\.3 .*sleep 0\\.1 ", chain, G_REGEX_DOTALL, 0), "%s",
                  chain);
    ck_assert_double_eq(total_of("critical", "-filters 'CMDLINE == \"sleep 0.15\"'"), 0);
}
END_TEST

START_TEST(a_child_that_is_killed_in_a_wait_is_not_the_path)
{
    g_free(test_output("collect -w on -O x.er sh -c 'sleep 9 & sleep 0.3; kill -9 $!; wait; true' 2>&1"));
    ck_assert_double_ge(total_of("critical", "-filters 'CMDLINE == \"sleep 0.3\"'"), 0.3);
}
END_TEST

// The reader takes several times as long as the writer, which blocks for milliseconds in one and microseconds in the
// other. On one CPU, the writer preempts the read that woke it.
static const char *const pipelines[][2] = {{"seq 300000 | nice gzip -9", "gzip"},
                                           {"head -c 30000000 /dev/zero | b2sum", "b2sum"}};

START_TEST(a_writer_waits_for_the_reader_of_a_full_pipe)
{
    g_free(test_output("%s collect -w on -O x.er sh -c '%s >/dev/null'",
                       _i % 2 ? "taskset -c $(cut -d' ' -f39 /proc/self/stat)" : "", pipelines[_i / 2][0]));
    g_autofree char *reader = g_strdup_printf("-filters 'PROCNAME == \"%s\"'", pipelines[_i / 2][1]);
    ck_assert_double_ge(total_of("critical where MSTATE == USER", reader), 0.7 * total_of("user", reader));
}
END_TEST

static double number_in(json_object *row, const char *key)
{
    return json_object_get_double(json_object_object_get(row, key));
}

// The child in the background lasts until `collect` has returned.
START_TEST(the_path_ends_with_the_command)
{
    g_free(test_output(
        "mkfifo go && collect -w on -O x.er sh -c 'cat go >/dev/null 2>&1 & sleep 0.3; true' 2>/dev/null && "
        "echo >go && " UNTIL("! analyze -norc -header x.er 2>&1 | grep -q 'still'") "true"));
    double critical = total_of("critical", "");
    ck_assert_double_ge(total_of("critical", "-filters 'PROCNAME == \"sleep\"'"), 0.3);
    ck_assert_double_eq(total_of("critical", "-filters 'PROCNAME == \"cat\"'"), 0);
    ck_assert_double_eq_tol(total_of("predicted", ""), critical, TIMING_ERROR);
    ck_assert_double_le(total_of("predicted", "-whatif sleep 0"), critical - 0.29);
    g_autofree char *text = test_output("analyze -norc -critical x.er 2>&1");
    assert_contains(text, "ends with the command");

    g_free(test_output("collect --wait -w on -O x.er sh -c 'sleep 0.3 & true'"));
    ck_assert_double_ge(total_of("critical", "-filters 'PROCNAME == \"sleep\"'"), 0.3);
}
END_TEST

// Its parent, which times its end, has to queue for their CPU.
START_TEST(the_path_is_as_long_as_the_run_on_a_busy_cpu)
{
    ck_assert(build_program("gcc -O2 -g -pthread", "latency/programs/endings.c"));
    g_free(test_output("taskset -c $(cut -d' ' -f39 /proc/self/stat) sh -c 'while :; do :; done & "
                       "nice -n 10 collect -w on -O x.er ./program %s; kill $!'",
                       _i ? "broadcast" : "exit"));
    ck_assert_double_eq_tol(total_of("critical", ""), total_of("duration", ""), TIMING_ERROR / 10);
}
END_TEST

START_TEST(steps_follow_each_other_and_fit_a_terminal)
{
    g_free(test_output("collect -w on -O x.er sh -c 'work() { i=0; while [ $i -lt 60000 ]; do i=$((i + 1)); done; }; "
                       "(work); (work); seq 300000 | sort -r | gzip >/dev/null'"));
    g_autoptr(json_object) report = test_report("-critical x.er");
    json_object *rows = json_object_object_get(report, "rows");
    double end = 0;
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        json_object *row = json_object_array_get_idx(rows, i);
        ck_assert_double_eq_tol(number_in(row, "start"), end, TIMING_ERROR);
        end += number_in(row, "critical");
        const char *who = json_object_get_string(json_object_object_get(row, "who"));
        g_autofree char *pid = g_strdup_printf(", pid %.0f", number_in(row, "pid"));
        ck_assert_msg(!g_str_has_prefix(who, "sh -c") || g_str_has_suffix(who, pid), "%s", who);
    }
    g_autofree char *lines = test_output("script -qc 'stty cols 100; analyze -norc -critical x.er' /dev/null | "
                                         "sed '1,/-----/d' | grep -v analyze: | grep -c '[a-z]'");
    ck_assert_uint_eq(g_ascii_strtoull(lines, NULL, 10), json_object_array_length(rows));
}
END_TEST

static const char *const endings[] = {"exit", "pthread_exit", "cancel", "broadcast"};

// In each, `decisive` takes 0.3 s, and without it the run would take 0.1 s.
START_TEST(the_path_follows_the_thread_that_decided_the_end)
{
    ck_assert(build_program("gcc -O2 -g -pthread", "latency/programs/endings.c"));
    g_free(test_output("collect -w on -O x.er ./program %s", endings[_i]));
    g_autoptr(json_object) report = test_report("-metrics i.critical:i.total x.er");
    double decisive = test_cell(report, "decisive", "i.total");
    ck_assert_double_eq_tol(test_cell(report, "decisive", "i.critical"), decisive, TIMING_ERROR);
    ck_assert_double_gt(total_of("predicted", "-whatif decisive 0"), 0.09);
    ck_assert_double_lt(total_of("predicted", "-whatif decisive 0"), total_of("duration", "") - decisive / 2);
    g_autoptr(json_object) locks =
        test_report("-define 'held_up = sum(wakeup: EVT_TIME where WAKETYPE == WAKE_MUTEX)' -metrics held_up x.er");
    ck_assert_double_lt(test_cell(locks, "<Total>", "e.held_up"), decisive);
}
END_TEST

START_TEST(the_gains_of_python_name_its_functions)
{
    if (!can_run("/usr/bin/python3 -V", "python3 is not installed"))
        return;
    test_write_file("a.py", "import time\ndef slow(): time.sleep(0.2)\nslow()\n");
    g_free(test_output("collect -w on -O x.er /usr/bin/python3 -S a.py"));
    g_autoptr(json_object) gains = test_report("-gains x.er");
    ck_assert_double_gt(test_cell(gains, "slow", "none"), 0.2 - TIMING_ERROR);
    ck_assert_ptr_null(test_row(gains, "_PyEval_EvalFrameDefault"));
    ck_assert_ptr_null(test_row(gains, "Py_RunMain"));
}
END_TEST

static json_object *find_row(json_object *report, const char *name)
{
    json_object *row = test_row(report, name);
    ck_assert_msg(row, "no %s in %.2000s", name, json_object_to_json_string(report));
    return row;
}

static const char *text_in(json_object *report, const char *name, const char *column)
{
    return json_object_get_string(json_object_object_get(find_row(report, name), column));
}

START_TEST(a_semaphore_among_peers_is_a_lock)
{
    if (!build_program("gcc -O2 -g -pthread", "latency/programs/semaphore_lock.c"))
        return;
    g_free(test_output("collect -w on %s -O x.er ./program", _i ? "-s on" : ""));
    g_autoptr(json_object) locks = test_report("-locks x.er"), waits = test_report("-waits x.er");
    ck_assert_str_eq(text_in(locks, "take_row", "section"), "contention");
    ck_assert_str_eq(text_in(locks, "release_row", "role"), "holder");
    ck_assert_str_eq(text_in(locks, "await_work", "section"), "idle");
    ck_assert_str_eq(text_in(waits, "take_row", "waker_function"), "release_row");
    ck_assert_str_eq(text_in(waits, "take_row", "meanwhile"), "update_row");
}
END_TEST

START_TEST(the_summary_suggests_wakeups_and_then_leads_with_the_path)
{
    g_autofree char *without = test_output("collect -O a.er sh -c 'sleep 0.2; true' && analyze -norc -summary a.er");
    assert_contains(without, "collect -w on");
    g_autofree char *with = test_output("collect -w on -O x.er sh -c 'sleep 0.2; true' && analyze -norc -summary x.er");
    ck_assert_msg(g_regex_match_simple("Wall time.*\nCritical path", with, 0, 0), "%s", with);
    g_autoptr(TestRun) refused = test_run("analyze -norc -critical a.er");
    ck_assert_int_eq(refused->status, 2);
    assert_contains(refused->err, "collect -w on");
}
END_TEST

void add_program_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "programs");
    tcase_add_loop_test(tests, a_random_task_graph_gives_its_own_path_and_predictions, 1, 5);
    tcase_add_test(tests, the_chain_of_a_build_names_its_commands);
    tcase_add_test(tests, a_child_that_is_killed_in_a_wait_is_not_the_path);
    tcase_add_loop_test(tests, a_writer_waits_for_the_reader_of_a_full_pipe, 0, 2 * G_N_ELEMENTS(pipelines));
    tcase_add_test(tests, the_path_ends_with_the_command);
    tcase_add_loop_test(tests, the_path_is_as_long_as_the_run_on_a_busy_cpu, 0, 2);
    tcase_add_test(tests, steps_follow_each_other_and_fit_a_terminal);
    tcase_add_loop_test(tests, the_path_follows_the_thread_that_decided_the_end, 0, G_N_ELEMENTS(endings));
    tcase_add_test(tests, the_gains_of_python_name_its_functions);
    tcase_add_loop_test(tests, a_semaphore_among_peers_is_a_lock, 0, 2);
    tcase_add_test(tests, the_summary_suggests_wakeups_and_then_leads_with_the_path);
}
