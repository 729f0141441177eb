// A set of equally long tuples of integers, numbered from 0 in the order of their adding.
#pragma once

#include "expr/opcodes.h"

#include <glib.h>
#include <stdbool.h>

typedef struct RkKeySet RkKeySet;

RkKeySet *rk_key_set_new(size_t width);
void rk_key_set_free(RkKeySet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkKeySet, rk_key_set_free)

size_t rk_key_set_count(const RkKeySet *set);
const int64_t *rk_key_set_tuple(const RkKeySet *set, size_t number);

// Tuples as columns, at most RK_BATCH_ROWS long.
typedef struct {
    const RkInteger *const *columns;
    const RkInteger *wanted; // 0 for a row to pass over
    size_t count;
} RkKeyBatch;

// Adds the wanted tuples, and sets each row's index: its tuple's number plus 1, or 0. Returns how many tuples the set
// then had. Threads may call this and the next, and nothing else, at the same time.
size_t rk_key_set_index(RkKeySet *set, RkKeyBatch batch, RkInteger *indices);

// Whether it has every tuple, wanted or not.
bool rk_key_set_has_all(RkKeySet *set, RkKeyBatch batch);

// Adds `count` tuples that lie one after the other. Returns their indices, after a 0, for the caller to free.
uint32_t *rk_key_set_add_all(RkKeySet *set, const int64_t *tuples, size_t count);

// One tuple at a time, for one thread. Adding returns the tuple's number; finding returns that plus 1, or 0.
enum { RK_MAX_SINGLE_WIDTH = 4 };
size_t rk_key_set_add(RkKeySet *set, const int64_t *tuple);
size_t rk_key_set_find(RkKeySet *set, const int64_t *tuple);

// Numbers the tuples anew, in ascending order; none can be added afterwards. Returns the new index for each old one,
// for the caller to free.
uint32_t *rk_key_set_sort(RkKeySet *set);
