// Makes traced calls from every awkward place at once. Each must be counted once, under the function that made it.
#include "support/measure.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

enum { ROUNDS = 300000, PAGE = 4096, LEVELS = 14, JUMPS = 200 };

static volatile sig_atomic_t handled, jumps;
static sigjmp_buf start_again;

static inline __attribute__((always_inline)) void allocate(size_t size)
{
    void *volatile own = malloc(size);
    free(own);
}

FRAME static void in_handler(__attribute__((unused)) int number)
{
    munmap(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE);
    handled++;
}

static void start_alarms(void (*handler)(int), int microseconds)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

FRAME static void even_leaf(void)
{
    allocate(2);
}

FRAME static void odd_leaf(void)
{
    allocate(1);
}

// More distinct stacks than a thread has labels for.
FRAME static void branch(unsigned path, int levels)
{
    if (levels < 0) {
        (path & 1 ? odd_leaf : even_leaf)();
    } else if (path >> (levels + 1) & 1) {
        branch(path, levels - 1);
        __asm__ volatile("# one call site");
    } else {
        branch(path, levels - 1);
        __asm__ volatile("# another");
    }
}

static void jump_out(__attribute__((unused)) int number)
{
    jumps++;
    siglongjmp(start_again, 1);
}

// munmap, unlike malloc, may be left by a jump.
FRAME static void jumped_out_of(void)
{
    if (!sigsetjmp(start_again, 1))
        start_alarms(jump_out, 300);
    while (jumps < JUMPS)
        munmap((void *)PAGE, PAGE);
    start_alarms(SIG_IGN, 0);
}

FRAME static void after_jumps(void)
{
    for (int i = 0; i < 1000; i++)
        allocate(3);
}

FRAME static void in_coroutine(void)
{
    for (int i = 0; i < 1000; i++)
        allocate(5);
}

// Asks for every round of destructors, and so runs once after the agent's own.
static pthread_key_t key;
static int destructor_calls;

FRAME static void in_last_destructor(void *value)
{
    allocate(7);
    destructor_calls++;
    pthread_setspecific(key, value);
}

static void *set_key(void *unused)
{
    pthread_setspecific(key, &key);
    return unused;
}

// With an argument, handlers run on a signal stack that lies above the frames that they interrupt.
int main(int count, __attribute__((unused)) char **arguments)
{
    char signal_stack[1 << 16];
    if (count > 1)
        sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    start_alarms(in_handler, 200);
    for (unsigned i = 0; i < ROUNDS; i++)
        branch(i * 40503, LEVELS);
    start_alarms(SIG_IGN, 0);
    expect_within("in_handler", "e.mmapbytes", (double)handled * PAGE, 0);
    expect_within("even_leaf", "i.heapallocbytes", ROUNDS, 0);
    expect_within("odd_leaf", "i.heapallocbytes", ROUNDS / 2.0, 0);
    expect_within("branch", "i.heapleakcnt", 0, 0);

    jumped_out_of();
    after_jumps();
    expect_within("after_jumps", "i.heapallocbytes", 3000, 0);

    static char stack[1 << 15];
    ucontext_t here, there;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    there.uc_link = &here;
    makecontext(&there, in_coroutine, 0);
    swapcontext(&here, &there);
    expect_within("in_coroutine", "i.heapallocbytes", 5000, 0);

    pthread_t thread;
    pthread_key_create(&key, in_last_destructor);
    pthread_create(&thread, NULL, set_key, NULL);
    pthread_join(thread, NULL);
    expect_within("in_last_destructor", "i.heapallocbytes", 7 * destructor_calls, 0);
    expect_within("in_last_destructor", "i.heapleakbytes", 0, 0);
    return 0;
}
