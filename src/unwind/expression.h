// DWARF expressions, as call frame information uses them: for signal frames, PLT entries and realigned stacks.
#pragma once

#include "unwind/space.h"

// Evaluates the expression at `address` of `image`, with `*cfa` on its stack unless that is NULL.
// Fails on a register that is not known, memory that cannot be read, or an operation that is not supported.
bool rk_expression_evaluate(RkAddressSpace *space, const RkImage *image, uint64_t address, const RkRegisters *registers,
                            const uint64_t *cfa, uint64_t *result);
