// Makes the races that its arguments name, one after the other. For each access it prints what -races should say:
// function|line|access|call|locks|tid|kind of data|data|depth of the stack.
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline)) static void
#define TELL(statement, how, depth)                                                             \
    do {                                                                                        \
        statement;                                                                              \
        dprintf(1, "%s|%d|%s|%d|%s|%d\n", __func__, __LINE__, how, (int)gettid(), what, depth); \
    } while (0)

static pthread_mutex_t one = PTHREAD_MUTEX_INITIALIZER, another = PTHREAD_MUTEX_INITIALIZER;
static volatile int table[8], guarded;
static atomic_int counter, turn;
static volatile size_t block_size = 40;
static char *block;
static volatile int *on_stack;
static char what[64];

static inline __attribute__((always_inline)) void write_table(int depth)
{
    TELL(table[3] = 1, "write||1", depth);
}

KEEP descend(int levels, int depth) // NOLINT(misc-no-recursion)
{
    if (levels)
        descend(levels - 1, depth + 1);
    else
        write_table(depth + 1);
    __asm__ volatile("");
}

KEEP write_deep_and_locked(void)
{
    pthread_mutex_lock(&one);
    descend((int)block_size / 10, 3);
    pthread_mutex_unlock(&one);
}

// clang-format off
KEEP read_table(void) { TELL(guarded = table[3], "read||0", 3); }
KEEP fill_block(void) { TELL(memset(block, 1, block_size), "write|memset|0", 2); }
KEEP read_block(void) { TELL(guarded = (unsigned char)block[1], "read||0", 3); }
KEEP write_block(void) { TELL(block[0] = 1, "write||0", 2); }
KEEP free_block(void) { TELL(free(block), "write|free|0", 3); }
KEEP store_atomically(void) { TELL(atomic_store_explicit(&counter, 1, memory_order_relaxed), "atomic write||0", 2); }
KEEP store_plainly(void) { TELL(*(volatile int *)&counter = 2, "write||0", 3); }
KEEP write_others_stack(void) { TELL(*on_stack = 1, "write||0", 2); }
KEEP write_own_stack(void) { TELL(*on_stack = 2, "write||0", 3); }
// clang-format on

static void write_under(pthread_mutex_t *outer, pthread_mutex_t *inner)
{
    pthread_mutex_lock(outer);
    pthread_mutex_lock(inner);
    guarded = 1;
    pthread_mutex_unlock(inner);
    pthread_mutex_unlock(outer);
}

KEEP lock_forward(void)
{
    write_under(&one, &another);
}

KEEP lock_backward(void)
{
    write_under(&another, &one);
}

static void *run_other(void *first)
{
    ((void (*)(void))first)();
    atomic_store_explicit(&turn, 1, memory_order_relaxed);
    return NULL;
}

// A relaxed flag orders the two in time, and is no synchronisation.
KEEP race(void (*first)(void), void (*second)(void), const char *data)
{
    pthread_t other;
    snprintf(what, sizeof what, "%s", data);
    turn = 0;
    pthread_create(&other, NULL, run_other, (void *)first);
    while (!atomic_load_explicit(&turn, memory_order_relaxed))
        usleep(1000);
    second();
    pthread_join(other, NULL);
}

int main(int count, char **arguments)
{
    int local = 0, status = 0;
    char origin[64];
    for (int i = 1; i < count; i++) {
        const char *step = arguments[i];
        if (strcmp(step, "global") == 0) {
            race(write_deep_and_locked, read_table, "global|table+0xc");
        } else if (strcmp(step, "heap") == 0) {
            block = calloc(1, block_size), snprintf(origin, sizeof origin, "heap|main (races.c:%d)", __LINE__);
            race(fill_block, read_block, origin);
            block = malloc(block_size);
            race(write_block, free_block, "heap|");
        } else if (strcmp(step, "atomic") == 0) {
            race(store_atomically, store_plainly, "global|counter");
        } else if (strcmp(step, "stack") == 0) {
            on_stack = &local;
            race(write_others_stack, write_own_stack, "stack|");
            on_stack = NULL;
        } else if (strcmp(step, "locked") == 0) {
            race(lock_forward, lock_forward, "");
        } else if (strcmp(step, "inverted") == 0) {
            race(lock_forward, lock_backward, "");
        } else if (strcmp(step, "fork") == 0) {
            if (fork() > 0)
                return wait(&status) < 0;
        } else if (strcmp(step, "exec") == 0) {
            arguments[i] = arguments[0];
            execv(arguments[0], arguments + i);
        } else if (strcmp(step, "kill") == 0) {
            raise(SIGKILL);
        } else if (strcmp(step, "environment") == 0) {
            for (char **variable = __environ; *variable; variable++)
                puts(*variable);
        }
    }
    return 0;
}
