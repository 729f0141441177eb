// Flags of perf_event_attr that older headers lack. The first two came with Linux 5.13; older kernels answer EINVAL.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { RK_PERF_INHERIT_THREAD = 35, RK_PERF_REMOVE_ON_EXEC = 36, RK_PERF_DEFER_CALLCHAIN = 38 } RkPerfFlag;

// The bit-fields follow `read_format`.
enum { RK_PERF_FLAGS_OFFSET = offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t) };

static inline struct perf_event_attr rk_perf_with_flag(struct perf_event_attr attr, RkPerfFlag flag)
{
    ((uint8_t *)&attr)[RK_PERF_FLAGS_OFFSET + flag / 8] |= 1U << flag % 8;
    return attr;
}

static inline bool rk_perf_has_flag(const struct perf_event_attr *attr, RkPerfFlag flag)
{
    return ((const uint8_t *)attr)[RK_PERF_FLAGS_OFFSET + flag / 8] >> flag % 8 & 1;
}
