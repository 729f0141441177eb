// Uses what is new in glibc 2.39 to 2.43, where its own has it. The argument says what.
#include "support/measure.h"

#include <pthread.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#if __GLIBC_PREREQ(2, 39)
// Too short for a poll to find, so only the agent can tell of them.
static void spawn(char *self)
{
    char *no_variables[] = {NULL};
    int pidfd;
    siginfo_t end;
    require(pidfd_spawn(&pidfd, self, NULL, NULL, (char *[]){self, "by_path", NULL}, no_variables) == 0);
    require(waitid(P_PIDFD, pidfd, &end, WEXITED) == 0 && end.si_status == 0);
    require(pidfd_spawnp(&pidfd, "env", NULL, NULL, (char *[]){"env", self, "by_search", NULL}, no_variables) == 0);
    require(waitid(P_PIDFD, pidfd, &end, WEXITED) == 0 && end.si_status == 0);
    require(pidfd_spawn(&pidfd, "/no/such/program", NULL, NULL, (char *[]){"missing", NULL}, no_variables) > 0);
}
#endif

#define ALLOCATES(function)                                  \
    static FRAME void function(void)                         \
    {                                                        \
        void *volatile block = malloc(50);                   \
        free(block);                                         \
        expect_within(#function, "e.heapallocbytes", 50, 0); \
    }
ALLOCATES(by_path)
ALLOCATES(by_search)

#if __GLIBC_PREREQ(2, 43)
static FRAME void opening(void)
{
    require(openat2(AT_FDCWD, "/dev/null", &(struct open_how){.flags = O_RDONLY}, sizeof(struct open_how)) >= 0);
    expect_within("opening", "e.ioothercnt", 1, 0);
}
#endif

static void *reading(void *unused)
{
    static char zeros[8 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    double start = thread_cpu();
    while (thread_cpu() - start < 0.2)
        require(read(fd, zeros, sizeof zeros) > 0);
    expect("read", "e.totalcpu", thread_cpu() - start);
    return unused;
}

int main(int count, char **arguments)
{
    require(count == 2);
    pthread_t thread;
    if (strcmp(arguments[1], "read") == 0)
        return pthread_create(&thread, NULL, reading, NULL) || pthread_join(thread, NULL);
    if (strcmp(arguments[1], "by_path") == 0)
        by_path();
    if (strcmp(arguments[1], "by_search") == 0)
        by_search();
#if __GLIBC_PREREQ(2, 39)
    if (strcmp(arguments[1], "spawn") == 0)
        spawn(arguments[0]);
#endif
#if __GLIBC_PREREQ(2, 43)
    if (strcmp(arguments[1], "open") == 0)
        opening();
#endif
    return 0;
}
