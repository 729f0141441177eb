// Replaces its descriptors while SIGUSR1 has paused the recording.
#include "support/measure.h"

#include <signal.h>

static void toggle(void)
{
    raise(SIGUSR1);
    usleep(100000);
}

int main(void)
{
    int closed = creat("before", 0600), replaced = dup(closed);
    require(write(closed, "1", 1) == 1);
    toggle();
    close(closed);
    require(creat("after", 0600) == closed && dup2(closed, replaced) == replaced && write(closed, "22", 2) == 2);
    toggle();
    require(write(closed, "4444", 4) == 4 && write(replaced, "88888888", 8) == 8);
    return 0;
}
