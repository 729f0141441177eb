// Built against an old glibc. It uses functions that have several versions there, and code from dlopen.
// With an argument it also makes calls for the traces.
#include "support/measure.h"

#ifdef WITH_LIBRARIES
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#endif
#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>

static FRAME void *computing(void *name)
{
    expect(name, "i.totalcpu", spin(0.1));
    return NULL;
}

#ifdef WITH_LIBRARIES
static FRAME void *in_thread(void *unused)
{
    computing("in_thread");
    return unused;
}

static FRAME void through_library(void)
{
    double (*volatile sine)(double) = (double (*)(double))dlsym(dlopen("libm.so.6", RTLD_NOW), "sin");
    double start = thread_cpu();
    while (thread_cpu() - start < 0.1)
        for (int i = 0; i < 10000; i++)
            sine(i);
    expect("through_library", "i.totalcpu", thread_cpu() - start);
}

static void await_timer(void)
{
    sigset_t alarms;
    timer_t timer;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarms, NULL);
    memset(&timer, 0xff, sizeof timer); // the oldest timer_create fills only half
    require(timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0);
    require(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000}, NULL) == 0);
    require(sigtimedwait(&alarms, NULL, &(struct timespec){5, 0}) == SIGALRM);
}

static FRAME void waiting(void)
{
    sem_t empty;
    struct timespec deadline;
    sem_init(&empty, 0, 0);
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += deadline.tv_nsec >= 900000000;
    deadline.tv_nsec = (deadline.tv_nsec + 100000000) % 1000000000;
    require(sem_timedwait(&empty, &deadline) != 0);
}
#endif

static FRAME void allocating(void)
{
    for (int i = 0; i < 100; i++) {
        void *volatile block = malloc(30);
        free(block);
    }
}

static FRAME void writing(void)
{
    FILE *file = fopen("/dev/null", "w");
    require(file && write(fileno(file), "direct", 6) == 6 && fputs("stream", file) >= 0 && fclose(file) == 0);
}

static void make_traced_calls(void)
{
    allocating();
    expect_within("allocating", "e.heapallocbytes", 3000, 0);
    writing();
    expect_within("writing", "i.iowritebytes", 12, 0);
#ifdef WITH_LIBRARIES
    waiting();
    expect_within("waiting", "i.syncn", 1, 0);
#endif
}

int main(int count, char **arguments __attribute__((unused)))
{
    if (count > 1)
        make_traced_calls();
#if __GLIBC_PREREQ(2, 15)
    // The oldest posix_spawn gives a script without #! to the shell. Before 2.24 a failure shows in the status.
    pid_t pid;
    int status = 0, error = posix_spawn(&pid, "./script", NULL, NULL, (char *[]){"script", NULL}, environ);
    require(error == ENOEXEC || (waitpid(pid, &status, 0) == pid && WEXITSTATUS(status) == 127));
#endif
#ifdef WITH_LIBRARIES
    require(!dlerror());
    await_timer();
    through_library();
    pthread_t thread;
    require(pthread_create(&thread, NULL, in_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
#else
    computing("computing");
#endif
    return 0;
}
