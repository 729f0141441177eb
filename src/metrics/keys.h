// A set of equally long tuples of integers, numbered from 0 in the order of their adding. Private to src/metrics.
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct RkKeySet RkKeySet;

RkKeySet *rk_key_set_new(size_t width);
void rk_key_set_free(RkKeySet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkKeySet, rk_key_set_free)

size_t rk_key_set_count(const RkKeySet *set);
const int64_t *rk_key_set_tuple(const RkKeySet *set, size_t number);

// The tuple's number plus 1, or 0 if it is not there.
size_t rk_key_set_find(const RkKeySet *set, const int64_t *tuple);

void rk_key_set_add(RkKeySet *set, const int64_t *tuple);
void rk_key_set_merge(RkKeySet *into, const RkKeySet *from);

// Numbers the tuples anew, in ascending order.
void rk_key_set_sort(RkKeySet *set);
