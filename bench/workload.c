// The programs that bench/run profiles, each 16 calls deep: workload clock|idle|heap|io|lock [COUNT [THREADS]]
// For idle, COUNT is in seconds.
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

enum { DEPTH = 16, CALL_SITE_BITS = 10, LIVE_BLOCKS = 1 << 14, SHORTEST_INTERRUPTION = 500 };

typedef void Work(uint64_t bits);

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

// The two calls make 2^CALL_SITE_BITS distinct stacks.
FRAME static void descend(int depth, uint64_t bits, Work *work)
{
    if (depth == 0) {
        work(bits);
    } else if (depth <= CALL_SITE_BITS && bits >> depth & 1) {
        descend(depth - 1, bits, work);
        __asm__ volatile("# one call site");
    } else {
        descend(depth - 1, bits, work);
        __asm__ volatile("# another");
    }
    __asm__ volatile("");
}

// Wall time is too noisy to show 1%, so this adds up the gaps between readings of the clock.
static void watch_the_clock(__attribute__((unused)) uint64_t bits)
{
    double start = now(), last = start, interrupted = 0;
    while (last - start < 5e8) {
        double next = now();
        interrupted += next - last > SHORTEST_INTERRUPTION ? next - last : 0;
        last = next;
    }
    printf("figure %f\n", 100 * interrupted / (last - start));
}

static void replace_a_block(uint64_t bits)
{
    static _Thread_local void *volatile blocks[LIVE_BLOCKS];
    size_t index = (bits >> 12) % LIVE_BLOCKS;
    free(blocks[index]);
    blocks[index] = malloc(8 + (bits >> 28) % 400);
}

static int zeros;

static void read_a_little(__attribute__((unused)) uint64_t bits)
{
    char bytes[64];
    if (read(zeros, bytes, sizeof bytes) < 0)
        abort();
}

static void lock_and_unlock(__attribute__((unused)) uint64_t bits)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
}

static Work *chosen;
static long repeats;

static void *repeat(__attribute__((unused)) void *unused)
{
    uint64_t state = 1;
    for (long i = 0; i < repeats; i++) {
        state = state * 0xd1342543de82ef95 + 1;
        descend(DEPTH, state >> 20, chosen);
    }
    return NULL;
}

static long doze_seconds;

// Half of that time, give or take a quarter of a second.
static void doze(__attribute__((unused)) uint64_t bits)
{
    static _Atomic unsigned turns;
    usleep(doze_seconds * 500000 - 250000 + turns++ * 7919 % 500000);
}

static void share_out(Work *work, long count, long threads)
{
    pthread_t *others = calloc(threads, sizeof *others);
    chosen = work;
    repeats = count / threads;
    for (long i = 1; i < threads; i++)
        if (!others || pthread_create(&others[i], NULL, repeat, NULL) != 0)
            abort();
    repeat(NULL);
    for (long i = 1; i < threads; i++)
        pthread_join(others[i], NULL);
    free(others);
}

int main(int argc, char **argv)
{
    const char *kind = argc > 1 ? argv[1] : "";
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 1, threads = argc > 3 ? strtol(argv[3], NULL, 10) : 1;
    zeros = open("/dev/zero", O_RDONLY);
    if (count < 1 || threads < 1)
        return EXIT_FAILURE;
    doze_seconds = count;
    if (strcmp(kind, "clock") == 0)
        share_out(watch_the_clock, 1, 1);
    else if (strcmp(kind, "idle") == 0)
        share_out(doze, 2 * threads, threads);
    else if (strcmp(kind, "heap") == 0)
        share_out(replace_a_block, count, threads);
    else if (strcmp(kind, "io") == 0)
        share_out(read_a_little, count, threads);
    else if (strcmp(kind, "lock") == 0)
        share_out(lock_and_unlock, count, threads);
    else
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}
