// The names of errors and of system calls, as codes of ERRNO and SYSCALL. Private to src/metrics.
#pragma once

#include "experiment/dataset/dataset.h"

// The codes of any property, as in RkProperty. NULL for SYSCALL unless the experiments are of one known architecture.
const RkCode *rk_codes_of(const RkDataset *dataset, const RkProperty *property);

// Whether `name` is a code of ERRNO or SYSCALL, whichever `property` is, on any architecture.
bool rk_is_system_code(const RkProperty *property, const char *name);

// An error's second name, such as EWOULDBLOCK; or NULL.
const RkCode *rk_system_code_alias(const char *name);

// In any letter case; or NULL, as `codes` may be.
const RkCode *rk_code_named(const RkCode *codes, const char *name);
