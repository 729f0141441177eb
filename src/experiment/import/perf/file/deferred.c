#include "experiment/import/perf/file/deferred.h"

#include "experiment/format/perf_flags.h"

// A sample may still fall between the record and the thread's return, so the last few stay.
enum { KEPT_RETIRED = 4096 };

struct RkDeferredChains {
    GHashTable *frames; // of GBytes, by cookie
    uint64_t retired[KEPT_RETIRED];
    size_t retirements;
    GByteArray *completed;
};

RkDeferredChains *rk_deferred_chains_new(void)
{
    RkDeferredChains *chains = g_new0(RkDeferredChains, 1);
    chains->frames = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref);
    chains->completed = g_byte_array_new();
    return chains;
}

void rk_deferred_chains_free(RkDeferredChains *chains)
{
    g_hash_table_unref(chains->frames);
    g_byte_array_unref(chains->completed);
    g_free(chains);
}

bool rk_deferred_chains_add(RkDeferredChains *chains, RkBytes body)
{
    uint64_t cookie = rk_bytes_u64(&body), count = rk_bytes_u64(&body);
    RkBytes frames = rk_bytes_take_array(&body, count, sizeof(uint64_t));
    if (!body.failed)
        g_hash_table_insert(chains->frames, GSIZE_TO_POINTER(cookie), g_bytes_new(frames.at, rk_bytes_left(frames)));
    return !body.failed;
}

void rk_deferred_chains_retire(RkDeferredChains *chains, RkBytes body)
{
    uint64_t *oldest = &chains->retired[chains->retirements % KEPT_RETIRED];
    if (chains->retirements++ >= KEPT_RETIRED)
        g_hash_table_remove(chains->frames, GSIZE_TO_POINTER(*oldest));
    *oldest = rk_bytes_u64(&body);
}

// False unless the chain ends in the mark and a cookie.
static bool split(RkBytes chain, RkBytes *head, uint64_t *cookie)
{
    *head = rk_bytes_take(&chain, rk_bytes_left(chain) - 2 * sizeof(uint64_t));
    uint64_t mark = rk_bytes_u64(&chain);
    *cookie = rk_bytes_u64(&chain);
    return mark == RK_PERF_CONTEXT_USER_DEFERRED;
}

bool rk_deferred_chains_lack(const RkDeferredChains *chains, const RkPerfRecord *record, const RkPerfHeader *header)
{
    RkPerfSample sample;
    RkBytes head;
    uint64_t cookie;
    return record->type == PERF_RECORD_SAMPLE && record->event &&
           rk_perf_has_flag(&record->event->attr, RK_PERF_DEFER_CALLCHAIN) &&
           rk_perf_record_decode(record, header, &sample) && split(sample.chain, &head, &cookie) &&
           !g_hash_table_contains(chains->frames, GSIZE_TO_POINTER(cookie));
}

RkBytes rk_deferred_chains_complete(RkDeferredChains *chains, RkBytes chain)
{
    RkBytes head;
    uint64_t cookie, mark = PERF_CONTEXT_USER;
    GBytes *frames =
        split(chain, &head, &cookie) ? g_hash_table_lookup(chains->frames, GSIZE_TO_POINTER(cookie)) : NULL;
    if (!frames)
        return chain;
    g_byte_array_set_size(chains->completed, 0);
    g_byte_array_append(chains->completed, head.at, rk_bytes_left(head));
    g_byte_array_append(chains->completed, (const uint8_t *)&mark, sizeof mark);
    g_byte_array_append(chains->completed, g_bytes_get_data(frames, NULL), g_bytes_get_size(frames));
    return rk_bytes(chains->completed->data, chains->completed->len);
}
