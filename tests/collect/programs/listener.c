// Prints its pid, counts SIGRTMIN, and exits with the count on SIGRTMIN+1. Its argument says what else it does.
#include "support/measure.h"

#include <signal.h>
#include <string.h>

static void stop_tidily(int number)
{
    (void)number;
    raise(SIGSTOP);
}

int main(int count, char **arguments)
{
    const char *manner = count > 1 ? arguments[1] : "";
    sigset_t heard;
    sigemptyset(&heard);
    sigaddset(&heard, SIGRTMIN);
    sigaddset(&heard, SIGRTMIN + 1);
    sigprocmask(SIG_BLOCK, &heard, NULL);
    if (strcmp(manner, "tidy") == 0)
        signal(SIGTSTP, stop_tidily);
    if (strcmp(manner, "leader") == 0 || strcmp(manner, "reader") == 0)
        setpgid(0, 0);
    spin(0.02);
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    if (strcmp(manner, "reader") == 0)
        return getchar();
    int times = 0;
    for (int number; (number = sigwaitinfo(&heard, NULL)) != SIGRTMIN + 1;)
        times += number == SIGRTMIN;
    return times;
}
