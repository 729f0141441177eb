// One unit's table from address to source line, and its list of files.
// libdw's own merges all of a unit's sequences by address, so the lines of functions that the linker discarded, which
// then start at 0, would be mixed into those of live code.
#pragma once

#include "symbols/base/range_map.h"
#include "unwind/bytes.h"

typedef struct RkLineTable RkLineTable;

typedef struct {
    uint64_t address;
    uint32_t file; // a number in the unit's table of files
    uint32_t line;
} RkLine;

// Reads the line program at `offset` in .debug_line, and keeps the complete sequences that start in `code`.
RkLineTable *rk_line_table_read(RkBytes debug_line, uint64_t offset, RkRangeMap *code);
void rk_line_table_free(RkLineTable *table);

// NULL if no line holds `address`.
const RkLine *rk_line_table_find(RkLineTable *table, uint64_t address);

// Its strings are borrowed from the sections.
typedef struct {
    const char *name;   // NULL if there is no such file
    const char *folder; // or NULL
    const uint8_t *md5; // 16 bytes, or NULL
} RkLineFile;

typedef struct {
    RkBytes line, line_str, str;
} RkLineSections;

// The RkLineFile of each number, without running the line program as libdw would. `*folder` comes in as the unit's own
// DW_AT_comp_dir, and is set to the table's folder 0.
GArray *rk_line_table_files(const RkLineSections *sections, uint64_t offset, const char **folder);
