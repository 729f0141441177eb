#include "experiment/base/intern.h"

#include <xxhash.h>

G_STATIC_ASSERT(sizeof(gpointer) == sizeof(uint64_t));

enum { FIRST_SLOT_BITS = 6 };

typedef struct {
    uint32_t first, second;
    uint32_t successor; // of its number; 0 if the slot is free
} Slot;

// Open addressing.
struct RkPairs {
    Slot *slots;
    unsigned slot_bits;
    size_t used;
};

RkPairs *rk_pairs_new(void)
{
    RkPairs *pairs = g_new(RkPairs, 1);
    *pairs = (RkPairs){g_new0(Slot, 1 << FIRST_SLOT_BITS), FIRST_SLOT_BITS, 0};
    return pairs;
}

void rk_pairs_free(RkPairs *pairs)
{
    g_free(pairs->slots);
    g_free(pairs);
}

// The slot that holds the pair, or the free one where it belongs.
static inline Slot *slot_of(const RkPairs *pairs, uint32_t first, uint32_t second)
{
    uint64_t hash = ((uint64_t)first << 32 | second) * UINT64_C(0x9e3779b97f4a7c15);
    size_t at = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - pairs->slot_bits);
    while (pairs->slots[at].successor && (pairs->slots[at].first != first || pairs->slots[at].second != second))
        at = (at + 1) & (((size_t)1 << pairs->slot_bits) - 1);
    return &pairs->slots[at];
}

static void double_slots(RkPairs *pairs)
{
    g_autofree Slot *old = pairs->slots;
    size_t old_count = (size_t)1 << pairs->slot_bits++;
    // A page of calloc's would fault twice: when a slot is first read, and when one is written.
    pairs->slots = memset(g_new(Slot, 2 * old_count), 0, 2 * old_count * sizeof *old);
    for (const Slot *slot = old; slot < old + old_count; slot++)
        if (slot->successor)
            *slot_of(pairs, slot->first, slot->second) = *slot;
}

uint32_t rk_pairs_intern(RkPairs *pairs, uint32_t first, uint32_t second, uint32_t next)
{
    Slot *slot = slot_of(pairs, first, second);
    if (slot->successor)
        return slot->successor - 1;
    *slot = (Slot){first, second, next + 1};
    if (++pairs->used > (size_t)3 << (pairs->slot_bits - 2))
        double_slots(pairs);
    return next;
}

typedef struct {
    uint64_t first;
    uint64_t second;
} WidePair;

static guint hash_narrow_pair(gconstpointer key)
{
    return XXH3_64bits(&key, sizeof key);
}

static guint hash_wide_pair(gconstpointer key)
{
    return XXH3_64bits(key, sizeof(WidePair));
}

static gboolean wide_pairs_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(WidePair)) == 0;
}

static guint hash_text(gconstpointer text)
{
    return XXH3_64bits(text, strlen(text));
}

GHashTable *rk_narrow_pairs_new(void)
{
    return g_hash_table_new(hash_narrow_pair, NULL);
}

GHashTable *rk_wide_pairs_new(void)
{
    return g_hash_table_new_full(hash_wide_pair, wide_pairs_equal, g_free, NULL);
}

uint32_t rk_intern_narrow_pair(GHashTable *table, uint32_t first, uint32_t second, uint32_t next)
{
    gpointer key = GSIZE_TO_POINTER((uint64_t)first << 32 | second);
    gpointer number;
    if (g_hash_table_lookup_extended(table, key, NULL, &number))
        return GPOINTER_TO_UINT(number);
    g_hash_table_insert(table, key, GUINT_TO_POINTER(next));
    return next;
}

uint32_t rk_intern_wide_pair(GHashTable *table, uint64_t first, uint64_t second, uint32_t next)
{
    WidePair key = {first, second};
    gpointer number;
    if (g_hash_table_lookup_extended(table, &key, NULL, &number))
        return GPOINTER_TO_UINT(number);
    g_hash_table_insert(table, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(next));
    return next;
}

void rk_texts_init(RkTexts *texts, const RkTexts *base)
{
    texts->base = base;
    texts->bytes = g_string_chunk_new(1 << 14);
    texts->by_number = base ? g_ptr_array_copy(base->by_number, NULL, NULL) : g_ptr_array_new();
    texts->numbers = g_hash_table_new(hash_text, g_str_equal);
    if (!base)
        g_ptr_array_add(texts->by_number, "");
}

void rk_texts_clear(RkTexts *texts)
{
    g_hash_table_unref(texts->numbers);
    g_ptr_array_unref(texts->by_number);
    g_string_chunk_free(texts->bytes);
}

uint32_t rk_texts_intern(RkTexts *texts, const char *text)
{
    if (!text || !*text)
        return 0;
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(texts->numbers, text));
    for (const RkTexts *holder = texts->base; holder && number == 0; holder = holder->base)
        number = GPOINTER_TO_UINT(g_hash_table_lookup(holder->numbers, text));
    if (number == 0) {
        char *copy = g_string_chunk_insert(texts->bytes, text);
        number = texts->by_number->len;
        g_ptr_array_add(texts->by_number, copy);
        g_hash_table_insert(texts->numbers, copy, GUINT_TO_POINTER(number));
    }
    return number;
}
