#include "experiment/job_warnings.h"

#include "experiment/dataset/dataset_builder.h"

#include <inttypes.h>

enum { EXAMPLES = 3 };

// Those of one key.
typedef struct {
    int64_t count;
    bool differ;
    int64_t ranks[EXAMPLES];
    char *sentences[EXAMPLES];
} Kind;

struct RkJobWarnings {
    GHashTable *by_key;
    GPtrArray *kinds; // as they first came
};

static void free_kind(void *data)
{
    Kind *kind = data;
    for (size_t i = 0; i < EXAMPLES; i++)
        g_free(kind->sentences[i]);
    g_free(kind);
}

RkJobWarnings *rk_job_warnings_new(void)
{
    return RK_NEW((RkJobWarnings){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                  g_ptr_array_new_with_free_func(free_kind)});
}

void rk_job_warnings_free(RkJobWarnings *warnings)
{
    g_hash_table_unref(warnings->by_key);
    g_ptr_array_unref(warnings->kinds);
    g_free(warnings);
}

void rk_job_warnings_add(RkJobWarnings *warnings, int64_t rank, const char *key, const char *sentence)
{
    Kind *kind = g_hash_table_lookup(warnings->by_key, key);
    if (!kind) {
        kind = g_new0(Kind, 1);
        g_hash_table_insert(warnings->by_key, g_strdup(key), kind);
        g_ptr_array_add(warnings->kinds, kind);
    }
    if (kind->count < EXAMPLES) {
        kind->ranks[kind->count] = rank;
        kind->sentences[kind->count] = g_strdup(sentence);
    }
    kind->differ |= !g_str_equal(sentence, kind->sentences[0]);
    kind->count++;
}

static void tell_examples(const Kind *kind, RkDataset *dataset, const char *path)
{
    for (int64_t i = 0; i < MIN(kind->count, EXAMPLES); i++) {
        int64_t others = i == EXAMPLES - 1 ? kind->count - EXAMPLES : 0;
        g_autofree char *rest = others ? g_strdup_printf(" (and likewise %" PRId64 " more)", others) : NULL;
        rk_dataset_warn(dataset, "%s, rank %" PRId64 "%s: %s", path, kind->ranks[i], rest ?: "", kind->sentences[i]);
    }
}

void rk_job_warnings_tell(const RkJobWarnings *warnings, RkDataset *dataset, const char *path, int64_t ranks)
{
    RK_EACH_POINTER (const Kind, kind, warnings->kinds) {
        if (kind->count == ranks && !kind->differ)
            rk_dataset_warn(dataset, "%s, each rank: %s", path, kind->sentences[0]);
        else
            tell_examples(kind, dataset, path);
    }
}
