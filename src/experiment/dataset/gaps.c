#include "experiment/dataset/gaps.h"

#include "experiment/dataset/dataset_builder.h"
#include "experiment/dataset/recordings.h"

enum { MOST_REASONS = 3, MOST_NAMES = 3 };

const RkGap *rk_recordings_gaps(const RkDataset *dataset, size_t participant, size_t *count)
{
    const RkRecording *recording = rk_dataset_recordings(dataset)->pdata[participant];
    *count = recording->gaps ? recording->gaps->len : 0;
    return *count ? (const RkGap *)recording->gaps->data : NULL;
}

bool rk_recordings_asked_for(const RkDataset *dataset, size_t participant, RkPacketType type)
{
    const RkRecording *recording = rk_dataset_recordings(dataset)->pdata[participant];
    return recording->files[type].columns != NULL;
}

static void describe_reason(GString *text, const RkCatalog *catalog, const GPtrArray *gaps, RkText reason)
{
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    RK_EACH_POINTER (const RkGap, gap, gaps) {
        if (gap->reason != reason || !gap->name || !g_hash_table_add(names, GUINT_TO_POINTER(gap->name)))
            continue;
        if (g_hash_table_size(names) <= MOST_NAMES)
            g_string_append_printf(text, "%s%s", g_hash_table_size(names) > 1 ? ", " : "",
                                   rk_catalog_text(catalog, gap->name));
    }
    if (g_hash_table_size(names) > MOST_NAMES)
        g_string_append_printf(text, " and %u more", g_hash_table_size(names) - MOST_NAMES);
    g_string_append_printf(text, "%s (%s)", g_hash_table_size(names) ? "" : "the run",
                           rk_catalog_text(catalog, reason));
}

char *rk_gaps_describe(const RkDataset *dataset, const GPtrArray *gaps)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GHashTable) reasons = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < gaps->len && g_hash_table_size(reasons) <= MOST_REASONS; i++) {
        const RkGap *gap = gaps->pdata[i];
        if (!g_hash_table_add(reasons, GUINT_TO_POINTER(gap->reason)))
            continue;
        g_string_append(text, text->len ? "; " : "");
        if (g_hash_table_size(reasons) > MOST_REASONS)
            g_string_append(text, "and others");
        else
            describe_reason(text, rk_dataset_catalog(dataset), gaps, gap->reason);
    }
    return g_string_free(text, FALSE);
}

const char *rk_dataset_feature_advice(const RkDataset *dataset, const char *feature)
{
    RkPacketType type = rk_schema_find_packet(feature);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    for (size_t participant = 0; participant < rk_recordings_count(dataset); participant++)
        RK_EACH_OF (gap, rk_recordings_gaps, dataset, participant)
            if (gap->type == type && gap->extent == RK_GAP_ALL)
                g_ptr_array_add(found, rk_unconst(gap));
    if (found->len == 0)
        return rk_schema_feature_advice(feature);
    g_autofree char *programs = rk_gaps_describe(dataset, found);
    g_autofree char *advice = g_strconcat("nothing could be traced in ", programs, NULL);
    return g_intern_string(advice);
}
