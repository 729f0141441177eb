// Finds debug information that is kept outside a binary. Only local files are tried, and each is verified.
// `debug_dirs` is NULL-terminated, and is searched before the system's folder. The caller frees each result.
#pragma once

#include "symbols/elf/elf_file.h"

bool rk_has_dwarf(const RkElfFile *file);

// Adds the paths in `debug_dirs` at which the symbols of the file that was loaded from `path` may be. `link` may be
// NULL.
void rk_debug_dirs_add_paths(GPtrArray *paths, const char *const *debug_dirs, const char *path, const char *build_id,
                             const char *link);

// The separate debug file of `file`, by build id or debug link; or NULL.
RkElfFile *rk_debug_file_find(const RkElfFile *file, const char *const *debug_dirs);

// The file into which dwz moved what `debug` shares with others; or NULL.
RkElfFile *rk_shared_debug_file_find(const RkElfFile *debug, const char *name, const char *build_id,
                                     const char *const *debug_dirs);

// False if anything but a regular file stands where libdw looks for the split unit `name` of `debug`. `compiler_folder`
// may be NULL.
bool rk_split_files_are_regular(const RkElfFile *debug, const char *compiler_folder, const char *name);
