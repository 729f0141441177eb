// Prints the nanoseconds that one OpenMP construct takes, the least of several rounds.
#include <omp.h>
#include <stdio.h>

enum { ROUNDS = 50, REPEATS = 2000 };

static volatile int sink;

static void regions(void)
{
    for (int i = 0; i < REPEATS; i++) {
#pragma omp parallel
        sink = i;
    }
}

static void critical_sections(void)
{
#pragma omp parallel
    for (int i = 0; i < REPEATS; i++) {
#pragma omp critical
        sink = i;
    }
}

static void tasks(void)
{
#pragma omp parallel
    for (int i = 0; i < REPEATS; i++) {
#pragma omp task
        sink = i;
    }
}

static double least_time(void (*repeat)(void))
{
    double least = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        double start = omp_get_wtime();
        repeat();
        double time = omp_get_wtime() - start;
        least = time < least ? time : least;
    }
    return least / REPEATS * 1e9;
}

int main(void)
{
    printf("%.0f %.0f %.0f\n", least_time(regions), least_time(critical_sections), least_time(tasks));
    return 0;
}
