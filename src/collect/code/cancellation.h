// From glibc 2.41 on, read, poll and all other cancellable calls enter the kernel through the same few functions:
// __syscall_cancel, __internal_syscall_cancel and __syscall_cancel_arch. Stacks leave those out, or one row, nameless
// in a stripped libc, would have the exclusive time of every such call.
#pragma once

#include "unwind/image.h"

enum { RK_MOST_CANCEL_HELPERS = 8 };

typedef struct {
    size_t count;
    struct {
        uint64_t start, end;
    } functions[RK_MOST_CANCEL_HELPERS];
} RkCancelHelpers;

// None, unless the image is such a glibc.
RkCancelHelpers rk_cancel_helpers_find(const RkImage *image);

bool rk_cancel_helpers_hold(const RkCancelHelpers *helpers, uint64_t address);
