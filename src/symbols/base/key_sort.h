// A radix sort, for tables of up to millions of rows that are ordered first by one number.
#pragma once

#include <glib.h>

// Does what `g_array_sort` does, if `compare` orders first by the uint64_t at `key_offset` in an element.
void rk_sort_by_key(GArray *array, size_t key_offset, GCompareFunc compare);
