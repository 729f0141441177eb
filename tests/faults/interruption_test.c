// Recordings that end at a random moment give right numbers, a warning that says what is missing, or a refusal.
#include "faults/suite.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STEPS = 600, BLOCK_BYTES = 100, STATUS = 3, LEAST_LIFE_MS = 1200, START_MS = 40, DISKS = 12 };

// The last three are in the order in which `collect` forks them.
enum { COLLECT = 1, RECORDER = 2, WITNESS = 4, PROGRAM = 8, EVERYONE = 15 };

static bool mentions(const char *text, const char *pattern)
{
    return g_regex_match_simple(pattern, text, 0, 0);
}

static long steps_taken(int run)
{
    g_autofree char *path = g_strdup_printf("%d.steps", run);
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    return status.st_size;
}

// `loss` matches the messages that may excuse missing data, or is NULL. Returns whether the numbers were whole.
static bool assert_truthful(int run, const char *loss, double longest_life)
{
    g_autoptr(TestRun) result = test_run("analyze -printmode json -metrics i.total:i.heapalloccnt:i.heapallocbytes:"
                                         "i.heapleakcnt:i.iowritecnt:i.iowritebytes:i.syncn %d.er",
                                         run);
    bool is_excused = loss && mentions(result->err, loss);
    if (result->status != 0) {
        ck_assert_msg(result->status == 2 && is_excused && !*result->out, "run %d: %d, %s", run, result->status,
                      result->err);
        return false;
    }
    g_autoptr(json_object) report = json_tokener_parse(result->out);
    double truth = (double)steps_taken(run), blocks = test_cell_or_zero(report, "step", "i.heapalloccnt");
    double writes = test_cell_or_zero(report, "step", "i.iowritecnt"),
           locks = test_cell_or_zero(report, "step", "i.syncn");
    double life = test_cell(report, "<Total>", "i.total");
    // A death may fall inside a step.
    bool is_whole = blocks >= truth && locks >= truth && writes >= truth - 1 && life >= (truth - 1) * 0.002;
    bool is_sound = blocks <= truth + 1 && writes <= truth && locks <= blocks && writes <= locks &&
                    blocks <= writes + 1 && life <= longest_life &&
                    test_cell_or_zero(report, "step", "i.heapallocbytes") == BLOCK_BYTES * blocks &&
                    test_cell_or_zero(report, "step", "i.heapleakcnt") == blocks &&
                    test_cell_or_zero(report, "step", "i.iowritebytes") == writes;
    ck_assert_msg(is_sound && (is_whole || is_excused),
                  "run %d took %g steps, and has %g blocks, %g locks, %g writes, %g s: %s", run, truth, blocks, locks,
                  writes, life, result->err);
    return is_whole;
}

static double seconds_since(int64_t start)
{
    return (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
}

// Returns those that were there to be killed.
static int kill_some(pid_t collect, int victims)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/children", collect, collect), *children = NULL;
    g_file_get_contents(path, &children, NULL, NULL);
    int killed = victims & COLLECT && kill(collect, SIGKILL) == 0 ? COLLECT : 0;
    char *rest = children;
    for (int role = RECORDER; rest && role <= PROGRAM; role *= 2) {
        pid_t child = (pid_t)strtol(rest, &rest, 10);
        if (child > 0 && (victims & role) && kill(child, SIGKILL) == 0)
            killed |= role;
    }
    return killed;
}

// In a process of its own, which outwaits all that `collect` leaves behind.
static void record_and_kill(int victims, int delay_ms)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    g_autofree char *command =
        g_strdup_printf("exec collect " ALL_TRACES " -a off -o %d.er ./program %d >%d.steps 2>%d.said", victims, STEPS,
                        victims, victims);
    g_autofree char *steps = g_strdup_printf("%d.steps", victims);
    close(creat(steps, 0666));
    pid_t collect = fork();
    if (collect == 0)
        _exit(execlp("sh", "sh", "-c", command, NULL));
    g_usleep(delay_ms * 1000L);
    int killed = kill_some(collect, victims), status = 0;
    waitpid(collect, &status, 0);
    while (wait(NULL) > 0) {
    }
    // `collect` ends as the program does, unless that never ran.
    bool is_right =
        WIFSIGNALED(status) ? killed & (COLLECT | PROGRAM) : WEXITSTATUS(status) == STATUS || steps_taken(victims) == 0;
    _exit(is_right ? killed : EVERYONE + 1);
}

START_TEST(any_of_the_processes_may_be_killed_at_any_moment)
{
    ck_assert(build_program("cc -O1 -g", "faults/programs/steady.c"));
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    int64_t start = g_get_monotonic_time();
    pid_t runs[EVERYONE + 1];
    for (int victims = 1; victims <= EVERYONE; victims++) {
        int delay_ms = g_rand_int_range(random, 0, g_rand_int_range(random, 0, 4) ? LEAST_LIFE_MS : START_MS);
        if ((runs[victims] = fork()) == 0)
            record_and_kill(victims, delay_ms);
    }
    for (int victims = 1; victims <= EVERYONE; victims++) {
        int status;
        ck_assert_int_eq(waitpid(runs[victims], &status, 0), runs[victims]);
        ck_assert_msg(WIFEXITED(status) && WEXITSTATUS(status) <= EVERYONE, "run %d ended wrongly", victims);
        int killed = WEXITSTATUS(status);
        long steps = steps_taken(victims);
        ck_assert_msg((killed & PROGRAM) || steps == 0 || steps == STEPS, "run %d disturbed the program", victims);
        const char *loss = steps == 0 && killed ? "analyze: ." : killed & (COLLECT | RECORDER) ? "killed" : NULL;
        assert_truthful(victims, loss, seconds_since(start));
    }
}

// The archive needs megabytes, and the rest some pages.
START_TEST(the_disk_may_fill_at_any_moment)
{
    if (!can_run("unshare -rm true", "namespaces are not allowed"))
        return;
    ck_assert(build_program("cc -O1 -g", "faults/programs/steady.c"));
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autoptr(GString) script = g_string_new(
        "record() { mkdir $1; mount -t tmpfs -o size=$2 none $1; collect " ALL_TRACES " -a $3 -o $1/x.er ./program $4 "
        ">$1.steps 2>$1.said; echo $? >$1.status; cp -r $1/x.er $1.er; }\n");
    for (int run = 0; run < DISKS; run++)
        g_string_append_printf(script, "record %d %dk %s %d &\n", run,
                               4 * (run + 1 + g_rand_int_range(random, 0, run + 1)), run % 3 == 2 ? "src" : "off",
                               STEPS);
    test_write_file("script", g_string_append(script, "wait\n")->str);
    int64_t start = g_get_monotonic_time();
    g_free(test_output("unshare -rm sh script"));
    int cut = 0;
    for (int run = 0; run < DISKS; run++) {
        g_autofree char *said = test_output("cat %d.status %d.said", run, run);
        long status = strtol(said, NULL, 10), steps = steps_taken(run);
        ck_assert_msg(status == STATUS ? steps == STEPS : status == 125 && steps == 0, "run %d: %s", run, said);
        if (assert_truthful(run, steps ? "could not write|could not be written" : "analyze: .", seconds_since(start)))
            continue;
        assert_contains(said, "No space left on device");
        cut += steps > 0;
    }
    ck_assert_int_gt(cut, 0);
}

void add_interruption_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "interruption");
    tcase_add_loop_test(tests, any_of_the_processes_may_be_killed_at_any_moment, 0, count_seeds());
    tcase_add_loop_test(tests, the_disk_may_fill_at_any_moment, 0, count_seeds());
}
