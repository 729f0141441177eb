// Tells a wait for a lock from a wait to be woken. Both are the same system call, so only the names of its callers and
// the value that it waits on can tell.
#pragma once

#include "collect/shared/futex_wait.h"

#include <stddef.h>

// The symbol of the `depth`-th frame from the top: "" if it has none, NULL past the end.
typedef const char *RkFrameSymbol(void *stack, size_t depth);

typedef enum { RK_HINT_NONE, RK_HINT_IDLE, RK_HINT_CONTENDED } RkFutexHint;

// What the names in a stack say.
typedef struct {
    RkFutexHint hint;
    bool is_innermost; // the hint is from the function that made the system call
    bool is_by_number; // that is libc's `syscall`, which glibc itself does not use
} RkFutexCaller;

RkFutexCaller rk_futex_caller(RkFrameSymbol *symbol, void *stack);

// It remembers what a futex without a name has shown itself to be, so it is for use by one thread.
bool rk_futex_is_contended(const RkFutexWait *wait, RkFutexCaller caller);
