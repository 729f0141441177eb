// The arguments of a call to futex that waits. The agent sends them too.
#pragma once

#include <linux/futex.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t address;
    uint32_t operation; // with its flags
    uint32_t value;
    uint32_t word_before; // in memory, if `rk_futex_may_be_rusts`; or 0
    bool has_timeout;
} RkFutexWait;

// Without a deadline, glibc adds FUTEX_CLOCK_REALTIME to this operation.
static inline bool rk_futex_may_be_rusts(const RkFutexWait *wait)
{
    return wait->operation == FUTEX_WAIT_BITSET_PRIVATE && !wait->has_timeout;
}
