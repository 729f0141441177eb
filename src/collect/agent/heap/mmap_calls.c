// Anonymous mappings that the program makes itself. Those of its allocator are the heap, which is counted already.
#include "collect/agent/heap/allocator.h"
#include "collect/agent/process/process_calls.h"

#include <gnu/libc-version.h>
#include <stdarg.h>
#include <sys/mman.h>

RK_DECLARE_NEXT(gnu_get_libc_version);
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

static void *report_mapping(void *address, size_t size, int flags)
{
    // What MAP_FIXED replaces is never free for another thread to get, so this can wait for the result.
    if (address != MAP_FAILED && (flags & MAP_FIXED))
        report_unmapping(address, size);
    if ((flags & MAP_ANONYMOUS) && !rk_is_paused())
        rk_heap_report(RK_HEAP_MAP, address == MAP_FAILED ? NULL : address, size, true);
    return address;
}

static void *report_remapping(void *address, size_t size, int flags)
{
    if (address != MAP_FAILED && (flags & MREMAP_FIXED))
        report_unmapping(address, size);
    rk_heap_report(RK_HEAP_REMAP, address == MAP_FAILED ? NULL : address, size, !rk_is_paused());
    return address;
}

RK_EXPORT void *mmap(void *wanted, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (!IS_TRACED())
        return RK_NEXT(mmap)(wanted, size, protection, flags, fd, offset);
    void *address = report_mapping(RK_NEXT(mmap)(wanted, size, protection, flags, fd, offset), size, flags);
    RK_KEEP_FRAME();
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
    return report_remapping(RK_NEXT(mremap)(old, old_size, size, flags, wanted), size, flags);
}

// Another library's mmap, behind the agent's, would make the call by number, and it would be counted twice.
bool rk_traces_mapping_by_number(const void *caller)
{
    struct dl_find_object mapper, libc;
    return rk_traces(RK_TRACE_HEAP) && !rk_is_in_allocator(caller) && _dl_find_object(RK_NEXT(mmap), &mapper) == 0 &&
           _dl_find_object(RK_NEXT(gnu_get_libc_version), &libc) == 0 && mapper.dlfo_link_map == libc.dlfo_link_map;
}

long rk_map_by_number(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_munmap)
        report_unmapping((void *)a, b);
    else if (number == SYS_mremap)
        rk_heap_report(RK_HEAP_MOVING_MAP, (void *)a, b, !rk_is_paused());
    long result = rk_pass_call_on(number, a, b, c, d, e, f);
    if (number == SYS_mmap)
        report_mapping((void *)result, b, (int)d);
    else if (number == SYS_mremap)
        report_remapping((void *)result, c, (int)d);
    return result;
}
