// The binary search over anything that can be indexed.
#pragma once

#include <stddef.h>

// The first `index` below `count` for which `is_before` is false, or `count`. It must be true for all before that one,
// and for none after. `index` is a name that this declares, for `is_before` to use.
#define RK_PARTITION_POINT(index, count, is_before)   \
    __extension__({                                   \
        size_t low_ = 0, high_ = (count);             \
        while (low_ < high_) {                        \
            size_t index = low_ + (high_ - low_) / 2; \
            if (is_before)                            \
                low_ = (index) + 1;                   \
            else                                      \
                high_ = (index);                      \
        }                                             \
        low_;                                         \
    })
