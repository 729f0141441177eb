// The source files that DWARF units refer to by number. A file has one spelling whichever unit names it: joined to the
// compiler's folder, and without "." and "..". Equal paths are the same pointer, which the set owns.
#pragma once

#include <elfutils/libdw.h>
#include <stdint.h>

typedef struct RkSourceFiles RkSourceFiles;

RkSourceFiles *rk_source_files_new(void);
void rk_source_files_free(RkSourceFiles *files);

// Says that a split unit numbers its files as its skeleton does.
void rk_source_files_share(RkSourceFiles *files, Dwarf_CU *split, Dwarf_CU *skeleton);

// NULL if the unit has no such file.
const char *rk_source_files_numbered(RkSourceFiles *files, Dwarf_CU *unit, uint64_t number);

// The 16 bytes that the unit gives as the MD5 of its file `path`, or NULL.
const uint8_t *rk_source_files_md5(RkSourceFiles *files, Dwarf_CU *unit, const char *path);

// The file that an attribute of `die` names, such as DW_AT_decl_file; or NULL.
const char *rk_source_files_of(RkSourceFiles *files, Dwarf_Die *die, unsigned attribute);
