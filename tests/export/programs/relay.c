// Hands work to a thread by a ticket, and meanwhile computes, sleeps, allocates and writes known amounts.
#include <fcntl.h>
#include <pthread.h>
#include <reckon.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline, used))

static volatile unsigned long sink;
static void *volatile block;

static inline __attribute__((always_inline)) void spin(void)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (int i = 0; i < 100000; i++)
            sink += i;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < 60000000);
}

static OWN_FRAME void descend(int levels)
{
    if (levels > 0)
        descend(levels - 1);
    else
        spin();
    sink++;
}

static OWN_FRAME void *serve(void *ticket)
{
    pthread_setname_np(pthread_self(), "w\"ö;rk,er'");
    reckon_async_begin(*(uint64_t *)ticket);
    spin();
    reckon_async_end();
    return NULL;
}

static OWN_FRAME void submit(uint64_t *ticket)
{
    *ticket = reckon_async_submit();
}

int main(int argc, char **argv)
{
    uint64_t ticket = 0;
    pthread_t worker;
    submit(&ticket);
    pthread_create(&worker, NULL, serve, &ticket);
    descend(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 3);
    usleep(100000);
    int fd = open("out \"1\";é", O_WRONLY | O_CREAT, 0600);
    for (int i = 0; i < 7; i++) {
        block = malloc(1000);
        sink += write(fd, "12345", 5);
    }
    return pthread_join(worker, NULL);
}
