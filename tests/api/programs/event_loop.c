// An event loop with no markers. Each turn reads from a slow disk twice, so the idle wait is not the commonest. Prints
// the lengths of its two long turns.
#include "support/measure.h"

#include <poll.h>

FRAME static void read_disk(int microseconds)
{
    usleep(microseconds);
}

FRAME static void get_key(void)
{
    read_disk(1500);
    read_disk(1500);
}

FRAME static void scan_all_keys(void)
{
    spin(0.3);
}

FRAME static void save(void)
{
    read_disk(250000);
}

int main(void)
{
    for (int turn = 0; turn < 40; turn++) {
        poll(NULL, 0, 3);
        double start = read_clock(CLOCK_MONOTONIC);
        (turn == 10 ? scan_all_keys : turn == 20 ? save : get_key)();
        if (turn == 10 || turn == 20)
            printf("%.9f\n", read_clock(CLOCK_MONOTONIC) - start);
    }
    return 0;
}
