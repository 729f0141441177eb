// Names generated code from /tmp/perf-PID.map, in which a runtime writes a line "START SIZE NAME" for each function;
// from its jitdump; or from what a runtime tells the agent.
#pragma once

#include "collect/code/modules.h"

typedef struct RkJit RkJit;

// Borrows the first two.
RkJit *rk_jit_new(RkModules *modules, RkWriter *writer, pid_t pid);

// Names the code that was in no map when it ran, since some runtimes write theirs only as they end.
void rk_jit_finish(RkJit *jit);

// A runtime may map a part of its own file again, unknown to the loader, as V8 does. If that is where the address
// lies, returns the file and makes it an address in that.
RkModule *rk_jit_original(RkJit *jit, uint64_t *address);

// Later code takes the place of earlier. It also names what ran there before it was told of.
void rk_jit_add(RkJit *jit, uint64_t start, uint64_t end, const char *name);
void rk_jit_remove(RkJit *jit, uint64_t start);

uint32_t rk_jit_site(RkJit *jit, uint64_t address);
