// Functions that are known by name and address alone: the kernel's, a JIT compiler's, and those that hiperf embeds.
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

// Reads the lines "START SIZE NAME" of a perf-PID.map.
void rk_symbol_list_read_map(RkSymbolList *list, FILE *file);
