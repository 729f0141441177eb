// Allocates a block of 1000 + N bytes in each kind of place that a worker can be in.
#include "support/measure.h"

#include <omp.h>

void *volatile kept;

// Keeps the body's frame.
#define THEN_RETURN(call) ((call), kept = NULL)

FRAME static void allocate(int number)
{
    kept = malloc(1000 + number);
}

FRAME static void inner(void)
{
#pragma omp parallel num_threads(2)
    THEN_RETURN(allocate(omp_get_thread_num() ? 2 : 1));
}

FRAME static void outer(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        THEN_RETURN(inner());
}

FRAME static void shared_by_callers(int number)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        THEN_RETURN(allocate(number));
}

FRAME static void first(void)
{
    shared_by_callers(3);
}

FRAME static void second(void)
{
    shared_by_callers(4);
}

// Optimised, this only jumps to the runtime.
__attribute__((noinline)) static void jumper(void)
{
#pragma omp parallel num_threads(2)
    THEN_RETURN(allocate(5));
}

int main(void)
{
    omp_set_max_active_levels(2);
    outer();
    for (int i = 0; i < 20; i++) {
        first();
        second();
    }
    jumper();
    return 0;
}
