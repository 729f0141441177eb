// A loop whose period is no multiple of a tick. A tick that hits its brief step has always hit the round before, just
// a little CPU time earlier. Prints the CPU time of that step.
#include "support/measure.h"

enum { ROUNDS = 300, ROUND_NANOSECONDS = 5685000 };

static inline __attribute__((always_inline)) void compute(double seconds)
{
    for (double until = read_clock(CLOCK_MONOTONIC) + seconds; read_clock(CLOCK_MONOTONIC) < until;)
        for (volatile int count = 0; count < 1000; count = count + 1) {
        }
}

FRAME static void brief_step(void)
{
    compute(0.0006);
}

FRAME static void long_step(void)
{
    compute(0.0017);
}

int main(void)
{
    struct timespec next;
    clock_gettime(CLOCK_MONOTONIC, &next);
    double brief = 0;
    for (int round = 0; round < ROUNDS; round++) {
        next.tv_nsec += ROUND_NANOSECONDS;
        next.tv_sec += next.tv_nsec / 1000000000;
        next.tv_nsec %= 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
        brief -= read_clock(CLOCK_THREAD_CPUTIME_ID);
        brief_step();
        brief += read_clock(CLOCK_THREAD_CPUTIME_ID);
        long_step();
    }
    printf("%f\n", brief);
    return 0;
}
