// Finds what a recording refers to on this machine. Another build's symbols would give wrong names, so each thing must
// prove to be the one that was recorded.
#pragma once

#include "experiment/import/perf/file/header.h"
#include "symbols/elf/elf_file.h"

#define RK_VDSO_PATH "[vdso]"

// A file as a record of its mapping describes it. Zeros and "" stand for unknown.
typedef struct {
    const char *path;
    const char *build_id;
    uint64_t device, inode, generation;
} RkPerfFileIdentity;

// Whether it was recorded on a machine of this one's name and kernel.
bool rk_perf_is_from_here(const RkPerfHeader *header);

// The path of `name` among what perf's build-id cache keeps for a file, for the caller to free.
char *rk_perf_cache_path(const char *build_id, const char *name);

// Tries the locator's places, then perf's cache; the result may be only a debug file. Without a build id, only the old
// path will do. `recorded` is when the recording was written. NULL if it is nowhere.
RkElfFile *rk_perf_find_original(const RkPerfFileIdentity *identity, const RkPerfHeader *header, int64_t recorded,
                                 const RkLocator *locator);

// A JIT compiler's list of its code. NULL if there is none that can be trusted.
FILE *rk_perf_open_jit_map(const char *path, const RkPerfHeader *header);
