// Interposes malloc(3) and the other allocating calls for the whole process, since most libraries have no hook for
// their allocations.
#include "experiment/base/out_of_memory.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef __has_feature
#define __has_feature(name) 0
#endif

// A sanitizer's malloc has to come first.
#if !defined __SANITIZE_ADDRESS__ && !defined __SANITIZE_THREAD__ && !__has_feature(address_sanitizer) && \
    !__has_feature(thread_sanitizer)

// Tells the heap tracer that every block comes from the next malloc (docs/heap.md). EXPORT_MALLOC_MARK exports it.
const char reckon_malloc_is_wrapper = 1;

static _Thread_local volatile bool is_looking_up;

// The next definition may be a preloaded allocator's, or a profiler's.
static void *look_up(const char *name)
{
    is_looking_up = true;
    void *next = dlsym(RTLD_NEXT, name);
    is_looking_up = false;
    return next;
}

#define NEXT(name)                                         \
    ({                                                     \
        static __typeof__(name) *_Atomic next;             \
        if (!next)                                         \
            next = (__typeof__(name) *)look_up(#name);     \
        atomic_load_explicit(&next, memory_order_relaxed); \
    })

static _Noreturn void give_up(void)
{
    // Threads that run out together give one message.
    static atomic_flag is_ending;
    while (atomic_flag_test_and_set(&is_ending))
        pause();
    rk_end_out_of_memory();
}

// A table of a million rows spends longer on faults and TLB misses in small pages than on its own work.
static void ask_for_huge_pages(char *block, size_t size)
{
    int cause = errno;
    size_t before = (uintptr_t)block % getpagesize();
    madvise(block - before, before + size, MADV_HUGEPAGE);
    errno = cause;
}

static void *checked(void *block, size_t size)
{
    enum { LARGE = 4 << 20 };
    if (!block && size > 0)
        give_up();
    if (size >= LARGE)
        ask_for_huge_pages(block, size);
    return block;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void *malloc(size_t size)
{
    return checked(NEXT(malloc)(size), size);
}

void *calloc(size_t count, size_t size)
{
    // Before glibc 2.34, dlsym asks for room for its errors, and does without if there is none.
    if (is_looking_up)
        return NULL;
    size_t total;
    return checked(NEXT(calloc)(count, size), __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total);
}

void *realloc(void *block, size_t size)
{
    return checked(NEXT(realloc)(block, size), size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return checked(NEXT(aligned_alloc)(alignment, size), size);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    int cause = NEXT(posix_memalign)(block, alignment, size);
    if (cause == ENOMEM)
        give_up();
    return cause;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#endif
