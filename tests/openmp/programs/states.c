// Puts a team of two into each OpenMP state, and says how long it was there. Also C++.
#include "support/await.h"

#include <omp.h>

#define STEP 0.12

static double now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

#define TIME_OF(work)         \
    ({                        \
        double began = now(); \
        work;                 \
        now() - began;        \
    })

// By the clock on the wall, so that a busy machine does not lengthen the test.
FRAME static double work(void)
{
    double start = now();
    while (now() - start < STEP)
        for (volatile int count = 0; count < 10000; count = count + 1) {
        }
    return now() - start;
}

static void await(const volatile int *flag)
{
    AWAIT(*flag);
}

FRAME static void serial(void)
{
    expect("serial", "i.ompserl", work());
}

FRAME static void explicit_barrier(void)
{
    double waited = 0, worked = 0;
#pragma omp parallel num_threads(2) reduction(+ : waited, worked)
    {
        if (omp_get_thread_num() == 0)
            worked = work();
        double arrived = now();
#pragma omp barrier
        waited = now() - arrived;
    }
    expect("explicit_barrier", "i.ompebar", waited);
    expect("<OMP-explicit_barrier>", "e.total", waited);
    expect("explicit_barrier", "i.ompserl", 0);
}

// The worker waits at the end of the region, and then, without being woken, for the next.
FRAME static void implicit_barrier(void)
{
    double done[2];
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 0)
            work();
        done[omp_get_thread_num()] = now();
    }
    expect("implicit_barrier", "i.ompibar", 2 * now() - done[0] - done[1]);
    expect("implicit_barrier", "i.ompidle", 0);
    double idle = work() + work();
    expect_within("<OMP-idle>", "e.ompidle", idle + 0.05, 0.1);
}

FRAME static void loop_end(void)
{
    double waited = 0;
#pragma omp parallel num_threads(2) reduction(+ : waited)
    {
        double done = now();
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 1; i++) {
            work();
            done = now();
        }
        waited = now() - done;
        work();
    }
    expect("loop_end", "i.ompibar", waited);
    expect("loop_end", "i.ompebar", 0);
}

FRAME static void critical(void)
{
    double waited = 0;
#pragma omp parallel num_threads(2) reduction(+ : waited)
    {
        double arrived = now();
#pragma omp critical(named)
        {
            waited = now() - arrived;
            work();
        }
    }
    expect("critical", "i.ompctwt", waited);
    expect("critical", "i.omplkwt", 0);
}

// A test that fails is no wait.
FRAME static void lock(void)
{
    omp_lock_t held;
    omp_init_lock(&held);
    omp_set_lock(&held);
    double waited = 0;
    volatile int has_tested = 0;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        await(&has_tested);
        work();
        omp_unset_lock(&held);
    } else {
        require(!omp_test_lock(&held));
        work();
        has_tested = 1;
        waited = TIME_OF(omp_set_lock(&held));
        omp_unset_lock(&held);
    }
    expect("lock", "i.omplkwt", waited);
}

FRAME static void ordered(void)
{
    double waited = 0, inside = 0;
#pragma omp parallel for ordered schedule(static, 1) num_threads(2) reduction(+ : waited, inside)
    for (int i = 0; i < 2; i++) {
        double arrived = now();
#pragma omp ordered
        {
            waited += now() - arrived;
            inside += work();
        }
    }
    expect("ordered", "i.ompodwt", waited);
    expect("ordered", "i.ompordd", inside);
}

// The worker runs the task from within its barrier.
FRAME static void tasks(void)
{
    double waited = 0, worked = 0, worker_done = 0;
    volatile int has_begun = 0;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
#pragma omp task
        {
            has_begun = 1;
            worked = work();
            worker_done = now();
        }
        await(&has_begun);
        double arrived = now();
#pragma omp taskwait
        waited = now() - arrived;
    }
    require(worked > 0 && worker_done > 0);
    expect("tasks", "i.omptskwt", waited);
    expect("work", "i.ompibar", 0);
    expect("work", "i.omptskwt", 0);
}

FRAME static void dependences(void)
{
    double waited = 0;
    volatile int has_begun = 0;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
#pragma omp task depend(out : waited)
        {
            has_begun = 1;
            work();
        }
        await(&has_begun);
        double arrived = now();
#pragma omp task depend(in : waited) if (0)
        waited = now() - arrived;
    }
    expect("dependences", "i.omptskwt", waited);
}

// The worker takes one of the two tasks, and is the longer about it.
FRAME static void taskloop(void)
{
    double done = 0, waited = 0;
    volatile int has_begun = 0;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        done = now();
#pragma omp taskloop num_tasks(2)
        for (int i = 0; i < 2; i++) {
            if (omp_get_thread_num() == 0) {
                await(&has_begun);
                done = now();
            } else {
                has_begun = 1;
                work();
            }
        }
        waited = now() - done;
    }
    expect("taskloop", "i.omptskwt", waited);
}

#ifdef __clang__
FRAME static void master_and_single(void)
{
    double in_master = 0, in_single = 0;
#pragma omp parallel num_threads(2)
    {
#pragma omp single nowait
        in_single = work();
#pragma omp master
        in_master = work();
    }
    expect("master_and_single", "i.ompmstr", in_master);
    expect("master_and_single", "i.ompsngl", in_single);
}

#pragma omp declare reduction(slowly:double : omp_out += omp_in > 0 ? work() : 0) initializer(omp_priv = 0)

FRAME static void reduction(void)
{
    double combining = 0;
#pragma omp parallel num_threads(2) reduction(slowly : combining)
    combining = omp_get_thread_num() == 0 ? work() : 0;
    expect("reduction", "i.omprduc", combining);
}
#else
// gcc combines what it cannot add atomically under one lock.
#pragma omp declare reduction(slowly:double : omp_out += work() + omp_in) initializer(omp_priv = 0)

FRAME static void reduction(void)
{
    double combining = 0, arrived[2];
#pragma omp parallel num_threads(2) reduction(slowly : combining)
    arrived[omp_get_thread_num()] = now();
    double apart = arrived[0] > arrived[1] ? arrived[0] - arrived[1] : arrived[1] - arrived[0];
    expect("reduction", "i.ompatwt", combining / 2 - apart);
}
#endif

int main(void)
{
    double start = now();
    serial();
    explicit_barrier();
    implicit_barrier();
    loop_end();
    critical();
    lock();
    ordered();
    tasks();
    dependences();
    taskloop();
#ifdef __clang__
    master_and_single();
#endif
    reduction();
    expect("main", "i.masterthread", now() - start);
    return 0;
}
