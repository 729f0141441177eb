#include "experiment/base/intern.h"

#include <xxhash.h>

G_STATIC_ASSERT(sizeof(gpointer) == sizeof(uint64_t));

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
