// The live anonymous mappings of a process, which can be unmapped piece by piece.
#pragma once

#include "experiment/heap/fates.h"

typedef struct RkMappings RkMappings;

// What is left of a mapping in one place.
typedef struct {
    uint64_t start;
    uint64_t end;
    uint64_t row; // of the packet that made the mapping
} RkMappedRange;

// Borrows `fates`.
RkMappings *rk_mappings_new(RkFates *fates);

// Settles those that are still live, and frees.
void rk_mappings_end(RkMappings *mappings, int64_t time);

// It replaces whatever it overlaps. Like the kernel, these take `size` to cover whole pages.
void rk_mappings_add(RkMappings *mappings, uint64_t address, uint64_t size, uint64_t row, int64_t time);

// Returns how many mapped bytes were in the range.
int64_t rk_mappings_remove(RkMappings *mappings, uint64_t address, uint64_t size, int64_t time);

// The first mapped part of the range, if it has one.
bool rk_mappings_find(const RkMappings *mappings, uint64_t address, uint64_t size, RkMappedRange *found);
