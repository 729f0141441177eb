#include "report/html/spans.h"

// More would slow the drawing down.
enum { MOST_SPANS = 200000 };
enum { LEAST_BYTES = 30000, MOST_BYTES = 1200000 };

RkSpanSet rk_span_set(void)
{
    return (RkSpanSet){g_array_new(FALSE, FALSE, sizeof(RkSpan)), .is_whole = true, .longest_lost = -1};
}

void rk_span_set_clear(RkSpanSet *set)
{
    g_array_unref(set->spans);
}

static int64_t worth_of(const RkSpan *span)
{
    return span->is_measured ? span->end - span->start : -1;
}

static int compare_worths(const void *left, const void *right)
{
    return RK_COMPARE(worth_of(right), worth_of(left));
}

// Spans of one length are kept or lost together, so that the page can say which it has.
static void keep_at_most(RkSpanSet *set, size_t count)
{
    if (set->spans->len <= count)
        return;
    g_array_sort(set->spans, compare_worths);
    const RkSpan *spans = (const RkSpan *)set->spans->data;
    set->is_whole = false;
    set->longest_lost = worth_of(&spans[count]);
    while (count > 0 && worth_of(&spans[count - 1]) == set->longest_lost)
        count--;
    g_array_set_size(set->spans, count);
}

void rk_span_set_add(RkSpanSet *set, RkSpan span)
{
    if (set->is_whole || worth_of(&span) > set->longest_lost)
        g_array_append_val(set->spans, span);
    if (set->spans->len >= 2 * MOST_SPANS)
        keep_at_most(set, MOST_SPANS);
}

static int compare_places(const void *left, const void *right)
{
    const RkSpan *a = left, *b = right;
    return RK_COMPARE(a->row, b->row) ?: RK_COMPARE(a->start, b->start) ?: RK_COMPARE(b->end, a->end);
}

// Twice the stack's node; or, if that is not in the page, one more than twice the nearest caller's that is.
static uint32_t node_code(const RkStackTree *tree, uint32_t stack)
{
    uint32_t own = stack < tree->stack_count ? tree->node_of_stack[stack] : 0, node = own;
    while (node >= tree->kept)
        node = tree->nodes[node].parent;
    return 2 * node + (node != own);
}

// Columns: the step to the span's row; the gap from the end of the row's last span, as twice its size and 1 more if it
// is negative; the length; twice the kind, and 1 more if measured; the node's code; and the lag.
static GBytes *pack_spans(RkSpanSet *set, const RkStackTree *tree)
{
    enum { ROWS, GAPS, LENGTHS, KINDS, NODES, LAGS, COLUMNS };
    GByteArray *columns[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++)
        columns[i] = g_byte_array_new();
    g_array_sort(set->spans, compare_places);
    RkSpan last = {0};
    for (size_t i = 0; i < set->spans->len; i++) {
        RkSpan span = g_array_index(set->spans, RkSpan, i);
        double gap = (double)(span.start - (span.row == last.row ? last.end : 0));
        rk_column_add(columns[ROWS], span.row - last.row);
        rk_column_add(columns[GAPS], gap < 0 ? 1 - 2 * gap : 2 * gap);
        rk_column_add(columns[LENGTHS], (double)(span.end - span.start));
        rk_column_add(columns[KINDS], 2.0 * span.kind + span.is_measured);
        rk_column_add(columns[NODES], node_code(tree, span.stack));
        rk_column_add(columns[LAGS], (double)span.lag);
        last = span;
    }
    g_autoptr(GByteArray) block = g_byte_array_new();
    for (size_t i = 0; i < COLUMNS; i++) {
        rk_block_take_column(block, columns[i]);
        g_byte_array_unref(columns[i]);
    }
    return rk_block_pack(block);
}

json_object *rk_span_set_describe(RkSpanSet *set, RkPage *page)
{
    size_t budget = CLAMP(rk_page_room(page) / 4, LEAST_BYTES, MOST_BYTES);
    keep_at_most(set, MOST_SPANS);
    GBytes *block = pack_spans(set, page->tree);
    while (g_bytes_get_size(block) > budget && set->spans->len > 0) {
        keep_at_most(set, (size_t)(0.9 * set->spans->len * (double)budget / (double)g_bytes_get_size(block)));
        g_bytes_unref(block);
        block = pack_spans(set, page->tree);
    }
    json_object *object = json_object_new_object();
    rk_json_set(object, "block", rk_page_add_block(page, block));
    rk_json_set(object, "isWhole", json_object_new_boolean(set->is_whole));
    rk_json_set(object, "longestLost", rk_json_number((double)MAX(set->longest_lost, 0) / 1e6));
    return object;
}

bool rk_page_has_spans(const RkPage *page, size_t part)
{
    const RkComparison *comparison = page->session->comparison;
    for (size_t i = 0; comparison && i < comparison->groups->len; i++)
        if (rk_comparison_group(comparison, i)->first_part == part)
            return rk_comparison_group(comparison, i)->part_count == 1;
    return !comparison;
}

uint32_t rk_page_span_row(const RkPage *page, size_t part, uint32_t lane)
{
    const RkLanes *lanes = page->lanes;
    return lane < lanes->count - (lanes->lane_of->len > lanes->count) ? part * lanes->count + lane : RK_NO_LANE;
}

uint32_t rk_page_lane_of(const RkPage *page, const RkDataset *dataset, const RkThread *thread)
{
    return rk_lanes_find(page->lanes, rk_dataset_match_of_process(dataset, thread->values[RK_SOURCE_PROCESS_NUMBER]),
                         thread->values[RK_SOURCE_THREAD_NUMBER]);
}

typedef struct {
    RkSpanSet *set;
    const RkPage *page;
    const RkSpanSource *source;
    size_t part;
    const RkDataset *dataset;
    RkSpan *open; // by lane: a span that the next packet may continue, if `is_measured`
} Gathering;

static void join_or_add(const Gathering *gathering, RkSpan span)
{
    RkSpan *open = &gathering->open[span.row % gathering->page->lanes->count];
    if (!span.is_measured || !gathering->source->is_cut) {
        rk_span_set_add(gathering->set, span);
    } else if (open->is_measured && open->end == span.start && open->kind == span.kind && open->stack == span.stack) {
        open->end = span.end;
    } else {
        if (open->is_measured)
            rk_span_set_add(gathering->set, *open);
        *open = span;
    }
}

static bool add_spans(const RkKeptPackets *packets, void *data, G_GNUC_UNUSED GError **error)
{
    const Gathering *gathering = data;
    for (size_t i = 0; packets->columns[RK_SPAN_END] && i < packets->row_count; i++) {
        uint32_t lane = rk_lanes_find(gathering->page->lanes, rk_kept_value(packets, RK_SPAN_PROCESS, i, 0),
                                      rk_kept_value(packets, RK_SPAN_THREAD, i, 0));
        RkSpan span = {.start = rk_kept_value(packets, RK_SPAN_START, i, 0) / 1000,
                       .end = rk_kept_value(packets, RK_SPAN_END, i, 0) / 1000,
                       .row = rk_page_span_row(gathering->page, gathering->part, lane),
                       .stack = rk_kept_value(packets, RK_SPAN_STACK, i, 0),
                       .is_measured = true};
        if (span.row != RK_NO_LANE && span.start <= span.end &&
            gathering->source->finish(&span, gathering->dataset, packets, i, gathering->source->data))
            join_or_add(gathering, span);
    }
    return true;
}

bool rk_span_set_add_packets(RkSpanSet *set, const RkPage *page, const RkSpanSource *source, GError **error)
{
    for (size_t part = 0; part < rk_page_part_count(page); part++) {
        if (!rk_page_has_spans(page, part))
            continue;
        RkSlice slice = rk_page_slice(page, part);
        g_autoptr(GPtrArray) properties = g_ptr_array_new(), no_metrics = g_ptr_array_new();
        for (const char *const *name = source->properties; *name; name++)
            g_ptr_array_add(properties, rk_unconst(rk_dataset_find_property(slice.dataset, *name)));
        RkQuery query = rk_slice_new_query(&slice, no_metrics);
        g_autofree RkSpan *open = g_new0(RkSpan, page->lanes->count);
        RkPacketWalk walk = {source->type, (const RkProperty *const *)properties->pdata, properties->len, add_spans,
                             &(Gathering){set, page, source, part, slice.dataset, open}};
        if (!rk_query_packets(slice.metrics, &query, &walk, error))
            return false;
        for (size_t lane = 0; lane < page->lanes->count; lane++)
            if (open[lane].is_measured)
                rk_span_set_add(set, open[lane]);
    }
    return true;
}
