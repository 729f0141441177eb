// What the wrappers of exec, dlopen and `syscall` come down to.
#pragma once

#include "collect/agent/base/agent.h"

// exec.c

int rk_exec_path(const char *path, char *const arguments[], char *const environment[]);

// deep_binding.c

// For the wrappers of dlopen and dlmopen. Each returns the real function.
void *rk_before_dlopen(const char *path, int flags);
void *rk_before_dlmopen(Lmid_t namespace, const char *path, int flags);

// hazards.c

// What the program's call of `syscall` comes down to.
long rk_pass_call_on(long number, long a, long b, long c, long d, long e, long f);

// From an object's `_init`, while the heap is traced. Only the tracing agent has it.
__attribute__((weak, visibility("hidden"))) void rk_heap_meet_object(const struct link_map *object);

// fork_wipe.c: has forked children find `rk_process` all zeros. A fork that runs no handlers goes between the other
// two, of which the first returns whether they are needed.
void rk_wipe_on_fork(void);
bool rk_begin_fork_wipe(void);
void rk_end_fork_wipe(bool is_child);
