// A section of a 64-bit ELF file, read into memory and inflated: all of it, or only as far as it is needed.
#pragma once

#include "symbols/elf/elf_file.h"

typedef struct {
    const RkElfFile *file;
    uint64_t offset; // in the file, after any header of compression
    uint64_t stored_size;
    uint64_t size; // 0 if the file has no such section
    bool is_compressed;
    bool is_zstd;

    uint8_t *bytes;  // the caller's room for `size` of them
    uint64_t filled; // how many of those are there
    bool is_damaged;
    struct RkDwarfStream *stream; // while only some are
} RkDwarfSection;

// False if its header is damaged, or its compression unknown.
bool rk_dwarf_section_find(RkDwarfSection *section, const RkElfFile *file, const char *name);
void rk_dwarf_section_clear(RkDwarfSection *section);

// Fills in at least the bytes before `end`. False if the section is damaged: those not yet filled are then zeros.
bool rk_dwarf_section_fill(RkDwarfSection *section, uint64_t end);

// The whole of one. Empty if it is missing or damaged.
GBytes *rk_dwarf_section_read(const RkElfFile *file, const char *name);
