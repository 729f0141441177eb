// Threads of every kind and length, each of which measures its own life.
#include "support/measure.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <threads.h>

enum { BRIEF_THREADS = 600 };

static double brief_cpu;
static sem_t done;

// A thread's life includes the wait before its first instruction.
static void expect_lifetime(const char *function, Account start)
{
    double life = account_since(start).total + start.user + start.system + start.wait;
    expect_within(function, "i.total", life, 0.005 + life / 100);
}

FRAME static void *mixed(void *unused)
{
    Account start = read_account();
    pthread_setname_np(pthread_self(), "mixer");
    for (int i = 0; i < 40; i++) {
        spin(0.003);
        usleep(7000);
    }
    expect_lifetime("mixed", start);
    return unused;
}

FRAME static int standard(__attribute__((unused)) void *unused)
{
    expect("standard", "i.totalcpu", spin(0.15));
    return 0;
}

FRAME static void notified(__attribute__((unused)) union sigval value)
{
    expect("notified", "i.totalcpu", spin(0.15));
    sem_post(&done);
}

FRAME static void *with_signals_blocked(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    expect("with_signals_blocked", "i.totalcpu", spin(0.15));
    pthread_exit(unused);
}

FRAME static void brief_work(void)
{
    brief_cpu += spin(0.0005);
}

FRAME static void *brief(void *unused)
{
    brief_work();
    return unused;
}

FRAME static void *outliving_main(void *unused)
{
    pause();
    return unused;
}

static void run(void *(*routine)(void *))
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, routine, NULL) == 0);
    pthread_join(thread, NULL);
}

int main(void)
{
    // First, so that libc makes the process's first thread by itself.
    timer_t timer;
    sem_init(&done, 0, 0);
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = notified},
                 &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
    sem_wait(&done);

    pthread_t idle;
    double idle_since = read_clock(CLOCK_MONOTONIC);
    pthread_create(&idle, NULL, outliving_main, NULL);
    run(mixed);
    run(with_signals_blocked);
    thrd_t thread;
    thrd_create(&thread, standard, NULL);
    thrd_join(thread, NULL);
    for (int i = 0; i < BRIEF_THREADS; i++)
        run(brief);
    // They may start in step with the tick, and then their time is not divided further.
    expect_within("brief", "i.totalcpu", brief_cpu, brief_cpu / 3);
    require(setgid(getgid()) == 0); // glibc does this with the signal that samples use
    double idle_for = read_clock(CLOCK_MONOTONIC) - idle_since;
    expect_within("outliving_main", "i.total", idle_for, 0.005 + idle_for / 100);
    return 0;
}
