// Names the kernel's frames from /proc/kallsyms. Their addresses stay out of the experiment.
#pragma once

#include "collect/code/modules.h"

typedef struct RkKernel RkKernel;

// Borrows `modules`.
RkKernel *rk_kernel_new(RkModules *modules, RkWriter *writer);
void rk_kernel_free(RkKernel *kernel);

// The stack in which `parent` has entered the kernel. `chain` is innermost first.
uint32_t rk_kernel_extend(RkKernel *kernel, uint32_t parent, const uint64_t *chain, size_t length);
