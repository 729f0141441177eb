// Allocates and writes through a wrapper, whose name and share of the work differ from build to build.
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef WRAPPER
#define WRAPPER wrap_old
#define ROUNDS 3
#else
#define ROUNDS 5
#line 100
#endif

static void *volatile kept;
static int sink;

static void load(size_t size)
{
    kept = malloc(size);
    if (write(sink, kept ? "0123456789" : "", size / 1000) < 0)
        abort();
}

static void WRAPPER(size_t size)
{
    kept = malloc(70);
    load(size);
    load(size + 1000);
}

static void *work(void *unused)
{
    for (int i = 0; i < ROUNDS; i++)
        WRAPPER(2000);
    kept = malloc(300);
    return unused;
}

int main(void)
{
    pthread_t thread;
    sink = open("/dev/null", O_WRONLY);
    WRAPPER(4000);
    load(7000);
    kept = malloc(10);
    return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
}
