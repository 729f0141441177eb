// Says how long it spent in each region.
#include "support/measure.h"

#include <pthread.h>
#include <reckon.h>

FRAME static double compute(const char *region, double seconds)
{
    reckon_region_begin(region);
    double time = spin(seconds);
    reckon_region_end();
    return time;
}

FRAME static double rest(const char *region, int microseconds)
{
    reckon_region_begin(region);
    Account account = ACCOUNT_OF(usleep(microseconds));
    reckon_region_end();
    return account.blocked;
}

FRAME static void hidden(void)
{
    spin(0.0007);
}

FRAME static uint64_t request(void)
{
    return reckon_async_submit();
}

static double in_short_threads;

static void *short_thread(void *ticket)
{
    reckon_async_begin(*(uint64_t *)ticket);
    in_short_threads += compute("short", 0.002);
    reckon_async_end();
    return NULL;
}

int main(void)
{
    double one = 0, three = 0, shown = 0;
    // Shorter than a kernel tick, and of no fixed length, so as not to fall in step with the samples.
    for (int i = 0; i < 250; i++) {
        one += compute("one", 0.0008 * drand48());
        three += compute("three", 0.0024 * drand48());
        shown += compute("shown", 0.0014 * drand48());
        reckon_pause();
        hidden();
        reckon_resume();
    }
    double nap = rest("nap", 100000), sleep = rest("sleep", 200000);
    for (int i = 0; i < 100; i++) {
        pthread_t thread;
        uint64_t ticket = request();
        pthread_create(&thread, NULL, short_thread, &ticket);
        pthread_join(thread, NULL);
    }
    printf("one totalcpu %f\nthree totalcpu %f\nshown totalcpu %f\nshort totalcpu %f\nnap sleep %f\nsleep sleep %f\n",
           one, three, shown, in_short_threads, nap, sleep);
}
