// The functions that ELF symbols name: one name for each, and each compiler-made piece tied to its function.
#pragma once

#include "symbols/elf/elf_file.h"

// glibc calls its own functions through aliases that start with this.
#define RK_GLIBC_PRIVATE_PREFIX "__GI_"

typedef struct RkSymbolTable RkSymbolTable;

// A stretch of code. The table owns it.
typedef struct RkSymbol {
    const char *name; // the most public of its aliases, without a version or a compiler's suffix
    const char *file; // what tells a file-local function from its namesakes; else NULL
    uint64_t start;
    uint64_t size;
    const struct RkSymbol *whole; // the function that this is a clone or a piece of; else itself
} RkSymbol;

// `debug` may be NULL. Borrows both files and `unwind_entries` for as long as it lives.
RkSymbolTable *rk_symbol_table_new(const RkElfFile *file, const RkElfFile *debug, RkRangeMap *unwind_entries);
void rk_symbol_table_free(RkSymbolTable *table);

// The symbol that covers `address`, or NULL.
const RkSymbol *rk_symbol_table_find(RkSymbolTable *table, uint64_t address);

// For an address that no symbol covers: where the last one before it ends, or 0.
uint64_t rk_symbol_table_previous_end(RkSymbolTable *table, uint64_t address);

// The symbols that debug information may know as `name`: those with such an alias, constructors and destructors with
// that base variant, and file-local C++ functions with that qualified name. The table owns the list.
const GSList *rk_symbol_table_named(RkSymbolTable *table, const char *name);

// Whether any symbol has that `name`.
bool rk_symbol_table_defines(RkSymbolTable *table, const char *name);

// Whether any of the names at its address starts so.
bool rk_symbol_has_alias(const RkSymbol *symbol, const char *prefix);
