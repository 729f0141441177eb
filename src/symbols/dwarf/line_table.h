// One unit's table from address to source line.
// libdw's own merges all of a unit's sequences by address, so the lines of functions that the linker discarded, which
// then start at 0, would be mixed into those of live code.
#pragma once

#include "symbols/base/range_map.h"

#include <libelf.h>

typedef struct RkLineTable RkLineTable;

typedef struct {
    uint64_t address;
    uint32_t file; // a number in the unit's table of files
    uint32_t line;
} RkLine;

// Reads the line program at `offset` in .debug_line, and keeps the complete sequences that start in `code`.
RkLineTable *rk_line_table_read(const Elf_Data *debug_line, uint64_t offset, RkRangeMap *code);
void rk_line_table_free(RkLineTable *table);

// NULL if no line holds `address`.
const RkLine *rk_line_table_find(RkLineTable *table, uint64_t address);

// The MD5 of each of the table's files, by number: 16 bytes in `debug_line`, or NULL. Empty before DWARF 5.
GPtrArray *rk_line_table_md5s(const Elf_Data *debug_line, uint64_t offset);
