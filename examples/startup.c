// A service that starts slowly. It builds its index on one thread, while another asks a server for its settings.
// Usage: startup [SETTINGS_PER_REQUEST]
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { SETTINGS = 40, ROUND_TRIP_US = 25000 };

static double cpu_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

// Stands for real work.
#define COMPUTE(seconds)                                               \
    for (double end = cpu_seconds() + (seconds); cpu_seconds() < end;) \
        for (volatile int i = 0; i < 100000; i++) {                    \
        }

static __attribute__((noinline)) void *build_index(void *unused)
{
    COMPUTE(0.4)
    return unused;
}

static __attribute__((noinline)) void *fetch_settings(void *per_request)
{
    for (int fetched = 0; fetched < SETTINGS; fetched += *(int *)per_request)
        usleep(ROUND_TRIP_US);
    return NULL;
}

static __attribute__((noinline)) void warm_up(void)
{
    COMPUTE(0.1)
}

int main(int argc, char **argv)
{
    int per_request = argc > 1 && atoi(argv[1]) > 0 ? atoi(argv[1]) : 1;
    pthread_t indexer, fetcher;
    pthread_create(&indexer, NULL, build_index, NULL);
    pthread_create(&fetcher, NULL, fetch_settings, &per_request);
    pthread_join(indexer, NULL);
    pthread_join(fetcher, NULL);
    warm_up();
    puts("ready");
    return 0;
}
