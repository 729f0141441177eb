// Functions that are known by name and address alone: the kernel's, a JIT compiler's, and those that a recording
// embeds.
#pragma once

#include "symbols/binary.h"

#include <stdio.h>

typedef struct RkSymbolList RkSymbolList;

RkSymbolList *rk_symbol_list_new(void);
void rk_symbol_list_free(RkSymbolList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkSymbolList, rk_symbol_list_free)

// A size of 0 reaches to the next function. Of two at one address the later counts. All precede the first look-up.
void rk_symbol_list_add(RkSymbolList *list, uint64_t start, uint64_t size, const char *name);

// A blank frame if no function holds the address. The list owns the name.
RkSourceFrame rk_symbol_list_find(RkSymbolList *list, uint64_t address);

// Adds the functions of a perf-PID.map.
void rk_symbol_list_read_map(RkSymbolList *list, FILE *file);

// One line of a list. Its texts lie in the line, which parsing changes.
typedef struct {
    uint64_t start;
    uint64_t size; // 0 if the list has none
    const char *name;
    const char *module; // of the kernel, in brackets; or NULL
    bool is_function;   // else it only ends the function before it
} RkListedSymbol;

// "START SIZE NAME", as a runtime writes to /tmp/perf-PID.map. False for any other line.
bool rk_jit_map_parse(char *line, RkListedSymbol *symbol);

// "ADDRESS TYPE NAME", and perhaps a tab and "[MODULE]", as in /proc/kallsyms. False for a line to be passed over.
bool rk_kallsyms_parse(char *line, RkListedSymbol *symbol);
