// Holds blocks until its input ends, and then frees them.
#include "blocks.h"

static void *blocks[1000];

FRAME static void hold(void)
{
    for (int i = 0; i < 1000; i++)
        blocks[i] = last = malloc(100);
    for (int i = 0; i < 400; i++)
        free(blocks[i]);
}

int main(void)
{
    hold();
    getchar();
    for (int i = 400; i < 1000; i++)
        free(blocks[i]);
    return 0;
}
