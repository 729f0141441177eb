// Allocates blocks whose sizes tell where each was made, among regions, tickets, pauses and forks.
#include "support/measure.h"

#include <errno.h>
#include <pthread.h>
#include <reckon.h>
#include <string.h>
#include <sys/wait.h>

static void *volatile last;

FRAME static void allocate(size_t size)
{
    last = malloc(size);
}

FRAME static uint64_t request(void)
{
    return reckon_async_submit();
}

FRAME static uint64_t follow_up(void)
{
    return reckon_async_submit();
}

FRAME static void *worker(void *ticket)
{
    reckon_async_begin(*(uint64_t *)ticket);
    allocate(1001);
    uint64_t second = follow_up();
    reckon_async_begin(0);
    allocate(1002);
    reckon_async_end();
    allocate(1003);
    reckon_async_end();
    allocate(1004);
    // A chain that never ends must not make ever deeper stacks.
    for (int link = 0; link < 5000; link++) {
        reckon_async_begin(second);
        if (link == 0 || link == 4999)
            allocate(link ? 1006 : 1005);
        second = follow_up();
        reckon_async_end();
    }
    return NULL;
}

static void fork_in_regions(void)
{
    pid_t child = fork();
    if (child == 0) {
        allocate(1020);
        reckon_region_end();
        allocate(1021);
        reckon_pause();
        allocate(1030);
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

int main(void)
{
    errno = EDOM;
    char name[] = "outer";
    reckon_region_begin(name);
    memset(name, 'x', sizeof name - 1);
    allocate(1010);
    reckon_region_begin("inner");
    allocate(1011);
    require(write(STDOUT_FILENO, "inner\n", 6) == 6);
    reckon_snapshot("first");
    require(errno == EDOM);
    fork_in_regions();
    reckon_region_end();
    allocate(1012);
    reckon_region_end();
    allocate(1013);

    reckon_pause();
    allocate(1031);
    reckon_resume();

    pthread_t thread;
    uint64_t ticket = request();
    pthread_create(&thread, NULL, worker, &ticket);
    reckon_region_begin("joining");
    pthread_join(thread, NULL);
    reckon_region_end();
}
