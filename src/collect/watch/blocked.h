// Says why a thread is blocked.
#pragma once

#include "collect/base/procfs.h"
#include "collect/code/futexes.h"
#include "collect/ledger/ledger.h"

// Sets the state, the system call and whether a lock is contended, for a thread that is not stopped.
void rk_classify_block(const RkSyscallState *state, RkFrameSymbol *symbol, void *stack, RkObservation *observed);
