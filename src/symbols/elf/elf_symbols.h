// The entries of .symtab and .dynsym that name code, as the file has them.
#pragma once

#include "symbols/elf/elf_file.h"

typedef struct {
    const char *name; // without "@VERSION"
    const char *file; // for a file-local symbol, the source file as the compiler named it; or NULL
    uint32_t unit;    // for a file-local symbol, which object file it came from, counted from 1; or 0
    uint64_t address;
    uint64_t size;
    uint8_t type;     // STT_*
    uint8_t binding;  // STB_*
    bool exported;    // it is from .dynsym
    bool old_version; // kept only for programs linked long ago
} RkElfSymbol;

// Appends to `symbols` the table of one type, SHT_SYMTAB or SHT_DYNSYM. Strings belong to `file` or `strings`.
void rk_elf_symbols_read(const RkElfFile *file, GElf_Word table_type, GStringChunk *strings, GArray *symbols);
