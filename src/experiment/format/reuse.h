// An allocator tends to hand out the block of that size which was freed last. So RK_ENCODING_RECALLED keeps a stack of
// addresses for each class of sizes, and stores only how deep an address lies there.
#pragma once

#include <stdint.h>

enum { RK_REUSE_CLASSES = 64, RK_REUSE_DEPTH = 8, RK_DEEPEST_REUSE = 3 };

// All zeros to begin with. Each stack is a ring, whose oldest values give way.
typedef struct {
    uint64_t values[RK_REUSE_CLASSES][RK_REUSE_DEPTH];
    uint8_t tops[RK_REUSE_CLASSES];
} RkReuse;

// glibc's classes are 16 bytes wide, and begin 8 bytes early.
static inline unsigned rk_reuse_class(uint64_t size)
{
    return (size + 7) / 16 % RK_REUSE_CLASSES;
}

// A depth of 1 is the top.
static inline uint64_t rk_reuse_at(const RkReuse *reuse, unsigned class, unsigned depth)
{
    return reuse->values[class][(reuse->tops[class] - depth) % RK_REUSE_DEPTH];
}

// Pops so many values; or with a depth of 0, pushes this one.
static inline void rk_reuse_pass(RkReuse *reuse, unsigned class, unsigned depth, uint64_t value)
{
    if (depth == 0)
        reuse->values[class][reuse->tops[class]++ % RK_REUSE_DEPTH] = value;
    reuse->tops[class] -= depth;
}
