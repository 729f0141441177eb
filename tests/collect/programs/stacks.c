// Computes and then sleeps at the end of each awkward kind of stack. All of that time must reach the caller.
#include "support/measure.h"

#include <alloca.h>
#include <dlfcn.h>
#include <signal.h>
#include <ucontext.h>

FRAME static void work(void)
{
    spin(0.1);
    usleep(100000);
}

FRAME static void recurse(int depth)
{
    if (depth > 0)
        recurse(depth - 1);
    else
        work();
}

FRAME static void midway(void)
{
    recurse(600);
}

FRAME static void recurse_to_midway(int depth)
{
    if (depth > 0)
        recurse_to_midway(depth - 1);
    else
        midway();
}

FRAME static void deep(void)
{
    recurse_to_midway(1200);
}

FRAME static void too_deep(void)
{
    recurse(20000);
}

FRAME static int compare(const void *a, const void *b)
{
    work();
    return a < b;
}

FRAME static void through_libc(void)
{
    int pair[2] = {0};
    qsort(pair, 2, sizeof pair[0], compare);
}

FRAME static void handler(__attribute__((unused)) int number)
{
    work();
}

FRAME static void through_signal(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
    raise(SIGUSR1);
}

FRAME static void through_alternate_stack(void)
{
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR2);
}

// Its frame needs the frame pointer, which /proc does not give.
FRAME static void sleep_in_varying_frame(size_t size)
{
    volatile char *bytes = alloca(size);
    bytes[0] = 0;
    usleep(200000);
    bytes[1] = 0;
}

FRAME static void through_alloca(void)
{
    sleep_in_varying_frame(3000);
}

FRAME static void sleep_in_fixed_frame(void)
{
    volatile char bytes[500];
    bytes[0] = 0;
    usleep(200000 + bytes[0]);
}

FRAME static void through_pointer(void)
{
    void (*volatile callee)(void) = sleep_in_fixed_frame;
    callee();
}

FRAME static void through_plugin(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    require(library);
    ((void (*)(void))dlsym(library, "plugin_entry"))();
    dlclose(library);
}

FRAME static void coroutine(void)
{
    work();
}

static void run_coroutine(void)
{
    static char stack[1 << 16];
    ucontext_t here, there;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    there.uc_link = &here;
    makecontext(&there, coroutine, 0);
    swapcontext(&here, &there);
}

static double check(const char *function, Account account)
{
    expect(function, "i.totalcpu", account.user + account.system);
    expect(function, "i.total", account.total);
    return account.total;
}

#define CHECK(function) check(#function, ACCOUNT_OF(function()))

int main(void)
{
    double whole = CHECK(deep);
    expect("midway", "i.total", whole);
    double cut = CHECK(too_deep);
    expect("<Truncated-stack>", "i.total", cut);
    whole += cut + CHECK(through_libc) + CHECK(through_signal) + CHECK(through_alternate_stack);
    whole += CHECK(through_alloca) + CHECK(through_pointer);
    whole += check("first_work", ACCOUNT_OF(through_plugin("./first.so")));
    whole += check("second_work", ACCOUNT_OF(through_plugin("./second.so")));
    expect_within("main", "i.total", whole, 0.02 + whole / 50);
    check("coroutine", ACCOUNT_OF(run_coroutine()));
    return 0;
}
