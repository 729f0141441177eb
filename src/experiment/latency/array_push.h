// For arrays of tens of millions of small elements, where g_array_append_val took a third of a replay's time.
#pragma once

#include <glib.h>

// Room is reserved a batch at a time, so the array must grow in no other way.
static inline void *rk_array_extend(GArray *array, size_t element_size)
{
    enum { BATCH = 1024 };
    unsigned length = array->len;
    if (length < BATCH || length % BATCH == 0)
        g_array_set_size(array, length + (length < BATCH ? 1 : BATCH));
    array->len = length + 1;
    return array->data + length * element_size;
}

// A new last element, to be assigned to.
#define RK_ARRAY_PUSH(array, type) (*(type *)rk_array_extend(array, sizeof(type)))
