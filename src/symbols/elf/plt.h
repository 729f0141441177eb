// The stubs through which a file calls functions that are bound at run time.
#pragma once

#include "symbols/elf/symbol_table.h"

bool rk_plt_holds(const RkElfFile *file, uint64_t address);

// Each range's value is "NAME@plt", kept in `strings`, or NULL if nothing names the target. The caller frees the map.
RkRangeMap *rk_plt_read(const RkElfFile *file, RkSymbolTable *symbols, GStringChunk *strings);

// The names of what the loader puts in the GOT's slots, by address; some are NULL. `with_own` adds the slots that point
// to the file's own functions. The caller frees the table, which borrows its names.
GHashTable *rk_plt_slots(const RkElfFile *file, RkSymbolTable *symbols, bool with_own);
