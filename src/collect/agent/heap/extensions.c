// The allocators' own interfaces, whose blocks may also pass through malloc and free. Libraries look for these names to
// learn which allocator they have, so the agent exports none of them.
#include "collect/agent/base/linking.h"
#include "collect/agent/heap/allocator.h"

#include <sys/param.h>

#define WRAP(type, name, parameters)               \
    static type traced_##name parameters;          \
    static __typeof__(&traced_##name) real_##name; \
    static type traced_##name parameters

#define ALLOCATES(name, parameters, arguments, bytes)     \
    WRAP(void *, name, parameters)                        \
    {                                                     \
        return RK_ALLOCATE(real_##name arguments, bytes); \
    }

// An exception would leave the thread marked as inside the allocator.
#define ALLOCATES_OR_THROWS(name, parameters, arguments)         \
    WRAP(void *, name, parameters)                               \
    {                                                            \
        rk_last_allocated = NULL;                                \
        void *block = real_##name arguments;                     \
        if (rk_traces_heap_call() && block != rk_last_allocated) \
            rk_heap_allocated(block, size);                      \
        return block;                                            \
    }

// clang-format off
// tcmalloc's names for the operators, for one object or an array. What follows the size or the block is passed on unread.
#define EACH_TC_OPERATOR(NEW, DELETE, form) \
    NEW(tc_new##form) NEW(tc_new##form##_nothrow) NEW(tc_new##form##_aligned) NEW(tc_new##form##_aligned_nothrow) \
    DELETE(tc_delete##form) DELETE(tc_delete##form##_nothrow) DELETE(tc_delete##form##_sized) \
    DELETE(tc_delete##form##_aligned) DELETE(tc_delete##form##_sized_aligned) DELETE(tc_delete##form##_aligned_nothrow)
#define TC_NEW(name) ALLOCATES_OR_THROWS(name, (size_t size, size_t second, size_t third), (size, second, third))
#define TC_DELETE(name) FREES(name, (void *block, size_t second, size_t third), (block, second, third))
// clang-format on

#define RESIZES(name, parameters, arguments)                      \
    WRAP(void *, name, parameters)                                \
    {                                                             \
        return RK_REALLOCATE(real_##name arguments, block, size); \
    }

#define FREES(name, parameters, arguments) \
    WRAP(void, name, parameters)           \
    {                                      \
        if (rk_traces_heap_call())         \
            rk_heap_freeing(block);        \
        real_##name arguments;             \
    }

// clang-format off
ALLOCATES(mallocx, (size_t size, int flags), (size, flags), size)
RESIZES(rallocx, (void *block, size_t size, int flags), (block, size, flags))
FREES(dallocx, (void *block, int flags), (block, flags))
FREES(sdallocx, (void *block, size_t size, int flags), (block, size, flags))
FREES(free_sized, (void *block, size_t size), (block, size))
FREES(free_aligned_sized, (void *block, size_t alignment, size_t size), (block, alignment, size))

ALLOCATES(tc_malloc, (size_t size), (size), size)
ALLOCATES(tc_malloc_skip_new_handler, (size_t size), (size), size)
ALLOCATES(tc_calloc, (size_t count, size_t size), (count, size), rk_array_size(count, size))
ALLOCATES(tc_memalign, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATES(tc_valloc, (size_t size), (size), size)
ALLOCATES(tc_pvalloc, (size_t size), (size), size)
RESIZES(tc_realloc, (void *block, size_t size), (block, size))
FREES(tc_free, (void *block), (block))
FREES(tc_cfree, (void *block), (block))
FREES(tc_free_sized, (void *block, size_t size), (block, size))
EACH_TC_OPERATOR(TC_NEW, TC_DELETE, )
EACH_TC_OPERATOR(TC_NEW, TC_DELETE, array)
// clang-format on

WRAP(int, tc_posix_memalign, (void **block, size_t alignment, size_t size))
{
    int error;
    RK_ALLOCATE((error = real_tc_posix_memalign(block, alignment, size)) ? NULL : *block, size);
    return error;
}

// Resizes in place to at least `size` and at best `extra` more, and returns the size that the block then has.
WRAP(size_t, xallocx, (void *block, size_t size, size_t extra, int flags))
{
    size_t got = 0;
    RK_REALLOCATE((got = real_xallocx(block, size, extra, flags)) < size ? NULL : block, block,
                  got < size ? size : size + MIN(extra, got - size));
    return got;
}

// clang-format off
#define DIVERSION(name) {#name, (void *)traced_##name, (void **)&real_##name}
#define LISTED(name) DIVERSION(name),
// clang-format on

void rk_trace_extensions(const struct link_map *allocator)
{
    static const RkDiversion diversions[] = {
        DIVERSION(mallocx), DIVERSION(rallocx), DIVERSION(xallocx), DIVERSION(dallocx), DIVERSION(sdallocx),
        DIVERSION(free_sized), DIVERSION(free_aligned_sized), DIVERSION(tc_malloc),
        DIVERSION(tc_malloc_skip_new_handler), DIVERSION(tc_calloc), DIVERSION(tc_memalign),
        DIVERSION(tc_posix_memalign), DIVERSION(tc_valloc), DIVERSION(tc_pvalloc), DIVERSION(tc_realloc),
        DIVERSION(tc_free), DIVERSION(tc_cfree), DIVERSION(tc_free_sized),
        // clang-format off
        EACH_TC_OPERATOR(LISTED, LISTED, )
        EACH_TC_OPERATOR(LISTED, LISTED, array)
        // clang-format on
    };
    rk_divert(allocator, diversions, sizeof diversions / sizeof diversions[0]);
}
