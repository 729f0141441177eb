// Waits that the program times itself, and prints. With an argument, that many brief threads and then a slow one.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void blink(void)
{
    usleep(3000);
}

// The recorder writes a wait of over a second as several packets.
static void doze(void)
{
    usleep(1100000);
}

static void *brief(void *unused)
{
    for (int i = 0; i < 3; i++)
        usleep(1000);
    return unused;
}

static void *slow(void *unused)
{
    prctl(PR_SET_NAME, "slowest");
    usleep(1000000);
    return unused;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        long count = strtol(argv[1], NULL, 10);
        pthread_t *threads = calloc(count + 1, sizeof *threads);
        for (long i = 0; i <= count; i++)
            pthread_create(&threads[i], NULL, i < count ? brief : slow, NULL);
        for (long i = 0; i <= count; i++)
            pthread_join(threads[i], NULL);
        free(threads);
        return 0;
    }
    char *kept = malloc(1000000);
    double start = now();
    doze();
    double middle = now();
    blink();
    printf("{\"doze\": %f, \"blink\": %f}\n", middle - start, now() - middle);
    free(malloc(50000000));
    usleep(100000);
    free(kept);
    return 0;
}
