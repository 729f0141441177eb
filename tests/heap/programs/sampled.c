// For -H sample=4096. Each estimate may be six standard deviations off.
#include "blocks.h"

#include <math.h>

enum { INTERVAL = 4096, SMALL = 2000000, MEDIUM = 20000 };

FRAME static void small(void)
{
    for (int i = 0; i < SMALL; i++) {
        last = malloc(24);
        if (i % 4)
            free(last);
    }
}

FRAME static void medium(void)
{
    for (int i = 0; i < MEDIUM; i++) {
        void *first = last = malloc(3000);
        last = malloc(3000);
        free(first);
        free(last = realloc(last, 3000));
    }
}

FRAME static void large(void)
{
    last = malloc(1 << 20);
}

// Rounding a weight adds at most a quarter to each block's variance.
static void expect_about(const char *function, const char *column, double blocks, double size, double unit)
{
    double chance = -expm1(-size / INTERVAL);
    expect_within(function, column, blocks * unit, 6 * unit * sqrt(blocks * (1 / chance - 0.75)));
}

int main(void)
{
    small();
    medium();
    large();
    expect_about("small", "e.heapalloccnt", SMALL, 24, 1);
    expect_about("small", "e.heapallocbytes", SMALL, 24, 24);
    expect_about("small", "e.heapleakcnt", SMALL / 4.0, 24, 1);
    expect_about("small", "e.heappeakbytes", SMALL / 4.0, 24, 24);
    expect_about("small", "e.heaptempcnt", SMALL * 0.75, 24, 1);
    expect_about("medium", "e.heapallocbytes", 3 * MEDIUM, 3000, 3000);
    expect_about("medium", "e.heaptempcnt", 2 * MEDIUM, 3000, 1);
    expect_within("medium", "e.heapleakbytes", 0, 0);
    expect_heap("large", 1, 1 << 20, 1 << 20);
    return 0;
}
