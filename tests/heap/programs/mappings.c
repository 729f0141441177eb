// Anonymous mappings are counted apart from blocks. `mapped` is their HLEAKED.
#include "blocks.h"

#include <sys/mman.h>
#include <sys/syscall.h>

static const size_t page = 4096;

static inline __attribute__((always_inline)) char *map(void *at, size_t size, int flags)
{
    return mmap(at, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

FRAME static void holed(void)
{
    char *start = map(NULL, 10 * page, 0);
    munmap(start + 2 * page, 2 * page + 1);
    munmap(start + 1, page); // refused
}

FRAME static void moved(void)
{
    char *start = map(NULL, 2 * page, 0);
    start = mremap(start, 2 * page, 500 * page, MREMAP_MAYMOVE);
    require(mremap(start, 500 * page, (size_t)1 << 60, MREMAP_MAYMOVE) == MAP_FAILED);
    munmap(start, 100 * page);
}

FRAME static void replaced(void)
{
    char *start = map(NULL, 4 * page, 0);
    munmap(map(start + page, page, MAP_FIXED), page);
    require(map(NULL, (size_t)1 << 60, 0) == MAP_FAILED);
}

FRAME static void of_a_file(void)
{
    void *start = mmap(NULL, page, PROT_READ, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY), 0);
    require(mremap(start, page, 2 * page, MREMAP_MAYMOVE) != MAP_FAILED);
}

static void expect_pages(const char *function, size_t made, size_t left)
{
    expect_within(function, "e.mmapbytes", (double)(made * page), 0);
    expect_within(function, "e.mapped", (double)(left * page), 0);
    expect_heap(function, 0, 0, 0);
}

FRAME static void by_number(void)
{
    const long page = getpagesize();
    long address = syscall(SYS_mmap, NULL, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    address = syscall(SYS_mremap, address, 2 * page, 4 * page, MREMAP_MAYMOVE);
    require(syscall(SYS_munmap, address, page) == 0);
    expect_within("by_number", "i.mmapbytes", 6.0 * (double)page, 0);
    expect_within("by_number", "i.mapped", 3.0 * (double)page, 0);
}

int main(void)
{
    by_number();
    holed();
    moved();
    replaced();
    of_a_file();
    expect_pages("holed", 10, 7);
    expect_pages("moved", 502, 400);
    expect_pages("replaced", 5, 3);
    expect_pages("of_a_file", 0, 0);
    return 0;
}
