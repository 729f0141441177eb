// Lives of threads and processes in which time is easily lost or misplaced. The argument names one.
#include "support/measure.h"

#include <grp.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { SLEEPERS = 300, EXCHANGES = 20000, CHILDREN = 100 };

static char *self;
static _Atomic long lived_microseconds;

static double now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static void expect_lives(const char *function)
{
    double lived = (double)lived_microseconds / 1e6;
    expect_within(function, "i.total", lived, 0.02 + lived / 50);
}

static FRAME void *sleeper(void *number)
{
    double start = now();
    usleep(500000 + 1000 * (long)number);
    lived_microseconds += (long)((now() - start) * 1e6);
    return NULL;
}

static void sleepers(void)
{
    pthread_t threads[SLEEPERS];
    for (long i = 0; i < SLEEPERS; i++)
        pthread_create(&threads[i], NULL, sleeper, (void *)i);
    for (long i = 0; i < SLEEPERS; i++)
        pthread_join(threads[i], NULL);
    expect_lives("sleeper");
    expect_timed("sleeper", "i.sleep", (double)lived_microseconds / 1e6);
}

static Account players[2];

static FRAME void *player(void *side)
{
    static _Atomic int turn;
    int me = side != NULL;
    Account start = read_account();
    for (int i = 0; i < EXCHANGES; i++) {
        while (turn != me)
            syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, !me, NULL);
        for (volatile int count = 0; count < 10000; count = count + 1) {
        }
        turn = !me;
        syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, 1);
    }
    players[me] = account_since(start);
    return NULL;
}

static void ping_pong(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, player, &thread);
    player(NULL);
    pthread_join(thread, NULL);
    expect("player", "i.total", players[0].total + players[1].total);
    expect("player", "i.wait", players[0].wait + players[1].wait);
    expect("player", "i.condwait", players[0].blocked + players[1].blocked);
    expect("player", "i.mutexwait", 0);
}

static FRAME void napping(void)
{
    expect_timed("napping", "i.sleep", ACCOUNT_OF(usleep(300000)).blocked);
}

static FRAME void working(void)
{
    expect("working", "i.totalcpu", spin(0.2));
}

static void plain(void)
{
    napping();
    working();
}

static FRAME void *survivor(void *main_thread)
{
    require(pthread_join((pthread_t)main_thread, NULL) == 0);
    plain();
    return NULL;
}

static void main_leaves(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, survivor, (void *)pthread_self());
    pthread_exit(NULL);
}

static FRAME void *replacing(void *unused)
{
    expect("replacing", "i.totalcpu", spin(0.2));
    execl(self, self, "plain", NULL);
    return unused;
}

static void thread_execs(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, replacing, NULL);
    pthread_join(thread, NULL);
}

static void raw_exec(void)
{
    syscall(SYS_execve, self, (char *[]){self, "plain", NULL}, environ);
}

static void other_user(void)
{
    require(getuid() != 0 || (setgroups(0, NULL) == 0 && setgid(65534) == 0 && setuid(65534) == 0));
    plain();
}

static void not_dumpable(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    working();
    expect("<Total>", "i.sleep", ACCOUNT_OF(usleep(300000)).blocked);
}

static FRAME void brief_child(void)
{
    spin(0.003);
}

static void short_children(void)
{
    for (int i = 0; i < CHILDREN; i++) {
        if (fork() == 0) {
            brief_child();
            _exit(0);
        }
        if (i % 4 == 3)
            while (wait(NULL) > 0) {
            }
    }
    // Each child is a piece of its own, and may lose half a period at its end.
    expect_within("brief_child", "i.totalcpu", CHILDREN * 0.003, CHILDREN * 0.0005);
}

int main(int count, char **arguments)
{
#define CASE(name)  \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(plain),    CASE(sleepers),   CASE(ping_pong),    CASE(main_leaves),   CASE(thread_execs),
                 CASE(raw_exec), CASE(other_user), CASE(not_dumpable), CASE(short_children)};
    self = arguments[0];
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (count > 1 && strcmp(arguments[1], cases[i].name) == 0)
            cases[i].run();
    return 0;
}
