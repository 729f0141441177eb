// A loop of two steps that keeps step with any tick, in the form that the argument names. What the samples cannot
// divide stays undivided, so no step may get more than its own time.
#include "support/measure.h"

#include <math.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

enum { ROUNDS = 90, ROUND_NANOSECONDS = 20000000 };
#define STEP 0.0018
#define PERIOD 0.004 // of the samples

static bool calls_kernel;
static double in_first, in_second;

static inline __attribute__((always_inline)) void work(double *sum, bool in_kernel)
{
    double cpu = thread_cpu();
    for (double until = read_clock(CLOCK_MONOTONIC) + STEP; read_clock(CLOCK_MONOTONIC) < until;)
        for (volatile int count = 0; count < (in_kernel ? 1 : 1000); count = count + 1)
            require(!in_kernel || stat("/proc/self/../self/../self", &(struct stat){0}) == 0);
    *sum += thread_cpu() - cpu;
}

FRAME static void first_step(void)
{
    work(&in_first, false);
}

FRAME static void second_step(void)
{
    work(&in_second, calls_kernel);
}

FRAME static void *job(void *unused)
{
    first_step();
    second_step();
    return unused;
}

static void expect_at_most(const char *function, double cpu)
{
    expect_within(function, "i.totalcpu", 0, cpu + 4 * sqrt(cpu * PERIOD) + 2 * PERIOD);
}

int main(int count, char **arguments)
{
    require(count == 2);
    calls_kernel = strcmp(arguments[1], "kernel") == 0;
    unsigned seed = 1;
    struct timespec next;
    clock_gettime(CLOCK_MONOTONIC, &next);
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t thread;
        if (strcmp(arguments[1], "threads") == 0)
            require(pthread_create(&thread, NULL, job, NULL) == 0 && pthread_join(thread, NULL) == 0);
        else
            job(NULL);
        for (int event = 0; strcmp(arguments[1], "events") == 0 && event < 25; event++)
            usleep(rand_r(&seed) % 500);
        next.tv_nsec += ROUND_NANOSECONDS;
        next.tv_sec += next.tv_nsec / 1000000000;
        next.tv_nsec %= 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
    }
    expect_at_most("first_step", in_first);
    expect_at_most("second_step", in_second);
    double cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    expect_within("<Total>", "i.totalcpu", cpu, cpu / 100 + PERIOD);
    return 0;
}
