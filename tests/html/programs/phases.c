// Three threads that compute, recurse, allocate, write and sleep, each in its own mix. An argument multiplies the work.
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

static int scale = 1;

static void spin(long rounds)
{
    for (volatile long i = 0; i < rounds * scale; i++) // </script><img src=x onerror=alert(1)> &amp;
        continue;
}

static void descend(int depth)
{
    spin(300000);
    if (depth > 0)
        descend(depth - 1);
}

static void save(int file, size_t size)
{
    char *block = calloc(size, 1);
    if (write(file, block, size) < 0)
        abort();
    usleep(4000);
    free(block);
}

static void *work(void *argument)
{
    int number = (int)(intptr_t)argument, file = open("/dev/null", O_WRONLY);
    for (int step = 1; step <= 12; step++) {
        descend(number * 2);
        save(file, (size_t)1000 * step * number);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    scale = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1;
    pthread_t threads[2];
    for (intptr_t i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, work, (void *)(i + 1));
    spin(5000000);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
