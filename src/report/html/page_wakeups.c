// Each wait that has a wakeup packet, as a span. Its kind is its place in the set's `causes`.
#include "experiment/base/intern.h"
#include "report/base/names.h"
#include "report/html/spans.h"

enum { CAUSE = RK_SPAN_OTHERS, WAKER, WAKER_STACK, LAG };

// Further causes have no stack.
enum { MOST_STACKS = 2000, MOST_FRAMES = 16 };

typedef struct {
    RkPage *page;
    GHashTable *numbers;
    json_object *causes;
} Causes;

// The innermost frames, as [name, object]. A waker's stack may have no metric, and so no node in the page's tree.
static json_object *describe_stack(const RkSession *session, uint32_t stack)
{
    const RkCatalog *catalog = rk_dataset_catalog(session->dataset);
    const RkStack *stacks = rk_catalog_stacks(catalog, NULL);
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (; stack != 0 && functions->len < MOST_FRAMES; stack = stacks[stack].parent) {
        const RkSite *site = &rk_catalog_sites(catalog, NULL)[stacks[stack].site];
        for (size_t i = session->settings.fold_inlined ? 1 : site->frame_count; i-- > 0;)
            g_array_append_vals(functions, &(size_t){rk_catalog_frames(catalog, NULL)[site->first_frame + i].function},
                                1);
    }
    g_autoptr(RkNames) names = rk_names_new(catalog, functions, RK_NAME_SHORT, false);
    json_object *frames = json_object_new_array();
    RK_EACH (const size_t, function, functions) {
        json_object *frame = rk_json_push(frames, json_object_new_object());
        rk_json_set(frame, "name", rk_json_text(rk_names_name(names, *function)));
        rk_json_set(frame, "object", json_object_new_uint64(rk_catalog_functions(catalog, NULL)[*function].object));
    }
    return frames;
}

static uint32_t number_cause(const Causes *causes, RkWakeCause cause, uint32_t lane, uint32_t stack)
{
    static const char *const names[] = {
        [RK_CAUSE_THREAD] = "thread", [RK_CAUSE_TIMEOUT] = "timeout", [RK_CAUSE_OUTSIDE] = "outside"};
    uint32_t known = json_object_array_length(causes->causes);
    uint64_t who = (uint64_t)cause << 32 | lane;
    uint32_t number = rk_intern_wide_pair(causes->numbers, who, stack, known);
    if (number < known)
        return number;
    json_object *object = rk_json_push(causes->causes, json_object_new_object());
    rk_json_set(object, "cause", rk_json_text(cause < G_N_ELEMENTS(names) ? names[cause] : "unknown"));
    rk_json_set(object, "lane", lane == RK_NO_LANE ? NULL : json_object_new_uint64(lane));
    rk_json_set(object, "stack", describe_stack(causes->page->session, known < MOST_STACKS ? stack : 0));
    return number;
}

static bool finish_wait(RkSpan *span, const RkDataset *dataset, const RkKeptPackets *packets, size_t packet, void *data)
{
    const Causes *causes = data;
    if (span->start == span->end)
        return false;
    const GArray *threads =
        g_array_index(rk_dataset_spans(dataset, RK_PACKET_WAKEUP), RkChunkSpan, packets->chunk).recording->threads;
    uint64_t waker = rk_kept_value(packets, WAKER, packet, -1);
    uint32_t lane = waker < threads->len
                        ? rk_page_lane_of(causes->page, dataset, &g_array_index(threads, RkThread, waker))
                        : RK_NO_LANE;
    uint64_t cause = rk_kept_value(packets, CAUSE, packet, RK_CAUSE_UNKNOWN);
    span->kind =
        number_cause(causes, MIN(cause, RK_CAUSE_UNKNOWN), lane, rk_kept_value(packets, WAKER_STACK, packet, 0));
    span->lag = MAX(rk_kept_value(packets, LAG, packet, 0), 0) / 1000;
    span->stack = 0;
    return true;
}

bool rk_page_add_wakeups(RkPage *page, GError **error)
{
    static const char *const properties[] = {RK_SPAN_PROPERTIES, "WAKECAUSE", "WAKER", "WAKERSTACK", "WAKELAG", NULL};
    if (rk_dataset_chunk_count(page->session->dataset, RK_PACKET_WAKEUP) == 0)
        return true;
    g_auto(RkSpanSet) set = rk_span_set();
    g_autoptr(GHashTable) numbers = rk_wide_pairs_new();
    g_autoptr(json_object) list = json_object_new_array();
    RkSpanSource source = {RK_PACKET_WAKEUP, properties, finish_wait, .data = &(Causes){page, numbers, list}};
    if (!rk_span_set_add_packets(&set, page, &source, error))
        return false;
    json_object *object = rk_json_set(page->model, "wakeupSpans", rk_span_set_describe(&set, page));
    rk_json_set(object, "causes", g_steal_pointer(&list));
    return true;
}
