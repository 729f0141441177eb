// Calls that never return count for as long as they wait. With an argument, the program ends by SIGKILL.
#include "io/programs/counted.h"
#include "support/await.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>

typedef struct {
    const char *name;
    pthread_t thread;
    _Atomic pid_t tid;
    _Atomic double start;
} Waiter;

static int silent[2], full[2];
static sigjmp_buf escape;
static Waiter *signalled;

static void begin(Waiter *waiter)
{
    waiter->start = read_clock(CLOCK_MONOTONIC);
    waiter->tid = gettid();
}

FRAME static void *reading(void *waiter)
{
    begin(waiter);
    exit((int)read(silent[0], &waiter, 1) + 9);
}

FRAME static void *scanning(void *waiter)
{
    FILE *stream = fdopen(silent[0], "r");
    begin(waiter);
    exit(getc(stream) + 9);
}

FRAME static void *writing(void *waiter)
{
    static char plenty[1 << 20];
    begin(waiter);
    exit((int)write(full[1], plenty, sizeof plenty) + 9);
}

FRAME static void *cancelled(void *waiter)
{
    begin(waiter);
    exit((int)read(silent[0], &waiter, 1) + 9);
}

FRAME static void *jumping(void *waiter)
{
    begin(waiter);
    if (!sigsetjmp(escape, true))
        exit((int)read(silent[0], &waiter, 1) + 9);
    pause();
    return NULL;
}

// A stack with a signal's frame in it has no label.
FRAME static void handling(int number)
{
    require(write(STDOUT_FILENO, "", 0) == 0);
    begin(signalled);
    exit((int)read(silent[0], &number, 1) + 9);
}

static void *raising(void *waiter)
{
    signalled = waiter;
    raise(SIGUSR2);
    return NULL;
}

static void jump(int number)
{
    siglongjmp(escape, number);
}

static void expect_wait(const Waiter *waiter, const char *column)
{
    expect_timed(waiter->name, column, read_clock(CLOCK_MONOTONIC) - waiter->start);
    expect_count(waiter->name, "i.unfinished", 1);
}

int main(int count, char **arguments __attribute__((unused)))
{
    enum { READING, SCANNING, WRITING, CANCELLED, JUMPING, HANDLING, WAITERS };
    void *(*routines[])(void *) = {reading, scanning, writing, cancelled, jumping, raising};
    Waiter waiters[] = {{"reading"}, {"scanning"}, {"writing"}, {"cancelled"}, {"jumping"}, {"handling"}};
    require(pipe(silent) == 0 && pipe(full) == 0);
    signal(SIGUSR1, jump);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = handling}, NULL);
    for (int i = 0; i < WAITERS; i++) {
        pthread_create(&waiters[i].thread, NULL, routines[i], &waiters[i]);
        AWAIT(waiters[i].tid && blocking_call(waiters[i].tid) == (i == WRITING ? SYS_write : SYS_read));
    }
    usleep(300000);
    pthread_cancel(waiters[CANCELLED].thread);
    pthread_join(waiters[CANCELLED].thread, NULL);
    expect_wait(&waiters[CANCELLED], "i.ioreadtime");
    pthread_kill(waiters[JUMPING].thread, SIGUSR1);
    expect_wait(&waiters[JUMPING], "i.ioreadtime");
    usleep(300000);
    expect_wait(&waiters[READING], "i.ioreadtime");
    expect_wait(&waiters[SCANNING], "i.ioreadtime");
    expect_wait(&waiters[HANDLING], "i.ioreadtime");
    expect_wait(&waiters[WRITING], "i.iowritetime");
    if (count > 1)
        raise(SIGKILL);
    return 0;
}
