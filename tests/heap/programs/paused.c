// For -y USR1,r. Blocks are freed while recording is paused, and the ones made then are unknown.
#include "blocks.h"

#include <signal.h>

enum { BLOCKS = 10, SIZE = 1 << 20 };
static void *blocks[BLOCKS];

FRAME static void recorded(void)
{
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = last = malloc(SIZE);
}

FRAME static void paused(void)
{
    for (int i = 0; i < 6; i++)
        free(blocks[i]);
    blocks[0] = last = malloc(SIZE);
    last = realloc(blocks[6], (size_t)2 * SIZE);
}

int main(void)
{
    recorded();
    raise(SIGUSR1);
    paused();
    raise(SIGUSR1);
    free(blocks[0]);
    expect_heap("recorded", BLOCKS, BLOCKS * SIZE, 3 * SIZE);
    expect_heap("paused", 0, 0, 0);
    return 0;
}
