// Hands out a total in proportion to weights, so that the parts add up to it exactly.
#pragma once

#include <stdint.h>

typedef struct {
    int64_t total;  // still to give
    int64_t weight; // of those still to take
} RkShare;

static inline int64_t rk_share_take(RkShare *share, int64_t weight)
{
    int64_t part = weight > 0 && share->weight > 0 ? (int64_t)((__int128)share->total * weight / share->weight) : 0;
    share->total -= part;
    share->weight -= weight;
    return part;
}
