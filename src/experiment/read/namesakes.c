#include "experiment/read/namesakes.h"

#include <inttypes.h>
#include <string.h>

// NAME and its file, or NULL for any other frame.
static char *namesake_key(const RkLog *log, const RkFrameRow *row)
{
    const RkSiteRow *site = rk_log_row(log, RK_TABLE_SITES, row->site);
    const RkObjectRow *object = rk_log_row(log, RK_TABLE_OBJECTS, site->object);
    if (!g_str_equal(rk_log_text(log, object->path), "[javascript]"))
        return NULL;
    const char *symbol = rk_log_text(log, row->symbol), *end = strrchr(symbol, ':');
    end = end ? memrchr(symbol, ':', end - symbol) : NULL;
    return end ? g_strdup_printf("%.*s\n%" PRId64, (int)(end - symbol), symbol, row->file) : NULL;
}

// By key: the one symbol that has it, or NULL if several do.
GHashTable *rk_namesakes_find(const RkLog *log)
{
    GHashTable *symbols = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 1; i < rk_log_size(log, RK_TABLE_FRAMES); i++) {
        const RkFrameRow *row = rk_log_row(log, RK_TABLE_FRAMES, i);
        const char *symbol = rk_log_text(log, row->symbol);
        char *key = namesake_key(log, row);
        void *known;
        if (key && g_hash_table_lookup_extended(symbols, key, NULL, &known) && g_strcmp0(known, symbol) != 0)
            symbol = NULL;
        if (key)
            g_hash_table_insert(symbols, key, (void *)symbol);
    }
    return symbols;
}

char *rk_namesakes_plain_name(GHashTable *namesakes, const RkLog *log, const RkFrameRow *row)
{
    g_autofree char *key = namesake_key(log, row);
    bool is_plain = key && g_hash_table_lookup(namesakes, key) && !g_str_has_prefix(key, "(anonymous)\n");
    return is_plain ? g_strndup(key, strrchr(key, '\n') - key) : NULL;
}
