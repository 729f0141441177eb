// A child writes a title over its arguments, as servers do, and works under it until its input ends.
#include "support/measure.h"

#include <poll.h>
#include <string.h>
#include <sys/wait.h>

int main(int count, char **arguments)
{
    if (fork() == 0) {
        strncpy(arguments[0], "server: writer", arguments[count - 1] + strlen(arguments[count - 1]) - arguments[0]);
        while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 10) == 0) {
        }
        execlp("true", "true", "last", NULL);
    }
    wait(NULL);
    return 0;
}
