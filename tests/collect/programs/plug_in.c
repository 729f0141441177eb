// The library that plug_in_host.c loads.
#include "support/measure.h"

#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>

static void *volatile kept;

// The host has one too, which RTLD_DEEPBIND must pass over.
FRAME const char *whose(void)
{
    return "plug-in";
}

FRAME void *work(void *unused)
{
    expect("work", "i.totalcpu", spin(0.1));
    return unused;
}

FRAME void *rest(void *unused)
{
    expect_timed("rest", "i.total", ACCOUNT_OF(usleep(200000)).total);
    return unused;
}

FRAME void *swap_block(void *block)
{
    free(block);
    expect_within("swap_block", "e.heapleakbytes", 2222, 0);
    return kept = malloc(2222);
}

FRAME static void put_bytes(void)
{
    require(write(open("/dev/null", O_WRONLY), "12345", 5) == 5);
    expect_within("put_bytes", "e.iowritebytes", 5, 0);
}

FRAME static void time_out(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    struct timespec end = {time(NULL), 0};
    pthread_mutex_lock(&mutex);
    require(pthread_cond_timedwait(&never, &mutex, &end) != 0);
    expect_within("time_out", "i.syncn", 2, 0); // the lock and the wait
}

FRAME void *trace_all(void *block)
{
    require(whose()[0] == 'p');
    put_bytes();
    time_out();
    return swap_block(block);
}

FRAME void *start_thread(void *unused)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
    return unused;
}

FRAME void *start_child(void *unused)
{
    pid_t child;
    char *arguments[] = {"./program", "plain", "work", NULL};
    require(posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ) == 0 && wait(NULL) == child);
    return unused;
}
