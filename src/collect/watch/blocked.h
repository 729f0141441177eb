// Says why a thread is blocked.
#pragma once

#include "collect/futexes.h"
#include "collect/watch/ledger.h"
#include "collect/watch/procfs.h"

// Sets the state, the system call and whether a lock is contended, for a thread that is not stopped.
void rk_classify_block(const RkSyscallState *state, RkFrameSymbol *symbol, void *stack, RkPlace *place);
