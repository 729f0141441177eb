// The variables that a file's symbol tables name.
#pragma once

#include "symbols/elf/elf_file.h"

// Adds the range of each to `map`, with its mangled name as the value. Names belong to `strings`.
void rk_data_symbols_read(const RkElfFile *file, GStringChunk *strings, RkRangeMap *map);
