#include "experiment/dataset/regions.h"

#include "experiment/base/error.h"
#include "experiment/base/order.h"
#include "experiment/dataset/dataset_builder.h"
#include "unwind/binary_search.h"

#include <inttypes.h>

#define NO_SUCH_TEXT UINT32_MAX

G_LOCK_DEFINE_STATIC(names);
G_LOCK_DEFINE_STATIC(loading);

static RkProperty *named_properties(const RkDataset *dataset)
{
    size_t first = RK_COUNT_OF(rk_schema_properties);
    return &g_array_index(rk_dataset_edit_properties(dataset), RkProperty, first);
}

static RkText find_text(const RkCatalog *catalog, const char *name)
{
    for (RkText text = 0; text < rk_catalog_text_count(catalog); text++)
        if (g_str_equal(rk_catalog_text(catalog, text), name))
            return text;
    return NO_SUCH_TEXT;
}

const RkProperty *rk_regions_time_property(const RkDataset *dataset, const char *name)
{
    RkText text = find_text(rk_dataset_catalog(dataset), name);
    GArray *timed = rk_dataset_timed_regions(dataset);
    RkProperty *properties = named_properties(dataset);
    size_t slot = 0;
    G_LOCK(names);
    while (slot < timed->len && g_array_index(timed, RkText, slot) != text)
        slot++;
    if (slot == timed->len && slot < RK_MOST_TIMED_REGIONS) {
        g_autofree char *call = g_strdup_printf("REGION_TIME(\"%s\")", name);
        properties[slot].name = g_intern_string(call);
        g_array_append_val(timed, text);
    }
    G_UNLOCK(names);
    return slot < RK_MOST_TIMED_REGIONS ? &properties[slot] : NULL;
}

const RkTimedRegion *rk_regions_find(const GArray *regions, int64_t id)
{
    const RkTimedRegion *all = (const RkTimedRegion *)regions->data;
    // Ids are skipped only in a pause.
    if (id > 0 && id <= regions->len && all[id - 1].id == id)
        return &all[id - 1];
    size_t place = id > 0 ? RK_PARTITION_POINT(i, regions->len, all[i].id < id) : regions->len;
    return place < regions->len && all[place].id == id ? &all[place] : NULL;
}

RK_DEFINE_ORDER(compare_ids, RkTimedRegion, id)

static GArray *read_regions(const RkDataset *dataset, const RkRecording *recording, GError **error)
{
    enum { ID, LENGTH, PARENT, NAME, FIELDS };
    const RkProperty *properties[FIELDS] = {rk_schema_find("REGION_ID"), rk_schema_find("EVT_TIME"),
                                            rk_schema_find("REGION_PARENT"), rk_schema_find("REGION")};
    g_autoptr(RkCursor) cursor = rk_cursor_new(dataset, RK_PACKET_REGION, properties, FIELDS, false);
    g_autoptr(GArray) regions = g_array_new(false, false, sizeof(RkTimedRegion));
    const GArray *spans = rk_dataset_spans(dataset, RK_PACKET_REGION);
    for (size_t chunk = 0; chunk < spans->len; chunk++) {
        const int64_t *columns[FIELDS];
        size_t rows = 0;
        if (g_array_index(spans, RkChunkSpan, chunk).recording != recording)
            continue;
        if (!rk_cursor_read(cursor, chunk, columns, &rows, error))
            return NULL;
        for (size_t i = 0; columns[ID] && columns[LENGTH] && columns[PARENT] && i < rows; i++) {
            RkTimedRegion region = {columns[ID][i], columns[LENGTH][i], columns[PARENT][i], columns[NAME][i]};
            g_array_append_val(regions, region);
        }
    }
    g_array_sort(regions, compare_ids);
    RK_EACH (RkTimedRegion, region, regions) {
        const RkTimedRegion *parent = rk_regions_find(regions, region->parent);
        region->parent = parent && parent < region ? region - parent : 0;
    }
    return g_steal_pointer(&regions);
}

const GArray *rk_regions_load(const RkDataset *dataset, const RkRecording *recording, GError **error)
{
    G_LOCK(loading);
    if (!*recording->regions)
        *recording->regions = read_regions(dataset, recording, error);
    const GArray *regions = *recording->regions;
    G_UNLOCK(loading);
    return regions;
}

const GArray *rk_regions_of_process(const RkDataset *dataset, int64_t process, GError **error)
{
    const GPtrArray *recordings = rk_dataset_recordings(dataset);
    RK_EACH_POINTER (const RkRecording, recording, recordings)
        for (size_t thread = 1; thread < recording->threads->len; thread++)
            if (g_array_index(recording->threads, RkThread, thread).values[RK_SOURCE_PROCESS_NUMBER] == process)
                return rk_regions_load(dataset, recording, error);
    return rk_fail_null(error, RK_EXPERIMENT_ERROR_DAMAGED, "no recording has process %" PRId64, process);
}

void rk_regions_derive(const RkDataset *dataset, const GArray *regions, const RkProperty *property, const int64_t *ids,
                       int64_t *values, size_t rows)
{
    bool is_named = property->source == RK_SOURCE_NAMED_REGION_TIME;
    RkText name =
        is_named ? g_array_index(rk_dataset_timed_regions(dataset), RkText, property - named_properties(dataset)) : 0;
    for (size_t i = 0; i < rows; i++) {
        if (i > 0 && ids[i] == ids[i - 1]) {
            values[i] = values[i - 1];
            continue;
        }
        const RkTimedRegion *region = rk_regions_find(regions, ids[i]);
        while (is_named && region && region->name != name)
            region = rk_region_parent(region);
        values[i] = region ? region->length : -1;
    }
}
