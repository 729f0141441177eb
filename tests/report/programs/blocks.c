// Allocates 1,000 blocks of 100 bytes and one of 1 MiB, which it frees, and leaks 3 of 5,000 bytes and 10 of 16.
#include <stdlib.h>

static void *volatile block;

static inline __attribute__((always_inline)) void take(size_t size)
{
    block = malloc(size);
}

static __attribute__((noinline)) void churn(int count, size_t size)
{
    for (int i = 0; i < count; i++) {
        block = malloc(size);
        free(block);
    }
}

static __attribute__((noinline)) void forget(int count, size_t size)
{
    for (int i = 0; i < count; i++)
        take(size);
}

int main(void)
{
    churn(1000, 100);
    forget(3, 5000);
    churn(1, 1 << 20);
    forget(10, 16);
    return 0;
}
