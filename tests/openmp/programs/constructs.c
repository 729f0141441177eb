// Uses every kind of wrapped call, and prints results that do not depend on the schedule. Also a plug-in.
#include <omp.h>
#include <stdio.h>

enum { COUNT = 100, SIDE = 8 };

static long fibonacci(int n)
{
    long a = 0, b = 1;
    if (n < 2)
        return n;
#pragma omp task shared(a)
    a = fibonacci(n - 1);
#pragma omp task shared(b) if (n > 4)
    b = fibonacci(n - 2);
#pragma omp taskwait
    return a + b;
}

static void loops(void)
{
    static long squares[3][COUNT], grid[SIDE][SIDE];
    long sum = 0, in_order = 0;
#pragma omp parallel for schedule(dynamic, 3)
    for (int i = 0; i < COUNT; i++)
        squares[0][i] = (long)i * i;
#pragma omp parallel for schedule(monotonic : guided)
    for (int i = 2; i < COUNT; i += 2)
        squares[1][i] = (long)i * i;
#pragma omp parallel for schedule(runtime)
    for (int i = COUNT - 1; i > 0; i -= 3)
        squares[2][i] = (long)i * i;
#pragma omp parallel for ordered schedule(dynamic) reduction(+ : sum)
    for (int i = 0; i < COUNT; i++) {
        sum += squares[0][i] + squares[1][i] + squares[2][i];
#pragma omp ordered
        in_order = (in_order * 31 + i) % 1000003;
    }
#pragma omp parallel for ordered(2)
    for (int i = 1; i < SIDE; i++)
        for (int j = 1; j < SIDE; j++) {
#pragma omp ordered depend(sink : i - 1, j) depend(sink : i, j - 1)
            grid[i][j] = grid[i - 1][j] + grid[i][j - 1] + 1;
#pragma omp ordered depend(source)
        }
    printf("%ld %ld %ld\n", sum, in_order, grid[SIDE - 1][SIDE - 1]);
}

static void tasks(void)
{
    long result = 0, in_loop = 0, in_tasks = 0, chained = 1;
#pragma omp parallel
#pragma omp single
    {
        result = fibonacci(10);
#pragma omp taskloop reduction(+ : in_loop) grainsize(7)
        for (int i = 5; i < COUNT; i += 3)
            in_loop += i;
#pragma omp task depend(out : chained)
        chained += 2;
#pragma omp task depend(inout : chained) priority(1)
        chained *= 5;
    }
#ifndef ON_LIBOMP
#pragma omp parallel reduction(task, + : in_tasks)
#pragma omp task in_reduction(+ : in_tasks)
    in_tasks++;
#endif
    printf("%ld %ld %ld %ld\n", result, in_loop, in_tasks, chained);
}

static void exclusion(void)
{
    long members = 0, copies = 0, locked = 0, sections[2] = {0};
    long double wide = 0;
    omp_nest_lock_t lock;
    omp_init_nest_lock(&lock);
#pragma omp parallel
    {
        int copied = 0;
#pragma omp single copyprivate(copied)
        copied = 7;
#pragma omp critical
        {
            members |= 1 << omp_get_thread_num();
            copies += copied;
        }
#ifndef __clang__
#pragma omp atomic
        wide += 0.5;
#endif
        omp_set_nest_lock(&lock);
        omp_set_nest_lock(&lock);
        locked++;
        omp_unset_nest_lock(&lock);
        omp_unset_nest_lock(&lock);
    }
#pragma omp parallel sections
    {
        sections[0] = 3;
#pragma omp section
        sections[1] = 4;
    }
#pragma omp teams num_teams(2)
#pragma omp parallel num_threads(1)
    sections[omp_get_team_num()] *= 2;
    printf("%ld %ld %ld %Lg %ld\n", members, copies, locked, wide, sections[0] * sections[1]);
}

int main(void)
{
    loops();
    tasks();
    exclusion();
    return 0;
}
