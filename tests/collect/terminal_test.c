// Signals and job control, with the test as the shell of a pseudo-terminal.
#include "collect/collect_tests.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    int keyboard;
    pid_t collect; // leads the foreground group
    pid_t program;
} Job;

// A group's leader cannot start a session, and Check makes each test one.
static void become_shell(int keyboard)
{
    ck_assert_int_eq(setpgid(0, getpgid(getppid())), 0);
    ck_assert_int_gt(setsid(), 0);
    ck_assert_int_eq(grantpt(keyboard) | unlockpt(keyboard), 0);
    ck_assert_int_eq(dup2(open(ptsname(keyboard), O_RDWR | O_CLOEXEC), STDIN_FILENO), STDIN_FILENO);
    signal(SIGHUP, SIG_IGN);
}

static Job start_job(const char *manner)
{
    ck_assert(build_program("cc -O2 -g", "collect/programs/listener.c"));
    Job job = {.keyboard = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)};
    become_shell(job.keyboard);
    int output[2];
    ck_assert_int_eq(pipe2(output, O_CLOEXEC), 0);
    job.collect = fork();
    if (job.collect == 0) {
        signal(SIGTTOU, SIG_IGN);
        setpgid(0, 0);
        tcsetpgrp(STDIN_FILENO, getpid());
        for (int number = 1; number < NSIG; number++)
            signal(number, SIG_DFL);
        dup2(output[1], STDOUT_FILENO);
        dup2(STDIN_FILENO, STDERR_FILENO);
        _exit(execlp("collect", "collect", "-o", "x.er", "./program", manner, NULL));
    }
    close(output[1]);
    char line[32] = "";
    ck_assert_int_gt(read(output[0], line, sizeof line - 1), 0);
    job.program = (pid_t)strtol(line, NULL, 10);
    return job;
}

static void type(const Job *job, char letter)
{
    ck_assert_int_eq(write(job->keyboard, &(char){letter & 0x1f}, 1), 1);
}

static int next_status(const Job *job)
{
    int status;
    ck_assert_int_eq(waitpid(job->collect, &status, WUNTRACED), job->collect);
    return status;
}

static void assert_ends_with(const Job *job, int status)
{
    ck_assert_int_eq(next_status(job), status);
    g_autoptr(TestRun) run = test_run("analyze -metrics total x.er");
    ck_assert_str_eq(run->err, "");
    assert_contains(run->out, "main");
}

START_TEST(control_c_ends_the_program)
{
    Job job = start_job(_i ? "leader" : "");
    type(&job, 'C');
    assert_ends_with(&job, W_EXITCODE(0, SIGINT));
}

START_TEST(sigterm_ends_the_program)
{
    Job job = start_job("");
    kill(_i ? -job.collect : job.collect, SIGTERM);
    assert_ends_with(&job, W_EXITCODE(0, SIGTERM));
}

START_TEST(control_z_stops_the_job_until_it_is_continued)
{
    static const char *const manners[] = {"", "tidy", "leader"};
    Job job = start_job(manners[_i]);
    for (int round = 0; round < 3; round++) {
        type(&job, 'Z');
        ck_assert_int_eq(next_status(&job), W_STOPCODE(SIGTSTP));
        kill(-job.collect, SIGCONT);
        kill(job.collect, SIGRTMIN);
        g_free(test_output(UNTIL("! grep -q '^State:.T' /proc/%d/status"), job.program));
    }
    kill(job.collect, SIGRTMIN + 1);
    assert_ends_with(&job, W_EXITCODE(3, 0));
}

START_TEST(a_stopped_program_that_is_killed_ends_the_job)
{
    Job job = start_job("");
    kill(job.program, SIGTSTP);
    ck_assert_int_eq(next_status(&job), W_STOPCODE(SIGTSTP));
    kill(job.program, SIGKILL);
    assert_ends_with(&job, W_EXITCODE(0, SIGKILL));
}

START_TEST(a_program_in_a_group_of_its_own_reads_the_terminal)
{
    Job job = start_job("reader");
    type(&job, 'J');
    assert_ends_with(&job, W_EXITCODE('\n', 0));
}

// Real-time signals queue, so a second copy cannot hide in the first.
START_TEST(each_signal_arrives_once)
{
    Job job = start_job(_i ? "leader" : "");
    for (int round = 0; round < 10; round++) {
        kill(-job.collect, SIGRTMIN);
        kill(job.collect, SIGRTMIN);
    }
    kill(job.collect, SIGRTMIN + 1);
    assert_ends_with(&job, W_EXITCODE(20, 0));
}

void add_terminal_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "terminal");
    tcase_add_loop_test(tests, control_c_ends_the_program, 0, 2);
    tcase_add_loop_test(tests, sigterm_ends_the_program, 0, 2);
    tcase_add_loop_test(tests, control_z_stops_the_job_until_it_is_continued, 0, 3);
    tcase_add_test(tests, a_stopped_program_that_is_killed_ends_the_job);
    tcase_add_test(tests, a_program_in_a_group_of_its_own_reads_the_terminal);
    tcase_add_loop_test(tests, each_signal_arrives_once, 0, 2);
}
