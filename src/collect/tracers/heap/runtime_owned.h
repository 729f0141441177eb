// Finds the functions of the C and C++ runtimes that keep what they allocate until the process ends.
// They are told by exported names and unwind entries, so no debug file is needed.
#pragma once

#include "collect/code/modules.h"

typedef struct RkRuntimeOwned RkRuntimeOwned;

typedef enum {
    RK_CODE_PROGRAM,
    RK_CODE_RUNTIME,
    RK_CODE_RUNTIME_OWNED,
    RK_CODE_OPENER,   // keeps what its callees allocate, and hands over what it allocates itself
    RK_CODE_RESOLVER, // getaddrinfo: hands over its results, and keeps the rest
    RK_CODE_COPIER,   // strdup
} RkCodeRole;

RkRuntimeOwned *rk_runtime_owned_new(void);
void rk_runtime_owned_free(RkRuntimeOwned *runtime_owned);

// `module` may be NULL.
RkCodeRole rk_runtime_owned_role(RkRuntimeOwned *runtime_owned, const RkModule *module, uint64_t address);
