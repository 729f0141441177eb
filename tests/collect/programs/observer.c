// Prints all that a program can easily notice about its surroundings. Profiled or not, it must print the same.
#include "support/measure.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>

static void print_surroundings(void)
{
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "_=", 2) != 0) // the shell's name for the command
            puts(*variable);
    for (int fd = 0; fd < 1024; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf("descriptor %d\n", fd);
    sigset_t blocked, pending;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigpending(&pending);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0)
            printf("signal %d: %d %d %d %d\n", number, action.sa_handler == SIG_DFL, action.sa_handler == SIG_IGN,
                   sigismember(&blocked, number), sigismember(&pending, number));
    }
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    printf("limit %lu, children %d\n", (unsigned long)files.rlim_cur, waitpid(-1, NULL, WNOHANG));
    fflush(stdout);
}

static void *count_disturbances(void *counter)
{
    int *count = counter, poller = epoll_create1(0);
    for (int i = 0; i < 1000; i++) {
        struct epoll_event event;
        errno = EXDEV;
        spin(0.0002);
        *count += *(volatile int *)&errno != EXDEV;
        *count += nanosleep(&(struct timespec){0, 50000}, NULL) != 0;
        *count += poll(NULL, 0, i % 16 == 0) != 0;
        *count += epoll_wait(poller, &event, 1, i % 16 == 8) != 0;
    }
    close(poller);
    return NULL;
}

int main(int count, char **arguments)
{
    printf("errno %d\n", errno);
    print_surroundings();
    if (count > 1)
        return 0;
    pthread_t thread;
    int disturbances[2] = {0};
    pthread_create(&thread, NULL, count_disturbances, &disturbances[0]);
    count_disturbances(&disturbances[1]);
    pthread_join(thread, NULL);
    printf("disturbances %d\n", disturbances[0] + disturbances[1]);
    fflush(stdout);
    require(system("./program in-shell | sort; no-such-command 2>&1; echo \"$0 $#\"") == 0);
    execl(arguments[0], arguments[0], "again", NULL);
    return 1;
}
