// Work whose counts are known.
#pragma once

#include "support/measure.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

enum { PAGE = 4096, PAGES = 8192, BYTES = 1 << 20, NAPS = 100, MOVES = 100 };

static inline void *touch_pages(size_t pages)
{
    char *fresh = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(fresh, pages * PAGE, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        ((volatile char *)fresh)[i * PAGE] = 1;
    return fresh;
}

static inline void copy_bytes(void)
{
    static char bytes[BYTES];
    int fd = open("/dev/zero", O_RDWR);
    require(read(fd, bytes, BYTES) == BYTES && write(fd, bytes, BYTES) == BYTES);
    close(fd);
}

// Returns how often the thread changed CPU.
static inline int move_about(void)
{
    cpu_set_t allowed, one;
    sched_getaffinity(0, sizeof allowed, &allowed);
    int moves = 0;
    for (int i = 0; i < MOVES && CPU_COUNT(&allowed) > 1; i++) {
        int cpu = sched_getcpu();
        do
            cpu = (cpu + 1) % CPU_SETSIZE;
        while (!CPU_ISSET(cpu, &allowed));
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        moves += sched_setaffinity(0, sizeof one, &one) == 0;
    }
    return moves;
}

static inline void *work(void *unused)
{
    munmap(touch_pages(PAGES), (size_t)PAGES * PAGE);
    copy_bytes();
    spin(0.03);
    for (int i = 0; i < NAPS; i++)
        usleep(1);
    return unused;
}

static inline double cpu_of(const struct rusage *usage)
{
    return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
           (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e6;
}
