// Each stretch for which a thread is on the critical path, as a span.
#include "experiment/latency/path_cache.h"
#include "report/html/spans.h"

static void add_path(RkSpanSet *set, const RkPage *page, size_t part, const RkCriticalPath *path)
{
    const RkDataset *dataset = rk_page_slice(page, part).dataset;
    for (const RkPathThread *thread = path->threads; thread < path->threads + path->thread_count; thread++) {
        uint32_t row = rk_page_span_row(page, part, rk_page_lane_of(page, dataset, thread->identity));
        for (size_t i = 0; row != RK_NO_LANE && i < thread->starts->len; i++) {
            int64_t start = g_array_index(thread->starts, int64_t, i), end = g_array_index(thread->ends, int64_t, i);
            if (end > page->lanes->start && start < page->lanes->end)
                rk_span_set_add(set, (RkSpan){start / 1000, end / 1000, .row = row, .is_measured = true});
        }
    }
}

bool rk_page_add_path(RkPage *page, GError **error)
{
    if (rk_dataset_chunk_count(page->session->dataset, RK_PACKET_WAKEUP) == 0)
        return true;
    g_auto(RkSpanSet) set = rk_span_set();
    for (size_t part = 0; part < rk_page_part_count(page); part++) {
        const RkDataset *dataset = rk_page_slice(page, part).dataset;
        for (size_t i = 0; rk_page_has_spans(page, part) && i < RK_COUNT_OF(rk_dataset_experiments, dataset); i++) {
            const RkCriticalPath *path = rk_path_cache_get(dataset, i, error);
            if (!path)
                return false;
            add_path(&set, page, part, path);
        }
    }
    rk_json_set(page->model, "pathSpans", rk_span_set_describe(&set, page));
    return true;
}
