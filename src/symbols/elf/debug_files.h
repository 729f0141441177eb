// Finds debug information that is kept outside a binary. Each file is verified.
// `debug_dirs` is NULL-terminated, and is searched before the system's folder. The caller frees each result.
#pragma once

#include "symbols/elf/debuginfod.h"
#include "symbols/elf/elf_file.h"

// Where one binary's debug files are sought.
typedef struct {
    const char *path; // the binary's, as it was loaded
    const char *const *debug_dirs;
    RkDebuginfod *servers; // asked last; NULL unless the user wants that
} RkDebugSearch;

bool rk_has_dwarf(const RkElfFile *file);

// Adds the paths in `debug_dirs` at which the symbols of the file that was loaded from `path` may be. `link` may be
// NULL.
void rk_debug_dirs_add_paths(GPtrArray *paths, const char *const *debug_dirs, const char *path, const char *build_id,
                             const char *link);

// The separate debug file of `file`, by build id or debug link; or NULL.
RkElfFile *rk_debug_file_find(const RkElfFile *file, const RkDebugSearch *search);

// The file into which dwz moved what `debug` shares with others; or NULL.
RkElfFile *rk_shared_debug_file_find(const RkElfFile *debug, const char *name, const char *build_id,
                                     const RkDebugSearch *search);

// Where the DWARF package for the skeleton units in `debug` may be.
GPtrArray *rk_package_paths(const RkElfFile *debug, const RkDebugSearch *search);

// False if anything but a regular file stands where libdw looks for the split unit `name` of `debug`. `compiler_folder`
// may be NULL.
bool rk_split_files_are_regular(const RkElfFile *debug, const char *compiler_folder, const char *name);
