// Waits that a signal handler interrupts, jumps out of, or that a cancellation ends.
#include "support/measure.h"

#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>

enum { ROUNDS = 100 };

static double handled, jumped, cancelled, since;
static sigjmp_buf escape;
static sem_t is_waiting;

static double now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

FRAME static void in_handler(__attribute__((unused)) int number)
{
    double start = now();
    usleep(2000); // NOLINT(bugprone-signal-handler): it is only a system call
    handled += now() - start;
}

FRAME static void interrupted(void)
{
    ualarm(2000, 0);
    usleep(20000);
}

static void jump(__attribute__((unused)) int number)
{
    siglongjmp(escape, 1);
}

FRAME static void timed_out(void)
{
    if (!sigsetjmp(escape, true)) {
        ualarm(3000, 0);
        pause();
    }
}

static void note_cancellation(__attribute__((unused)) void *unused)
{
    cancelled += now() - since;
}

FRAME static void doomed(void)
{
    since = now();
    sem_post(&is_waiting);
    pause();
}

static void *run(void *unused)
{
    pthread_cleanup_push(note_cancellation, NULL);
    doomed();
    pthread_cleanup_pop(0);
    return unused;
}

int main(void)
{
    signal(SIGALRM, in_handler);
    double start = now();
    for (int i = 0; i < ROUNDS; i++)
        interrupted();
    expect("interrupted", "i.total", now() - start);
    expect("in_handler", "i.total", handled);

    signal(SIGALRM, jump);
    start = now();
    for (int i = 0; i < ROUNDS; i++)
        timed_out();
    jumped = now() - start;
    expect("timed_out", "i.total", jumped);

    sem_init(&is_waiting, 0, 0);
    for (int i = 0; i < ROUNDS; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, run, NULL);
        sem_wait(&is_waiting);
        usleep(4000);
        pthread_cancel(thread);
        pthread_join(thread, NULL);
    }
    expect("doomed", "i.total", cancelled);
    return 0;
}
