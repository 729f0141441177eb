// Takes as many steps as its argument says, each of one block, one lock and one write of a byte to standard output.
// The size of that output is thus the truth about a run that ends at any moment.
#include "support/measure.h"

#include <pthread.h>

enum { BLOCK_BYTES = 100, PAUSE_US = 2000, STATUS = 3 };

static void *volatile block;

FRAME static void step(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    block = malloc(BLOCK_BYTES);
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    require(write(STDOUT_FILENO, ".", 1) == 1);
}

int main(int count, char **arguments)
{
    require(count == 2);
    for (long left = strtol(arguments[1], NULL, 10); left > 0; left--) {
        step();
        usleep(PAUSE_US);
    }
    return STATUS;
}
