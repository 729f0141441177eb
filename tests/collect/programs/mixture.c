// A program drawn from a seed: a periodic loop, a pool of workers, and threads that load the loop's CPU. Each function
// measures itself. With a second argument, samples fall on the kernel's tick alone.
#include "support/measure.h"

#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>

enum { MOST_WORKERS = 64, MOST_HOGS = 3 };
#define LENGTH 1.5
#define PERIOD 0.004 // of the samples

typedef struct {
    const char *name;
    _Atomic long nanoseconds;
    double cpu; // for each call
} Function;

static Function first = {.name = "first_step"}, copying = {.name = "copying_step"}, last = {.name = "last_step"},
                pacing = {.name = "await_frame"}, idling = {.name = "idle"}, querying = {.name = "query"},
                napping = {.name = "nap"}, reading = {.name = "read_line"};
static double frame_length, query_length, nap_length, end;
static int cpu, zeros, lines[2];

static double now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static double between(unsigned *seed, double low, double high)
{
    return low + (high - low) * rand_r(seed) / RAND_MAX;
}

static struct timespec as_timespec(double seconds)
{
    return (struct timespec){(time_t)seconds, (long)((seconds - floor(seconds)) * 1e9)};
}

#define MEASURE(function, call)                      \
    do {                                             \
        double began = now();                        \
        call;                                        \
        long length = (long)((now() - began) * 1e9); \
        (function).nanoseconds += length;            \
    } while (0)

// With no system call.
static inline __attribute__((always_inline)) void compute(double seconds)
{
    for (double until = now() + seconds; now() < until;)
        for (volatile int count = 0; count < 1000; count = count + 1) {
        }
}

FRAME static void first_step(void)
{
    compute(first.cpu);
}

FRAME static void copying_step(void)
{
    static char block[1 << 20];
    for (double until = now() + copying.cpu; now() < until;)
        require(read(zeros, block, sizeof block) > 0);
}

FRAME static void last_step(void)
{
    compute(last.cpu);
}

FRAME static void await_frame(double time)
{
    struct timespec until = as_timespec(time);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static void stay_on_cpu(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    require(sched_setaffinity(0, sizeof one, &one) == 0);
}

FRAME static void loop(double start)
{
    stay_on_cpu();
    for (int frame = 0; start + frame * frame_length < end && now() < end; frame++) {
        MEASURE(pacing, await_frame(start + frame * frame_length));
        MEASURE(first, first_step());
        MEASURE(copying, copying_step());
        MEASURE(last, last_step());
    }
}

static void *hog(void *unused)
{
    stay_on_cpu();
    compute(end - now());
    return unused;
}

FRAME static void idle(double seconds)
{
    sem_t never;
    sem_init(&never, 0, 0);
    struct timespec until = as_timespec(now() + seconds);
    sem_clockwait(&never, CLOCK_MONOTONIC, &until);
}

FRAME static void query(void)
{
    struct timespec length = as_timespec(query_length);
    ppoll(NULL, 0, &length, NULL);
}

FRAME static void nap(void)
{
    usleep((useconds_t)(nap_length * 1e6));
}

static void *work(void *number)
{
    unsigned seed = (unsigned)(size_t)number * 2654435761U;
    while (now() < end) {
        MEASURE(idling, idle(between(&seed, 0.1, 0.5)));
        MEASURE(querying, query());
        for (int i = 0; i < 10; i++)
            MEASURE(napping, nap());
        require(write(lines[1], "\n", 1) == 1);
    }
    return NULL;
}

FRAME static bool read_line(FILE *stream)
{
    char line[8];
    return fgets(line, sizeof line, stream);
}

static void *read_lines(void *unused)
{
    FILE *stream = fdopen(lines[0], "r");
    for (bool has_line = true; has_line;)
        MEASURE(reading, has_line = read_line(stream));
    return unused;
}

static double seconds_in(const Function *function)
{
    return (double)function->nanoseconds / 1e9;
}

// Four standard errors. A sample stands for a period of CPU time, and for the preemptions in it.
static double sampling_error(const Function *function, double stretch)
{
    return 4 * sqrt(seconds_in(function) * PERIOD * stretch) + 2 * PERIOD * stretch;
}

static void expect_waits(const Function *function)
{
    expect_within(function->name, "i.total", seconds_in(function), seconds_in(function) / 100 + 2 * PERIOD);
}

int main(int count, char **arguments)
{
    static const double round_lengths[] = {0.004, 0.008, 0.01, 0.02};
    unsigned seed = (unsigned)strtoul(arguments[1], NULL, 10) * 2654435761U;
    frame_length = rand_r(&seed) % 4 ? round_lengths[rand_r(&seed) % 4] : between(&seed, 0.004, 0.02);
    Function *steps[] = {&first, &copying, &last};
    for (int i = 0; i < 3; i++)
        steps[i]->cpu = between(&seed, 0.05, 0.25) * frame_length;
    query_length = between(&seed, 0.001, 0.03);
    nap_length = between(&seed, 20e-6, 600e-6);
    size_t workers = 1 + rand_r(&seed) % MOST_WORKERS, hogs = rand_r(&seed) % (2 * MOST_HOGS);
    hogs = hogs > MOST_HOGS ? 0 : hogs;
    cpu = sched_getcpu();
    zeros = open("/dev/zero", O_RDONLY);
    require(pipe(lines) == 0);
    end = now() + LENGTH;

    pthread_t reader, threads[MOST_WORKERS + MOST_HOGS];
    require(pthread_create(&reader, NULL, read_lines, NULL) == 0);
    for (size_t i = 0; i < workers + hogs; i++)
        require(pthread_create(&threads[i], NULL, i < workers ? work : hog, (void *)(i + seed)) == 0);
    Account looping = ACCOUNT_OF(loop(now() + between(&seed, 0, frame_length)));
    for (size_t i = 0; i < workers + hogs; i++)
        pthread_join(threads[i], NULL);
    close(lines[1]);
    pthread_join(reader, NULL);

    expect_waits(&idling);
    expect_waits(&querying);
    expect_waits(&reading);
    expect_within("nap", "i.total", seconds_in(&napping), sampling_error(&napping, 1));
    expect_within("await_frame", "i.total", seconds_in(&pacing), sampling_error(&pacing, 1));
    double stretch = (looping.total - seconds_in(&pacing)) / (looping.user + looping.system);
    expect_within("loop", "i.total", looping.total, looping.total / 50 + 4 * PERIOD * stretch);
    for (int i = 0; i < 3; i++) {
        double truth = seconds_in(steps[i]), error = sampling_error(steps[i], stretch);
        // What the tick cannot divide stays with `loop`, so no step gets another's time.
        if (count > 2 && steps[i] != &copying)
            expect_within(steps[i]->name, "i.total", 0, truth + error);
        else
            expect_within(steps[i]->name, "i.total", truth, error);
    }
    return 0;
}
