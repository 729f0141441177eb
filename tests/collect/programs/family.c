// Starts a descendant in every way that libc has. Each computes in a function named after the way.
#include "support/measure.h"

#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#define EACH_WAY(X) \
    X(by_fork) X(by_execv) X(by_execlp) X(by_fexecve) X(by_vfork) X(by_spawn) X(by_system) X(by_popen) X(by_own_exec)

#define DEFINE(way)                             \
    FRAME static void way(void)                 \
    {                                           \
        expect(#way, "i.totalcpu", spin(0.06)); \
    }
EACH_WAY(DEFINE)

static void act_as(const char *name)
{
#define DISPATCH(way)            \
    if (strcmp(name, #way) == 0) \
        way();
    EACH_WAY(DISPATCH)
    exit(0);
}

#define IN_CHILD(start, work)                                        \
    do {                                                             \
        int status = -1;                                             \
        pid_t child = start();                                       \
        if (child == 0) {                                            \
            work;                                                    \
            _exit(0);                                                \
        }                                                            \
        require(waitpid(child, &status, 0) == child && status == 0); \
    } while (0)

int main(int count, char **arguments)
{
    if (count > 1)
        act_as(arguments[1]);
    char *self = arguments[0], *no_variables[] = {NULL}, *vfork_arguments[] = {self, "by_vfork", NULL};
    IN_CHILD(fork, by_fork());
    IN_CHILD(fork, execv(self, (char *[]){self, "by_execv", NULL}));
    IN_CHILD(fork, execlp("env", "env", self, "by_execlp", NULL));
    IN_CHILD(fork, fexecve(open(self, O_RDONLY), (char *[]){self, "by_fexecve", NULL}, no_variables));
    IN_CHILD(vfork, execve(self, vfork_arguments, no_variables)); // NOLINT(clang-analyzer-unix.Vfork)

    pid_t child;
    require(posix_spawn(&child, self, NULL, NULL, (char *[]){self, "by_spawn", NULL}, environ) == 0);
    waitpid(child, NULL, 0);
    require(system("./program 'by_system' && exit 3") == W_EXITCODE(3, 0));
    require(pclose(popen("./program by_popen | cat", "w")) == 0);
    execl("/no/such/program", "missing", NULL);
    execl(self, self, "by_own_exec", NULL);
    return 1;
}
