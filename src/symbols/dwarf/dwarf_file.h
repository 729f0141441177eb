// A file's DWARF, opened for libdw. Left to itself libdw inflates every section, one by one and with zlib, which takes
// most of a short run's time. Here the sections that name code are inflated together, into an ELF image of their own.
#pragma once

#include "symbols/elf/elf_file.h"

#include <elfutils/libdw.h>

typedef struct RkDwarfFile RkDwarfFile;

// Starts to inflate on another thread. `file` must outlive the result.
RkDwarfFile *rk_dwarf_file_open(const RkElfFile *file);

// Waits for that. NULL if the file has no DWARF, or that is damaged.
Dwarf *rk_dwarf_file_read(RkDwarfFile *file);

void rk_dwarf_file_free(RkDwarfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkDwarfFile, rk_dwarf_file_free)

// One section of a 64-bit file, inflated. Empty if it is missing or damaged.
GBytes *rk_dwarf_section_read(const RkElfFile *file, const char *name);
