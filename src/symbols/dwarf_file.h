// A file's DWARF, opened for libdw. Left to itself libdw inflates every section, one by one and with zlib, which takes
// most of a short run's time. Here the sections that name code are inflated together, into an ELF image of their own.
#pragma once

#include "symbols/elf_file.h"

#include <elfutils/libdw.h>

typedef struct {
    Dwarf *dwarf;
    Elf *elf; // the image, or NULL where libdw reads the file itself
    void *image;
    size_t size;
} RkDwarfFile;

// `file` must outlive the result. NULL if it has no DWARF, or that is damaged.
RkDwarfFile *rk_dwarf_file_open(const RkElfFile *file);
void rk_dwarf_file_free(RkDwarfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkDwarfFile, rk_dwarf_file_free)
