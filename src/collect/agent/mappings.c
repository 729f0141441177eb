// Anonymous mappings that the program makes itself. Those of its allocator are the heap, which is counted already.
#include "collect/agent/allocator.h"

#include <stdarg.h>
#include <sys/mman.h>

RK_DECLARE_NEXT(mmap);
RK_DECLARE_NEXT(munmap);
RK_DECLARE_NEXT(mremap);

#define IS_TRACED() (rk_traces(RK_TRACE_HEAP) && !rk_is_in_allocator(__builtin_return_address(0)))

// The kernel refuses any other range, and then nothing is unmapped.
static void report_unmapping(void *address, size_t size)
{
    const uint64_t address_space = UINT64_C(1) << 56;
    if ((uint64_t)address % rk_page_size() == 0 && size > 0 && size < address_space &&
        (uint64_t)address < address_space)
        rk_heap_report(RK_HEAP_UNMAP, address, size, !rk_is_paused());
}

RK_EXPORT void *mmap(void *wanted, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (!IS_TRACED())
        return RK_NEXT(mmap)(wanted, size, protection, flags, fd, offset);
    void *address = RK_NEXT(mmap)(wanted, size, protection, flags, fd, offset);
    // What MAP_FIXED replaces is never free for another thread to get, so this can wait for the result.
    if (address != MAP_FAILED && (flags & MAP_FIXED))
        report_unmapping(address, size);
    if ((flags & MAP_ANONYMOUS) && !rk_is_paused())
        rk_heap_report(RK_HEAP_MAP, address == MAP_FAILED ? NULL : address, size, true);
    return address;
}

RK_EXPORT void *mmap64(void *wanted, size_t size, int protection, int flags, int fd, off64_t offset)
    __attribute__((alias("mmap")));

RK_EXPORT int munmap(void *address, size_t size)
{
    if (IS_TRACED())
        report_unmapping(address, size);
    return RK_NEXT(munmap)(address, size);
}

RK_EXPORT void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *wanted = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    if (!IS_TRACED())
        return RK_NEXT(mremap)(old, old_size, size, flags, wanted);
    rk_heap_report(RK_HEAP_MOVING_MAP, old, old_size, !rk_is_paused());
    void *address = RK_NEXT(mremap)(old, old_size, size, flags, wanted);
    if (address != MAP_FAILED && (flags & MREMAP_FIXED))
        report_unmapping(address, size);
    rk_heap_report(RK_HEAP_REMAP, address == MAP_FAILED ? NULL : address, size, !rk_is_paused());
    return address;
}
