#include "collect/code/cancellation.h"

#include "unwind/cfi.h"
#include "unwind/exports.h"
#include "unwind/machine.h"

bool rk_cancel_helpers_hold(const RkCancelHelpers *helpers, uint64_t address)
{
    for (size_t i = 0; i < helpers->count; i++)
        if (address >= helpers->functions[i].start && address < helpers->functions[i].end)
            return true;
    return false;
}

// Bytes that only look like a call lead to no function's start.
static void add_callees(RkCancelHelpers *helpers, const RkImage *image, uint64_t start, uint64_t end, int levels)
{
    for (uint64_t at = start + 1; levels > 0 && at <= end && helpers->count < RK_MOST_CANCEL_HELPERS; at++) {
        uint64_t target = rk_machine_call_target(image, at);
        RkCfiFrame callee;
        if (!target || !rk_cfi_find(image, target, &callee) || callee.start != target ||
            rk_cancel_helpers_hold(helpers, target))
            continue;
        helpers->functions[helpers->count].start = callee.start;
        helpers->functions[helpers->count++].end = callee.end;
        add_callees(helpers, image, callee.start, callee.end, levels - 1);
    }
}

// They have no symbols, but these two functions call nothing else. The second skips __syscall_cancel, into which the
// next may have been inlined.
RkCancelHelpers rk_cancel_helpers_find(const RkImage *image)
{
    RkCancelHelpers helpers = {0};
    RkExports exports = rk_exports(image);
    if (!rk_exports_find(&exports, "gnu_get_libc_version").st_value ||
        !rk_exports_find(&exports, "sched_setattr").st_value) // also came with 2.41
        return helpers;
    Elf64_Sym outer = rk_exports_find(&exports, "pause"), inner = rk_exports_find(&exports, "clock_nanosleep");
    add_callees(&helpers, image, outer.st_value, outer.st_value + outer.st_size, 3);
    add_callees(&helpers, image, inner.st_value, inner.st_value + inner.st_size, 2);
    return helpers;
}
