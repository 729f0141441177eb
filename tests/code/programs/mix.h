#pragma once

#include <stdlib.h>

__attribute__((always_inline)) static inline unsigned long mix(unsigned long x)
{
    for (long i = 0; i < 60000000; i++) {
        x = x * 5 + i;
        __asm__ volatile("" : "+r"(x));
    }
    return x;
}

__attribute__((always_inline)) static inline void *grab(size_t size)
{
    return malloc(size); // INLINED_MALLOC
}
