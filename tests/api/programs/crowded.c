// Short requests on a CPU that another process wants too, so that the slow ones are those that were preempted. Prints
// how long the thread waited for the CPU within requests, and how long it ran in the slow ones.
#include "support/measure.h"

#include <reckon.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

int main(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    require(sched_setaffinity(0, sizeof one, &one) == 0);
    pid_t rival = fork();
    if (rival == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (;;) {
        }
    }
    double waited = 0, ran = 0;
    for (int i = 0; i < 3000; i++) {
        reckon_region_begin("request");
        double start = read_clock(CLOCK_MONOTONIC), now = start;
        while (now - start < 100e-6)
            now = read_clock(CLOCK_MONOTONIC);
        reckon_region_end();
        waited += now - start > 1e-3 ? now - start - 100e-6 : 0;
        ran += now - start > 1e-3 ? 100e-6 : 0;
    }
    kill(rival, SIGKILL);
    printf("%.9f %.9f\n", waited, ran);
    return 0;
}
