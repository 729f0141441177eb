// Finds debug information that is kept outside a binary. Only local files are tried, and each is verified.
// `debug_dirs` is NULL-terminated, and is searched before the system's folder. The caller frees each result.
#pragma once

#include "symbols/elf_file.h"

bool rk_has_dwarf(const RkElfFile *file);

// The separate debug file of `file`, by build id or debug link; or NULL.
RkElfFile *rk_debug_file_find(const RkElfFile *file, const char *const *debug_dirs);

// The file into which dwz moved what `debug` shares with others; or NULL.
RkElfFile *rk_shared_debug_file_find(const RkElfFile *debug, const char *name, const char *build_id,
                                     const char *const *debug_dirs);
