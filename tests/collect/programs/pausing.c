// Sends SIGUSR1 to itself, its parent or its group, as the first letter of its argument says, around the work that is
// to be recorded. Two more threads sleep and compute all along.
#include "support/measure.h"

#include <pthread.h>
#include <signal.h>

static volatile bool done;

static FRAME void *sleeping(void *unused)
{
    pause();
    return unused;
}

static FRAME void *computing(void *unused)
{
    while (!done) {
    }
    return unused;
}

static FRAME void hidden(void)
{
    spin(0.05);
    usleep(100000);
}

static FRAME void shown(void)
{
    spin(0.1);
    usleep(100000);
}

int main(int count, char **arguments)
{
    require(count == 2);
    pid_t target = arguments[1][0] == 's' ? getpid() : arguments[1][0] == 'p' ? getppid() : 0;
    pthread_t sleeper, computer;
    pthread_create(&sleeper, NULL, sleeping, NULL);
    pthread_create(&computer, NULL, computing, NULL);
    double recorded = 0;
    for (int round = 0; round < 2; round++) {
        hidden();
        recorded -= read_clock(CLOCK_MONOTONIC);
        kill(target, SIGUSR1);
        shown();
        recorded += read_clock(CLOCK_MONOTONIC);
        kill(target, SIGUSR1);
    }
    hidden();
    done = true;
    pthread_join(computer, NULL);
    expect("shown", "i.total", recorded);
    expect("hidden", "i.total", 0);
    expect("sleeping", "i.total", recorded);
    expect("<Total>", "i.total", 3 * recorded);
    return 0;
}
