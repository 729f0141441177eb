// Each region as a span. Its kind is twice its name's place in the set's
// `kinds`, and 1 more if it never ended.
#include "experiment/base/intern.h"
#include "report/html/spans.h"

enum { NAME = RK_SPAN_OTHERS, UNFINISHED };

typedef struct {
    GHashTable *numbers;
    json_object *names;
} RegionNames;

static bool finish_region(RkSpan *span, const RkDataset *dataset, const RkKeptPackets *packets, size_t packet,
                          void *data)
{
    const RegionNames *names = data;
    RkText name = rk_kept_value(packets, NAME, packet, 0);
    uint32_t known = json_object_array_length(names->names),
             number = rk_intern_narrow_pair(names->numbers, 0, name, known);
    if (number == known)
        rk_json_push(names->names, rk_json_text(rk_catalog_text(rk_dataset_catalog(dataset), name)));
    span->kind = 2 * number + (rk_kept_value(packets, UNFINISHED, packet, 0) != 0);
    return true;
}

bool rk_page_add_regions(RkPage *page, GError **error)
{
    static const char *const properties[] = {RK_SPAN_PROPERTIES, "REGION", "REGION_UNFINISHED", NULL};
    if (rk_dataset_chunk_count(page->session->dataset, RK_PACKET_REGION) == 0)
        return true;
    g_auto(RkSpanSet) set = rk_span_set();
    g_autoptr(GHashTable) numbers = rk_narrow_pairs_new();
    g_autoptr(json_object) names = json_object_new_array();
    RkSpanSource source = {RK_PACKET_REGION, properties, finish_region, .data = &(RegionNames){numbers, names}};
    if (!rk_span_set_add_packets(&set, page, &source, error))
        return false;
    json_object *object = rk_json_set(page->model, "regionSpans", rk_span_set_describe(&set, page));
    rk_json_set(object, "kinds", g_steal_pointer(&names));
    return true;
}
