// Spends its time, and allocates its bytes, at lines that the tests find by the words in their comments.
#include "mix.h"

#include <stdlib.h>
#include <time.h>

static volatile unsigned long sink;
static void *volatile kept;

__attribute__((noinline)) static void spin(void)
{
    unsigned long x = sink;
    // clang-format off
    for (long i = 0; i < 2000000; i++) { x = x * 3 + i; __asm__ volatile("" : "+r"(x)); } // HOT
    // clang-format on
    sink = x;
}

__attribute__((noinline)) static void blend(void)
{
    sink = mix(sink); // CALLS_MIX
    kept = grab(300); // CALLS_GRAB
}

__attribute__((noinline)) static void descend(int depth)
{
    if (depth > 0)
        descend(depth - 1); // RECURS
    kept = malloc(1000);    // AFTER_RECURSION
}

int main(int argc, char **argv)
{
    clock_t budget = argc > 1 ? atol(argv[1]) * (CLOCKS_PER_SEC / 1000) : 0;
    descend(4); // CALLS_DESCEND
    blend();    // CALLS_BLEND
    kept = grab(70);
    while (clock() < budget)
        spin(); // CALLS_SPIN
    return 0;
}
