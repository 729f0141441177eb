// A file's DWARF, opened for libdw. Left to itself libdw inflates every section, one by one and with zlib, which takes
// most of a short run's time. Here the sections that name code are inflated into an ELF image of their own, and those
// that hold the units only as far as units are asked for.
#pragma once

#include "symbols/elf/elf_file.h"
#include "unwind/bytes.h"

#include <elfutils/libdw.h>

typedef struct RkDwarfFile RkDwarfFile;

// Starts to inflate on another thread. `file` must outlive the result.
RkDwarfFile *rk_dwarf_file_open(const RkElfFile *file);

// Waits for that. NULL if the file has no DWARF, or that is damaged. No unit may be read until one of the next two says
// that it is there.
Dwarf *rk_dwarf_file_begin(RkDwarfFile *file);

// Makes the unit at `offset` in .debug_info readable, with its lines and all that it refers to, and sets `root`.
bool rk_dwarf_file_read_unit(RkDwarfFile *file, uint64_t offset, Dwarf_Die *root);

// Makes all units readable. NULL as for `rk_dwarf_file_begin`.
Dwarf *rk_dwarf_file_read(RkDwarfFile *file);

void rk_dwarf_file_free(RkDwarfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkDwarfFile, rk_dwarf_file_free)

// The section .debug_NAME, as libdw has it; empty if there is none.
RkBytes rk_dwarf_bytes(Dwarf *dwarf, const char *name);
