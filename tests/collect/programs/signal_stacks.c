// Uses its stacks to the full, in the way that its argument names. Profiled or not, it must print the same.
#include "support/measure.h"

#include <alloca.h>
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum { PAINT = 0xaa, AUTODISARM = INT32_MIN };

// A stack is the top of this, and the rest must keep its paint.
static _Alignas(64) unsigned char memory[1 << 16];
static stack_t own;

static stack_t painted_stack(size_t size)
{
    memset(memory, PAINT, sizeof memory);
    return own = (stack_t){.ss_sp = memory + sizeof memory - size, .ss_size = size};
}

static size_t bytes_used(void)
{
    size_t untouched = 0;
    while (untouched < sizeof memory && memory[untouched] == PAINT)
        untouched++;
    return sizeof memory - untouched;
}

static bool is_on_own(void)
{
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)own.ss_sp < own.ss_size;
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_ONSTACK | flags};
    sigaddset(&action.sa_mask, SIGHUP);
    require(sigaction(number, &action, NULL) == 0);
}

// The tests give this signal to -y or -l; otherwise it is ignored.
static FRAME void work(void)
{
    kill(getpid(), SIGWINCH);
    spin(0.03);
    kill(getpid(), SIGWINCH);
}

static void fiber(void)
{
    static ucontext_t scheduler, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = painted_stack(1024);
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, work, 0);
    swapcontext(&scheduler, &coroutine);
    printf("intact %d\n", bytes_used() <= own.ss_size);
}

static void *run(void *function)
{
    ((void (*)(void))function)();
    return NULL;
}

static void in_thread(void (*function)(void))
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, run, (void *)function) == 0 && pthread_join(thread, NULL) == 0);
}

static void fiber_in_thread(void)
{
    in_thread(fiber);
}

static void unused_stack(void)
{
    stack_t stack = painted_stack(5120);
    printf("set %d\n", sigaltstack(&stack, NULL));
    work();
    printf("used %zu\n", bytes_used());
}

static FRAME void full_main_stack(void)
{
    pthread_attr_t attributes;
    char *bottom;
    size_t size;
    require(setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20}) == 0);
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, (void **)&bottom, &size);
    char *volatile filler = alloca((char *)&size - bottom - 1024);
    filler[0] = 0;
    work();
}

static volatile bool ran_on_own;

static FRAME void busy_handler(int number, siginfo_t *info, void *context)
{
    ran_on_own = is_on_own() && number == info->si_signo && context;
    work();
}

// The handler may use the room of one signal frame, and little more.
static void small_stack(void)
{
    stack_t stack = painted_stack(sizeof memory);
    sigaltstack(&stack, NULL);
    handle(SIGUSR1, busy_handler, SA_SIGINFO);
    raise(SIGUSR1);
    size_t least = getauxval(AT_MINSIGSTKSZ) ?: 5120;
    printf("one frame %d\n", bytes_used() <= least + 1024);
    volatile double kept = 0.1;
    double sum = 0;
    for (int i = 0; i < 3; i++) {
        sum += kept;
        raise(SIGUSR1);
    }
    printf("on its own stack %d, sum %g\n", ran_on_own, sum);
}

static void print_setting(const char *when, const stack_t *stack)
{
    printf("%s: %d %zu %x\n", when, stack->ss_sp == own.ss_sp, stack->ss_size, stack->ss_flags);
}

static void try_setting(const char *what, const stack_t *stack)
{
    stack_t old = {0};
    printf("%s %d\n", what, sigaltstack(stack, &old) ? errno : 0);
    print_setting("old", &old);
    syscall(SYS_sigaltstack, NULL, &old);
    print_setting("now", &old);
}

static void curious_handler(int number, siginfo_t *info, void *context)
{
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    printf("signal %d, on own %d, mask %d %d %d\n", info->si_signo, is_on_own(), sigismember(&mask, number),
           sigismember(&mask, SIGHUP), sigismember(&mask, SIGINT));
    printf("context %zu\n", ((ucontext_t *)context)->uc_stack.ss_size);
    try_setting("disable within", &(stack_t){.ss_flags = SS_DISABLE});
    if (number == SIGUSR1)
        raise(SIGUSR2);
}

static void print_action(int number)
{
    struct sigaction action;
    sigaction(number, NULL, &action);
    printf("action %d %x %lx\n", action.sa_sigaction == curious_handler, action.sa_flags, action.sa_mask.__val[0]);
}

static void settings(void)
{
    stack_t stack = painted_stack(sizeof memory);
    try_setting("ask", NULL);
    try_setting("tiny", &(stack_t){.ss_sp = memory, .ss_size = 100});
    try_setting("odd", &(stack_t){.ss_sp = memory, .ss_size = sizeof memory, .ss_flags = 64});
    for (int i = 0; i < 2; i++) {
        stack.ss_flags = i ? AUTODISARM : 0;
        try_setting("set", &stack);
        handle(SIGUSR1, curious_handler, SA_SIGINFO);
        handle(SIGUSR2, curious_handler, SA_SIGINFO | SA_NODEFER | SA_RESETHAND);
        print_action(SIGUSR2);
        raise(SIGUSR1);
        print_action(SIGUSR2);
        try_setting("after", NULL);
    }
    handle(SIGUSR1, curious_handler, 0);
    print_action(SIGUSR1);
    printf("signal gives %d\n", (void *)signal(SIGUSR1, SIG_DFL) == (void *)curious_handler);
}

static FRAME void greedy_handler(int number, siginfo_t *info, void *context)
{
    char *volatile room = alloca(1 << 20);
    memset(room, 0, 1 << 20);
    busy_handler(number, info, context);
}

static void no_stack(void)
{
    handle(SIGUSR1, greedy_handler, SA_SIGINFO);
    raise(SIGUSR1);
}

static sigjmp_buf escape;

static void escaping_handler(int number, siginfo_t *info, void *context)
{
    busy_handler(number, info, context);
    siglongjmp(escape, 1);
}

static FRAME int recurse(const volatile char *outer)
{
    volatile char frame[512] = {*outer};
    return *frame ? recurse(frame) + 1 : 0;
}

static FRAME void overflow_once(void)
{
    ran_on_own = false;
    if (!sigsetjmp(escape, true))
        recurse("x");
    printf("caught on its own stack %d\n", ran_on_own);
}

// The alternate stack lies above the jump's target, which _FORTIFY_SOURCE looks into.
static void overflow(void)
{
    char stack[1 << 15];
    require(setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20}) == 0);
    own = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    sigaltstack(&own, NULL);
    handle(SIGSEGV, escaping_handler, SA_SIGINFO);
    overflow_once();
    overflow_once();
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    own.ss_sp = NULL;
}

static void overflow_in_thread(void)
{
    in_thread(overflow);
}

static ucontext_t greens[2], after_greens;
static volatile int running, switches, confusions;

static void preempt(__attribute__((unused)) int number, __attribute__((unused)) siginfo_t *info,
                    __attribute__((unused)) void *context)
{
    int preempted = running;
    running ^= 1;
    swapcontext(&greens[preempted], ++switches > 20 ? &after_greens : &greens[running]);
}

static void green(int self)
{
    for (;;) {
        raise(SIGUSR1);
        confusions += running != self;
    }
}

// With no alternate stack, each one's signal frame belongs on its own stack.
static void green_threads(void)
{
    for (int i = 0; i < 2; i++) {
        getcontext(&greens[i]);
        greens[i].uc_stack = (stack_t){.ss_sp = memory + i * sizeof memory / 2, .ss_size = sizeof memory / 2};
        makecontext(&greens[i], (void (*)(void))green, 1, i);
    }
    handle(SIGUSR1, preempt, SA_SIGINFO);
    swapcontext(&after_greens, &greens[0]);
    printf("confusions %d\n", confusions);
}

static void vfork_child(void)
{
    stack_t stack = painted_stack(sizeof memory);
    sigaltstack(&stack, NULL);
    handle(SIGUSR1, busy_handler, SA_SIGINFO);
    if (vfork() == 0) {                       // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        handle(SIGUSR1, preempt, SA_SIGINFO); // NOLINT(clang-analyzer-unix.Vfork)
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
        _exit(0);
    }
    struct sigaction action;
    sigaction(SIGUSR1, NULL, &action);
    sigaltstack(NULL, &stack);
    printf("handler kept %d, stack of %zu\n", action.sa_sigaction == busy_handler, stack.ss_size);
}

static void measured_handler(void)
{
    stack_t stack = painted_stack(sizeof memory);
    sigaltstack(&stack, NULL);
    handle(SIGUSR1, busy_handler, SA_SIGINFO);
    double start = thread_cpu();
    for (int i = 0; i < 6; i++)
        raise(SIGUSR1);
    expect("busy_handler", "i.totalcpu", thread_cpu() - start);
    expect("main", "i.totalcpu", thread_cpu() - start);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"fiber", fiber},
                 {"fiber_in_thread", fiber_in_thread},
                 {"unused_stack", unused_stack},
                 {"full_main_stack", full_main_stack},
                 {"small_stack", small_stack},
                 {"settings", settings},
                 {"no_stack", no_stack},
                 {"overflow", overflow},
                 {"overflow_in_thread", overflow_in_thread},
                 {"green_threads", green_threads},
                 {"vfork_child", vfork_child},
                 {"measured_handler", measured_handler}};
    for (size_t i = 0; count > 1 && i < sizeof cases / sizeof *cases; i++)
        if (strcmp(arguments[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    return 1;
}
