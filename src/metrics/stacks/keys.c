#include "metrics/stacks/keys.h"

#include "expr/program.h"

enum { FIRST_SLOT_BITS = 10 };

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

typedef struct {
    uint32_t index; // 0 if the slot is free
    uint32_t hash;
} Slot;

// Open addressing, because every packet comes here and a GHashTable costs several times as much.
struct RkKeySet {
    size_t width;
    GArray *tuples;
    Slot *slots;
    int slot_bits;
    GRWLock lock;
};

RkKeySet *rk_key_set_new(size_t width)
{
    RkKeySet *set = g_new(RkKeySet, 1);
    *set = (RkKeySet){width, g_array_new(FALSE, FALSE, width * sizeof(int64_t)), g_new0(Slot, 1 << FIRST_SLOT_BITS),
                      .slot_bits = FIRST_SLOT_BITS};
    g_rw_lock_init(&set->lock);
    return set;
}

void rk_key_set_free(RkKeySet *set)
{
    g_rw_lock_clear(&set->lock);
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

static void hash_rows(const RkKeySet *set, const RkKeyBatch *batch, uint64_t *hashes)
{
    for (size_t i = 0; i < batch->count; i++)
        hashes[i] = (uint64_t)batch->columns[0][i] * GOLDEN_RATIO;
    for (size_t key = 1; key < set->width; key++) {
        const RkInteger *column = batch->columns[key];
        for (size_t i = 0, count = batch->count; i < count; i++)
            hashes[i] = (hashes[i] ^ hashes[i] >> 32 ^ (uint64_t)column[i]) * GOLDEN_RATIO;
    }
}

static inline size_t home_of(const RkKeySet *set, uint32_t hash)
{
    return hash >> (32 - set->slot_bits);
}

static inline bool holds_row(const RkKeySet *set, uint32_t index, const RkKeyBatch *batch, size_t row)
{
    const int64_t *tuple = rk_key_set_tuple(set, index - 1);
    int64_t difference = 0;
    for (size_t key = 0; key < set->width; key++)
        difference |= tuple[key] ^ batch->columns[key][row];
    return difference == 0;
}

// The slot that holds the row's tuple, or the free one where it belongs.
static inline Slot *slot_of(const RkKeySet *set, uint32_t hash, const RkKeyBatch *batch, size_t row)
{
    size_t at = home_of(set, hash);
    while (set->slots[at].index && (set->slots[at].hash != hash || !holds_row(set, set->slots[at].index, batch, row)))
        at = (at + 1) & (((size_t)1 << set->slot_bits) - 1);
    return &set->slots[at];
}

static void double_slots(RkKeySet *set)
{
    g_autofree Slot *old = set->slots;
    size_t old_count = (size_t)1 << set->slot_bits++;
    set->slots = g_new0(Slot, 2 * old_count);
    for (const Slot *slot = old; slot < old + old_count; slot++) {
        size_t at = home_of(set, slot->hash);
        while (slot->index && set->slots[at].index)
            at = (at + 1) & (2 * old_count - 1);
        if (slot->index)
            set->slots[at] = *slot;
    }
}

static uint32_t add_row(RkKeySet *set, uint32_t hash, const RkKeyBatch *batch, size_t row)
{
    Slot *slot = slot_of(set, hash, batch, row);
    if (slot->index)
        return slot->index;
    *slot = (Slot){set->tuples->len + 1, hash};
    int64_t *tuple = (int64_t *)g_array_set_size(set->tuples, slot->index)->data + (slot->index - 1) * set->width;
    for (size_t key = 0; key < set->width; key++)
        tuple[key] = batch->columns[key][row];
    if (set->tuples->len > (size_t)1 << (set->slot_bits - 1))
        double_slots(set);
    return set->tuples->len;
}

// Sets each row's index to that of the first tuple with its hash, which is nearly always its own; or to 0.
static void guess_indices(const RkKeySet *set, const uint64_t *hashes, size_t count, RkInteger *indices)
{
    const Slot *slots = set->slots;
    size_t last = ((size_t)1 << set->slot_bits) - 1, shift = 64 - set->slot_bits;
    for (size_t i = 0; set->slot_bits > FIRST_SLOT_BITS && i < count; i++)
        __builtin_prefetch(&slots[hashes[i] >> shift]);
    for (size_t i = 0; i < count; i++) {
        size_t at = hashes[i] >> shift;
        while (slots[at].hash != hashes[i] >> 32 && slots[at].index)
            at = (at + 1) & last;
        indices[i] = slots[at].index;
    }
}

// Sets the wrong guesses to 0. A key at a time and without a branch, so that the batch's cache misses overlap.
static void check_guesses(const RkKeySet *set, const RkKeyBatch *batch, RkInteger *indices)
{
    const int64_t *tuples[RK_BATCH_ROWS];
    int64_t differences[RK_BATCH_ROWS];
    size_t count = batch->count;
    for (size_t i = 0; i < count; i++) {
        tuples[i] = rk_key_set_tuple(set, MAX(indices[i], 1) - 1);
        differences[i] = !batch->wanted[i];
    }
    for (size_t key = 0; key < set->width; key++) {
        const RkInteger *column = batch->columns[key];
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            differences[i] |= tuples[i][key] ^ column[i];
    }
    for (size_t i = 0; i < count; i++)
        indices[i] &= -(int64_t)(differences[i] == 0);
}

size_t rk_key_set_index(RkKeySet *set, RkKeyBatch batch, RkInteger *indices)
{
    uint64_t hashes[RK_BATCH_ROWS];
    hash_rows(set, &batch, hashes);

    g_rw_lock_reader_lock(&set->lock);
    size_t count = set->tuples->len;
    guess_indices(set, hashes, batch.count, indices);
    if (count > 0)
        check_guesses(set, &batch, indices);
    g_rw_lock_reader_unlock(&set->lock);
    bool any_new = false;
    for (size_t i = 0; i < batch.count; i++)
        any_new |= (batch.wanted[i] != 0) & (indices[i] == 0);
    if (!any_new)
        return count;

    g_rw_lock_writer_lock(&set->lock);
    for (size_t i = 0; i < batch.count; i++)
        if (batch.wanted[i] && !indices[i])
            indices[i] = add_row(set, hashes[i] >> 32, &batch, i);
    count = set->tuples->len;
    g_rw_lock_writer_unlock(&set->lock);
    return count;
}

bool rk_key_set_has_all(RkKeySet *set, RkKeyBatch batch)
{
    uint64_t hashes[RK_BATCH_ROWS];
    hash_rows(set, &batch, hashes);
    size_t found = 0;
    g_rw_lock_reader_lock(&set->lock);
    while (found < batch.count && slot_of(set, hashes[found] >> 32, &batch, found)->index)
        found++;
    g_rw_lock_reader_unlock(&set->lock);
    return found == batch.count;
}

uint32_t *rk_key_set_add_all(RkKeySet *set, const int64_t *tuples, size_t count)
{
    uint32_t *indices = g_new0(uint32_t, count + 1);
    g_autofree const RkInteger **columns = g_new0(const RkInteger *, set->width);
    RkKeyBatch batch = {columns, .count = 1};
    for (size_t i = 0; i < count; i++) {
        columns[0] = &tuples[i * set->width];
        for (size_t key = 1; key < set->width; key++)
            columns[key] = columns[0] + key;
        uint64_t hash;
        hash_rows(set, &batch, &hash);
        indices[i + 1] = add_row(set, hash >> 32, &batch, 0);
    }
    return indices;
}

// The tuple's index. It is added first if `adds`.
static uint32_t index_one(RkKeySet *set, const int64_t *tuple, bool adds)
{
    const RkInteger *columns[RK_MAX_SINGLE_WIDTH] = {tuple};
    for (size_t key = 1; key < set->width; key++)
        columns[key] = &tuple[key];
    RkKeyBatch batch = {columns, .count = 1};
    uint64_t hash;
    hash_rows(set, &batch, &hash);
    return adds ? add_row(set, hash >> 32, &batch, 0) : slot_of(set, hash >> 32, &batch, 0)->index;
}

size_t rk_key_set_add(RkKeySet *set, const int64_t *tuple)
{
    return index_one(set, tuple, true) - 1;
}

size_t rk_key_set_find(RkKeySet *set, const int64_t *tuple)
{
    return index_one(set, tuple, false);
}

static int compare_tuples(const void *left, const void *right, void *data)
{
    const RkKeySet *set = data;
    const int64_t *a = rk_key_set_tuple(set, *(const uint32_t *)left);
    const int64_t *b = rk_key_set_tuple(set, *(const uint32_t *)right);
    for (size_t i = 0; i < set->width; i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return 0;
}

uint32_t *rk_key_set_sort(RkKeySet *set)
{
    g_clear_pointer(&set->slots, g_free);
    uint32_t count = set->tuples->len, *indices = g_new0(uint32_t, count + 1);
    g_autoptr(GArray) order = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), count);
    for (uint32_t i = 0; i < count; i++)
        g_array_append_val(order, i);
    g_array_sort_with_data(order, compare_tuples, set);

    GArray *sorted = g_array_sized_new(FALSE, FALSE, set->width * sizeof(int64_t), count);
    for (uint32_t i = 0; i < count; i++) {
        g_array_append_vals(sorted, rk_key_set_tuple(set, g_array_index(order, uint32_t, i)), 1);
        indices[g_array_index(order, uint32_t, i) + 1] = i + 1;
    }
    g_array_unref(set->tuples);
    set->tuples = sorted;
    return indices;
}
