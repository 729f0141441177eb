// Allocates from stacks that end in the same caller at the same depth, among the stale return addresses of earlier
// ones.
#include "support/measure.h"

#include <dlfcn.h>

enum { ROUNDS = 100000, MOST_LEVELS = 6, KINDS = 4, RELOADS = 10 };

static const char *const names[KINDS] = {"narrow", "wide", "twice_as_wide", "elastic"};
static long counts[KINDS];
static unsigned seed = 1;

static void descend(int levels, unsigned kinds);

// The room is never written, so that it keeps what earlier frames left there.
#define LEVEL(name, size)                              \
    FRAME static void name(int levels, unsigned kinds) \
    {                                                  \
        char room[size];                               \
        __asm__ volatile("" : : "r"(room));            \
        descend(levels, kinds);                        \
    }
LEVEL(narrow, 16)
LEVEL(wide, 64)
LEVEL(twice_as_wide, 128)
LEVEL(elastic, 16 + rand_r(&seed) % 8 * 16)

FRAME static void descend(int levels, unsigned kinds)
{
    static void (*const functions[KINDS])(int, unsigned) = {narrow, wide, twice_as_wide, elastic};
    if (levels > 0) {
        int kind = rand_r(&seed) / 8 % KINDS;
        functions[kind](levels - 1, kinds | 1U << kind);
        return;
    }
    void *volatile block = malloc(1);
    free(block);
    for (int kind = 0; kind < KINDS; kind++)
        counts[kind] += kinds >> kind & 1;
}

// Each library gets the other's address.
FRAME static void call_library(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    require(library);
    (*(void (**)(void))dlsym(library, "entry"))();
    dlclose(library);
}

int main(void)
{
    for (int round = 0; round < ROUNDS; round++)
        descend(1 + rand_r(&seed) % MOST_LEVELS, 0);
    for (int kind = 0; kind < KINDS; kind++)
        expect_within(names[kind], "i.heapalloccnt", (double)counts[kind], 0);

    for (volatile int i = 0; i < 2 * RELOADS; i++)
        call_library(i % 2 ? "./in_one.so" : "./in_two.so");
    expect_within("in_one", "e.heapalloccnt", RELOADS, 0);
    expect_within("in_two", "e.heapalloccnt", RELOADS, 0);
    return 0;
}
