// The programs of bench/overhead. Each works 16 calls deep, and prints one figure.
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
    static void *volatile blocks[LIVE_BLOCKS];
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

static void time_each(Work *work, long count)
{
    uint64_t state = 1;
    double start = now();
    for (long i = 0; i < count; i++) {
        state = state * 0xd1342543de82ef95 + 1;
        descend(DEPTH, state >> 20, work);
    }
    printf("figure %f\n", (now() - start) / (double)count);
}

int main(int count, char **arguments)
{
    const char *kind = count > 1 ? arguments[1] : "";
    zeros = open("/dev/zero", O_RDONLY);
    if (strcmp(kind, "clock") == 0)
        descend(DEPTH, 0, watch_the_clock);
    else if (strcmp(kind, "heap") == 0)
        time_each(replace_a_block, 1000000);
    else if (strcmp(kind, "io") == 0)
        time_each(read_a_little, 200000);
    else if (strcmp(kind, "lock") == 0)
        time_each(lock_and_unlock, 2000000);
    else
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}
