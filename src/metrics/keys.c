#include "metrics/keys.h"

enum { FIRST_SLOT_BITS = 8 };

// Open addressing, because every packet comes here and a GHashTable costs several times as much.
struct RkKeySet {
    size_t width;
    GArray *tuples;
    uint32_t *slots; // a tuple's number plus 1; 0 if free
    int slot_bits;
};

RkKeySet *rk_key_set_new(size_t width)
{
    RkKeySet *set = g_new(RkKeySet, 1);
    *set = (RkKeySet){width, g_array_new(FALSE, FALSE, width * sizeof(int64_t)), g_new0(uint32_t, 1 << FIRST_SLOT_BITS),
                      FIRST_SLOT_BITS};
    return set;
}

void rk_key_set_free(RkKeySet *set)
{
    g_array_unref(set->tuples);
    g_free(set->slots);
    g_free(set);
}

size_t rk_key_set_count(const RkKeySet *set)
{
    return set->tuples->len;
}

const int64_t *rk_key_set_tuple(const RkKeySet *set, size_t number)
{
    return (const int64_t *)set->tuples->data + number * set->width;
}

static int compare_tuples(const void *left, const void *right, void *data)
{
    const RkKeySet *set = data;
    const int64_t *a = left, *b = right;
    for (size_t i = 0; i < set->width; i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return 0;
}

// The slot that holds the tuple, or the free one where it belongs.
static uint32_t *slot_of(const RkKeySet *set, const int64_t *tuple)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < set->width; i++)
        hash = (hash ^ hash >> 32 ^ (uint64_t)tuple[i]) * UINT64_C(0x9e3779b97f4a7c15);
    size_t index = hash >> (64 - set->slot_bits);
    while (set->slots[index] && compare_tuples(rk_key_set_tuple(set, set->slots[index] - 1), tuple, (void *)set) != 0)
        index = (index + 1) & (((size_t)1 << set->slot_bits) - 1);
    return &set->slots[index];
}

static void fill_slots(RkKeySet *set)
{
    g_free(set->slots);
    set->slots = g_new0(uint32_t, (size_t)1 << set->slot_bits);
    for (size_t i = 0; i < set->tuples->len; i++)
        *slot_of(set, rk_key_set_tuple(set, i)) = i + 1;
}

size_t rk_key_set_find(const RkKeySet *set, const int64_t *tuple)
{
    return *slot_of(set, tuple);
}

void rk_key_set_add(RkKeySet *set, const int64_t *tuple)
{
    uint32_t *slot = slot_of(set, tuple);
    if (*slot)
        return;
    g_array_append_vals(set->tuples, tuple, 1);
    *slot = set->tuples->len;
    if (set->tuples->len > (size_t)1 << (set->slot_bits - 1)) {
        set->slot_bits++;
        fill_slots(set);
    }
}

void rk_key_set_merge(RkKeySet *into, const RkKeySet *from)
{
    for (size_t i = 0; i < from->tuples->len; i++)
        rk_key_set_add(into, rk_key_set_tuple(from, i));
}

void rk_key_set_sort(RkKeySet *set)
{
    g_array_sort_with_data(set->tuples, compare_tuples, set);
    fill_slots(set);
}
