// The malloc family, over libc's allocator or any other that is in a library.
#include "collect/agent/heap/allocator.h"

#include <malloc.h>
#include <stdlib.h>

RK_DECLARE_NEXT(malloc);
RK_DECLARE_NEXT(calloc);
RK_DECLARE_NEXT(realloc);
RK_DECLARE_NEXT(free);
RK_DECLARE_NEXT(posix_memalign);
RK_DECLARE_NEXT(aligned_alloc);
RK_DECLARE_NEXT(memalign);
RK_DECLARE_NEXT(valloc);
RK_DECLARE_NEXT(pvalloc);

RK_THREAD_LOCAL const void *rk_last_allocated;
RK_THREAD_LOCAL const void *rk_being_freed;
RK_THREAD_LOCAL bool rk_inside_allocator;
RK_THREAD_LOCAL RkHeapOwner rk_heap_owner;

static RK_THREAD_LOCAL int64_t bytes_until_sample;
static RK_THREAD_LOCAL uint64_t random_state;

static int64_t sample_bytes;
static struct dl_find_object allocator;

bool rk_is_in_allocator(const void *code)
{
    return code >= allocator.dlfo_map_start && code < allocator.dlfo_map_end;
}

void rk_start_heap_sampling(void)
{
    random_state = 0; // or a forked child would sample as its parent does
    bytes_until_sample = 0;
    sample_bytes = rk_shared->trace.heap_sample_bytes;
}

const struct link_map *rk_find_allocator(void)
{
    _dl_find_object((void *)RK_NEXT(malloc), &allocator);
    if (rk_is_in_allocator(dlsym(RTLD_NEXT, "gnu_get_libc_version")))
        allocator.dlfo_map_end = NULL;
    return allocator.dlfo_map_end ? allocator.dlfo_link_map : NULL;
}

void rk_heap_report(RkHeapAction action, const void *address, uint64_t size, bool counts)
{
    RkHeapRecord record = {{.kind = RK_RECORD_HEAP}, (uint64_t)address, size, action, rk_heap_owner, counts};
    bool has_stack = counts && action != RK_HEAP_MOVING && action != RK_HEAP_MOVING_MAP;
    rk_trace(&record.header, sizeof record, NULL, 0, has_stack ? RK_WITH_STACK : RK_WITHOUT_STACK);
}

// The agent does not link libm. This is ln(m * 2^e) = e ln 2 + 2 atanh((m - 1) / (m + 1)), to 8 digits.
static double natural_log(uint64_t value)
{
    int exponent = 63 - __builtin_clzll(value);
    double mantissa = (double)value / (double)(UINT64_C(1) << exponent);
    double ratio = (mantissa - 1) / (mantissa + 1), sum = 0;
    for (int power = 15; power > 0; power -= 2)
        sum = sum * ratio * ratio + 1.0 / power;
    return exponent * 0.6931471805599453 + 2 * ratio * sum;
}

// Exponentially distributed, which gives every byte the same chance whatever came before it.
static int64_t next_gap(void)
{
    const uint64_t range = UINT64_C(1) << 53;
    return (int64_t)((natural_log(range) - natural_log(rk_split_mix(++random_state) % range + 1)) *
                     (double)sample_bytes) +
           1;
}

__attribute__((noinline)) static bool reach_sample(int64_t size)
{
    if (!random_state) {
        random_state = rk_trace_now() * (uint64_t)&random_state | 1;
        bytes_until_sample = next_gap() - size;
        if (bytes_until_sample > 0)
            return false;
    }
    bytes_until_sample = next_gap();
    return true;
}

static inline bool is_chosen(const void *block, uint64_t size)
{
    if (sample_bytes) {
        int64_t bytes = size > INT64_MAX / 2 ? INT64_MAX / 2 : size ? (int64_t)size : 1;
        if ((bytes_until_sample -= bytes) > 0 || !reach_sample(bytes))
            return false;
    }
    if (rk_is_paused())
        return false;
    if (sample_bytes && block)
        rk_sampled_counter_add(rk_sampled_counter(rk_shared, (uint64_t)block), 1);
    return true;
}

static inline bool may_be_known(const void *block)
{
    return block && (!sample_bytes ||
                     atomic_load_explicit(rk_sampled_counter(rk_shared, (uint64_t)block), memory_order_relaxed));
}

inline void rk_heap_allocated(const void *block, uint64_t size)
{
    rk_last_allocated = block ?: rk_last_allocated;
    if (is_chosen(block, size))
        rk_heap_report(RK_HEAP_ALLOCATE, block, size, true);
}

inline void rk_heap_freeing(const void *block)
{
    // The allocator is about to need the block's header, which then arrives while the call is being reported.
    __builtin_prefetch((const size_t *)block - 1, 1);
    __builtin_prefetch(block, 1);
    if (may_be_known(block) && block != rk_being_freed)
        rk_heap_report(RK_HEAP_FREE, block, block == rk_last_allocated ? RK_HEAP_LAST_ALLOCATED : 0, !rk_is_paused());
}

inline bool rk_heap_moving(const void *old)
{
    bool is_known = may_be_known(old);
    if (is_known)
        rk_heap_report(RK_HEAP_MOVING, old, old == rk_last_allocated ? RK_HEAP_LAST_ALLOCATED : 0, !rk_is_paused());
    return is_known;
}

inline void rk_heap_moved(bool is_known, const void *block, uint64_t size)
{
    rk_last_allocated = block ?: rk_last_allocated;
    bool counts = !block && !size ? is_known && !rk_is_paused() : is_chosen(block, size);
    if (is_known || counts)
        rk_heap_report(RK_HEAP_REALLOCATE, block, size, counts);
}

__attribute__((noinline)) static void *traced_malloc(size_t size)
{
    return RK_ALLOCATE(RK_NEXT(malloc)(size), size);
}

RK_EXPORT void *malloc(size_t size)
{
    // Most blocks are not sampled, and libc's malloc never comes back here, so then this is all there is to do.
    if (size - 1 < (uint64_t)bytes_until_sample - 1 && bytes_until_sample > 0 && !allocator.dlfo_map_end) {
        bytes_until_sample -= (int64_t)size;
        rk_last_allocated = NULL; // the one before is no longer the last
        return RK_NEXT(malloc)(size);
    }
    void *block = traced_malloc(size);
    RK_KEEP_FRAME();
    return block;
}

RK_EXPORT void *calloc(size_t count, size_t size)
{
    return RK_ALLOCATE(RK_NEXT(calloc)(count, size), rk_array_size(count, size));
}

RK_EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    return RK_ALLOCATE(RK_NEXT(aligned_alloc)(alignment, size), size);
}

RK_EXPORT void *memalign(size_t alignment, size_t size)
{
    return RK_ALLOCATE(RK_NEXT(memalign)(alignment, size), size);
}

RK_EXPORT void *valloc(size_t size)
{
    return RK_ALLOCATE(RK_NEXT(valloc)(size), size);
}

RK_EXPORT void *pvalloc(size_t size)
{
    return RK_ALLOCATE(RK_NEXT(pvalloc)(size), size);
}

RK_EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    int error;
    RK_ALLOCATE((error = RK_NEXT(posix_memalign)(block, alignment, size)) ? NULL : *block, size);
    return error;
}

__attribute__((noinline)) static void traced_free(void *block)
{
    rk_heap_freeing(block);
    RK_NEXT(free)(block);
}

RK_EXPORT void free(void *block)
{
    if (rk_traces_heap_call() && may_be_known(block)) {
        traced_free(block);
        RK_KEEP_FRAME();
    } else {
        RK_NEXT(free)(block);
    }
}

// libc's reallocarray calls this.
RK_EXPORT void *realloc(void *old, size_t size)
{
    return RK_REALLOCATE(RK_NEXT(realloc)(old, size), old, size);
}

#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmissing-attributes"
#endif

// libc's other names for these. Another allocator may be built on them, and then its own call has been reported. The
// alias passes over a wrapper in the program, which may be the caller.
// NOLINTBEGIN(bugprone-macro-parentheses): `arguments` has its own
#define OTHER_NAME(type, function, parameters, arguments)                                     \
    static __typeof__(function) own_##function __attribute__((alias(#function)));             \
    RK_EXPORT type __libc_##function parameters;                                              \
    RK_DECLARE_NEXT(__libc_##function);                                                       \
    RK_EXPORT type __libc_##function parameters                                               \
    {                                                                                         \
        __auto_type next = RK_NEXT(__libc_##function);                                        \
        return ((void *)next == (void *)RK_NEXT(function) ? own_##function : next) arguments; \
    }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
OTHER_NAME(void *, malloc, (size_t size), (size))
OTHER_NAME(void *, calloc, (size_t count, size_t size), (count, size))
OTHER_NAME(void *, realloc, (void *old, size_t size), (old, size))
OTHER_NAME(void *, memalign, (size_t alignment, size_t size), (alignment, size))
OTHER_NAME(void *, valloc, (size_t size), (size))
OTHER_NAME(void *, pvalloc, (size_t size), (size))
OTHER_NAME(void, free, (void *block), (block))
// clang-format on
