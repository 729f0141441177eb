#include "symbols/base/key_sort.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { FEWEST_ELEMENTS = 256, DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

typedef struct {
    uint64_t key;
    uint32_t index;
} __attribute__((packed)) Place;

static void sort_by_digit(const Place *from, Place *to, size_t count, unsigned shift)
{
    uint32_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(from[i].key >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
}

// Only the bits in which keys differ take a pass.
static Place *sort_places(Place *places, size_t count)
{
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++)
        differing |= places[i].key ^ places[0].key;
    g_autofree Place *spare = g_new0(Place, count);
    while (differing) {
        unsigned shift = __builtin_ctzll(differing);
        sort_by_digit(places, spare, count, shift);
        differing &= ~((uint64_t)(DIGITS - 1) << shift);
        Place *sorted = spare;
        spare = places;
        places = sorted;
    }
    return places;
}

static void gather(GArray *array, const Place *places)
{
    size_t size = g_array_get_element_size(array);
    g_autofree char *old = g_memdup2(array->data, array->len * size);
    for (size_t i = 0; i < array->len; i++)
        memcpy(array->data + i * size, old + places[i].index * size, size);
}

static void break_ties(GArray *array, const Place *places, GCompareFunc compare)
{
    size_t size = g_array_get_element_size(array);
    g_autoptr(GArray) tied = g_array_new(false, false, size);
    for (size_t first = 0, end = 0; first < array->len; first = end) {
        bool is_in_order = true;
        while (++end < array->len && places[end].key == places[first].key)
            is_in_order = is_in_order && compare(array->data + (end - 1) * size, array->data + end * size) <= 0;
        if (is_in_order)
            continue;
        g_array_append_vals(g_array_set_size(tied, 0), array->data + first * size, end - first);
        g_array_sort(tied, compare);
        memcpy(array->data + first * size, tied->data, tied->len * size);
    }
}

void rk_sort_by_key(GArray *array, size_t key_offset, GCompareFunc compare)
{
    if (array->len < FEWEST_ELEMENTS) {
        g_array_sort(array, compare);
        return;
    }
    g_autofree Place *places = g_new0(Place, array->len);
    bool is_in_order = true;
    for (size_t i = 0, size = g_array_get_element_size(array); i < array->len; i++) {
        uint64_t key;
        memcpy(&key, array->data + i * size + key_offset, sizeof key);
        places[i] = (Place){key, i};
        is_in_order &= i == 0 || places[i - 1].key <= key;
    }
    if (!is_in_order) {
        places = sort_places(places, array->len);
        gather(array, places);
    }
    break_ties(array, places, compare);
}
