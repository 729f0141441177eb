// Says why a thread is blocked.
#pragma once

#include "collect/watch/ledger.h"
#include "collect/watch/procfs.h"

// The symbol of the `depth`-th frame from the top: "" if it has none, NULL past the end.
typedef const char *RkFrameSymbol(void *stack, size_t depth);

// Sets the state, the system call and whether a lock is contended, for a thread that is not stopped.
void rk_classify_block(const RkSyscallState *state, RkFrameSymbol *symbol, void *stack, RkPlace *place);
