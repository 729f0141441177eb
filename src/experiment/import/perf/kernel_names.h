// The names of a recorded kernel's functions, from /proc/kallsyms or the copy of it in perf's build-id cache.
#pragma once

#include "experiment/import/perf/file/header.h"
#include "symbols/symbol_list.h"

// A kernel is loaded elsewhere at each boot, so perf records where one of its symbols was.
typedef struct {
    const char *build_id;
    const char *reference; // "_text"
    uint64_t reference_address;
} RkKernelIdentity;

typedef struct {
    RkSymbolList *core;         // the kernel's own functions
    GHashTable *modules;        // of RkSymbolList, by name
    uint64_t reference_address; // where this list has the reference symbol
} RkKallsyms;

// NULL if this machine has no list for that kernel.
RkKallsyms *rk_kallsyms_find(const RkKernelIdentity *kernel, const RkPerfHeader *header, bool needs_modules);
void rk_kallsyms_free(RkKallsyms *kallsyms);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkKallsyms, rk_kallsyms_free)

// Those of the module with that path or name, where the recording has them. NULL if the list is of another boot.
RkSymbolList *rk_kallsyms_module(const RkKallsyms *kallsyms, const char *path);
