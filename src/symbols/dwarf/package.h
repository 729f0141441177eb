// DWARF packages (.dwp), which hold a program's split units. libdw reads them only from 0.191 on, and only beside the
// file that it has open, which may be an archive's copy. So each unit is handed to it as a file of its own.
#pragma once

#include "symbols/elf/debug_files.h"

#include <elfutils/libdw.h>

// Those that may belong to one program.
typedef struct RkDwarfPackages RkDwarfPackages;

// Borrows `debug`, the file with the skeleton units. Opens nothing yet.
RkDwarfPackages *rk_dwarf_packages_new(const RkElfFile *debug, const RkDebugSearch *search);
void rk_dwarf_packages_free(RkDwarfPackages *packages);

// Sets `root` to the split unit that has the skeleton's id, valid while `packages` is. False if none has it.
bool rk_dwarf_packages_find(RkDwarfPackages *packages, Dwarf_Die *skeleton, Dwarf_Die *root);

// As dwarf_ranges, for an entry of any unit. libdw cannot know the base address of a package's unit.
ptrdiff_t rk_dwarf_packages_ranges(const RkDwarfPackages *packages, Dwarf_Die *die, ptrdiff_t offset, Dwarf_Addr *base,
                                   Dwarf_Addr *start, Dwarf_Addr *end);
