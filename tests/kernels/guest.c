// What old kernels, Yama and gVisor make hard. It measures itself by clocks and getrusage, which all of them have.
#include "support/measure.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { PAGE = 4096, PHASE_MICROSECONDS = 300000 };
static const double phase = PHASE_MICROSECONDS / 1e6, tolerance = 0.06;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char *self;

#define SECONDS_OF(work)                            \
    ({                                              \
        double start = read_clock(CLOCK_MONOTONIC); \
        work;                                       \
        read_clock(CLOCK_MONOTONIC) - start;        \
    })

FRAME static double computing(double seconds)
{
    return spin(seconds);
}

FRAME static void sleeping(void)
{
    usleep(PHASE_MICROSECONDS);
}

FRAME static void locking(void)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
}

static void *contend(void *unused)
{
    expect_within("locking", "i.mutexwait", SECONDS_OF(locking()), tolerance);
    return unused;
}

static void states(void)
{
    pthread_t thread;
    expect_within("computing", "i.totalcpu", computing(phase), tolerance);
    pthread_mutex_lock(&mutex);
    require(pthread_create(&thread, NULL, contend, NULL) == 0);
    expect_within("sleeping", "i.sleep", SECONDS_OF(sleeping()), tolerance);
    pthread_mutex_unlock(&mutex);
    pthread_join(thread, NULL);
}

// Longer than the time between commits, and the other thread's wait never ends.
static void linger(void)
{
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    require(pthread_create(&thread, NULL, contend, NULL) == 0);
    double slept = SECONDS_OF(usleep(4 * PHASE_MICROSECONDS));
    expect_within("usleep", "i.sleep", slept, tolerance);
    expect_within("<Total>", "i.sleep", 2 * slept, 2 * tolerance);
}

static void totals(void)
{
    expect_within("<Total>", "i.sleep", SECONDS_OF(sleeping()), tolerance);
    computing(phase);
    expect_within("<Total>", "i.totalcpu", thread_cpu(), tolerance);
}

static void await(pid_t child)
{
    int status;
    require(waitpid(child, &status, 0) == child && status == 0);
}

static void spawn(void)
{
    pid_t child;
    require(posix_spawnp(&child, "static", NULL, NULL, (char *[]){"static", "states", NULL}, environ) == 0);
    await(child);
}

// It works once its parent has gone, and `collect` may have too.
static void detach(void)
{
    pid_t parent = getpid();
    if (fork() != 0)
        return;
    setsid();
    while (getppid() == parent)
        usleep(1000);
    usleep(2 * PHASE_MICROSECONDS);
    states();
}

static void compute(void)
{
    expect_within("computing", "i.totalcpu", computing(phase), tolerance);
}

// Samples fall in the vDSO, which gVisor links at a negative address.
FRAME static void watching(void)
{
    double start = thread_cpu();
    while (thread_cpu() - start < phase)
        read_clock(CLOCK_MONOTONIC);
    expect_within("watching", "i.totalcpu", thread_cpu() - start, tolerance);
}

// The new program has no handler for a sample's signal.
static void exec_by_libc(void)
{
    computing(0.1);
    execvp("static", (char *[]){"static", "survive", NULL});
    abort();
}

static void exec_past_libc(void)
{
    computing(0.1);
#ifdef __x86_64__
    long number = SYS_execve;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(self), "S"((char *[]){self, "survive", NULL}), "d"(environ)
                     : "rcx", "r11", "memory");
#endif
    execv(self, (char *[]){self, "survive", NULL});
}

static void survive(void)
{
    computing(0.05);
    puts("survived");
}

FRAME static void touch(size_t pages)
{
    volatile char *start = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < pages; i++)
        start[i * PAGE] = 1;
}

FRAME static void *in_thread(void *unused)
{
    touch(2000);
    return unused;
}

static double own_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)(usage.ru_minflt + usage.ru_majflt);
}

// For -F off and a period of 100, which most of the children do not reach.
static void faults(void)
{
    pthread_t thread;
    double earlier = own_faults(); // partly from before the exec
    require(pthread_create(&thread, NULL, in_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
    for (size_t i = 0; i < 30; i++) {
        pid_t child = fork();
        if (child == 0) {
            touch(i ? 50 : 3000);
            _exit(0);
        }
        await(child);
    }
    expect_within("in_thread", "i.page_faults", 2000, 200);
    expect_within("<Total>", "i.page_faults", own_faults() - earlier / 2, earlier / 2 + 20);
}

static void nap(void)
{
    int interruptions = 0;
    for (int i = 0; i < 3000; i++) {
        for (volatile int count = 0; count < 20000; count = count + 1) {
        }
        interruptions += (i % 2 ? usleep(50) : ppoll(NULL, 0, &(struct timespec){0, 50000}, NULL)) != 0;
    }
    printf("%d interruptions\n", interruptions);
}

static int in_child(void *unused)
{
    free(malloc(usleep(2000) + 1));
    _exit(unused != NULL);
}

FRAME static void allocating(void)
{
    for (int i = 0; i < 100; i++) {
        void *volatile block = malloc(1000);
        free(block);
    }
}

static void forks(void)
{
    static _Alignas(16) char stack[1 << 16];
    await(fork() ?: (allocating(), in_child(NULL)));
    await((pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) ?: in_child(NULL));
    await(clone(in_child, stack + sizeof stack, SIGCHLD, NULL));
    allocating();
    expect_within("allocating", "i.heapallocbytes", 200000, 0);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"states", states},   {"totals", totals},     {"spawn", spawn},
                 {"compute", compute}, {"exec", exec_by_libc}, {"raw_exec", exec_past_libc},
                 {"survive", survive}, {"faults", faults},     {"nap", nap},
                 {"forks", forks},     {"detach", detach},     {"watch", watching},
                 {"linger", linger}};
    self = arguments[0];
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    for (size_t i = 0; count > 1 && i < sizeof modes / sizeof modes[0]; i++) {
        if (strcmp(arguments[1], modes[i].name) == 0) {
            modes[i].run();
            return EXIT_SUCCESS;
        }
    }
    return EXIT_FAILURE;
}
