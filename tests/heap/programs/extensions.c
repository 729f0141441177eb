// An allocator's own interface, mixed with malloc and free. It seems to exist only where it does.
#include "blocks.h"

#include <dlfcn.h>

#ifdef LINKED
#define OPTIONAL
#else
#define OPTIONAL __attribute__((weak))
#endif

OPTIONAL void *mallocx(size_t size, int flags);
OPTIONAL void *rallocx(void *block, size_t size, int flags);
OPTIONAL size_t xallocx(void *block, size_t size, size_t extra, int flags);
OPTIONAL void dallocx(void *block, int flags);
OPTIONAL void sdallocx(void *block, size_t size, int flags);
OPTIONAL void *tc_malloc(size_t size);
OPTIONAL void *tc_calloc(size_t count, size_t size);
OPTIONAL void *tc_realloc(void *block, size_t size);
OPTIONAL int tc_posix_memalign(void **block, size_t alignment, size_t size);
OPTIONAL void *tc_newarray(size_t size);
OPTIONAL void tc_deletearray(void *block);
OPTIONAL void tc_free(void *block);

FRAME static void mixed(void)
{
#if defined(JEMALLOC)
    void *(*looked_up)(size_t, int) = dlsym(RTLD_DEFAULT, "mallocx");
    free(last = looked_up(1, 0));
    dallocx(last = malloc(20), 0);
    sdallocx(last = mallocx(300, 0), 300, 0);
    last = rallocx(last = malloc(4000), 50000, 0);
    require(xallocx(last, 50001, 0, 0) >= 50001);
    require(xallocx(last = mallocx(8, 0), 5000, 0, 0) < 5000);
#elif defined(TCMALLOC)
    void *aligned;
    free(last = tc_malloc(1));
    tc_free(last = malloc(20));
    tc_deletearray(last = tc_newarray(600000));
    last = tc_realloc(last = tc_calloc(3, 100), 4000);
    require(tc_posix_memalign(&aligned, 64, 50000) == 0);
#else
    require(!sdallocx && !tc_free && !dlsym(RTLD_DEFAULT, "mallocx"));
#endif
}

int main(void)
{
    mixed();
#if defined(JEMALLOC)
    expect_heap("mixed", 7, 1 + 20 + 300 + 4000 + 50000 + 50001 + 8, 50001 + 8);
    expect_within("<Total>", "i.heapleakcnt", 2, 0);
#elif defined(TCMALLOC)
    expect_heap("mixed", 6, 1 + 20 + 300 + 4000 + 50000 + 600000, 4000 + 50000);
    expect_within("<Total>", "i.heapleakcnt", 2, 0);
#else
    expect_within("<Total>", "i.heapleakcnt", 0, 0);
#endif
    return 0;
}
