// Spans: single stretches of a thread's time, for the zoomed timeline. page/timeline/spans.js reads them.
#pragma once

#include "experiment/dataset/dataset_builder.h"
#include "metrics/query/packet_walk.h"
#include "report/html/page.h"

typedef struct {
    int64_t start, end; // in microseconds
    int64_t lag;        // of a wait: how long before its end it was told to end
    uint32_t row;       // the part, and within it the lane
    uint32_t stack;
    uint32_t kind;    // each set has its own meaning for it
    bool is_measured; // not a sample's share, whose start and end are rough
} RkSpan;

// If not all spans fit, it keeps the longest of those that were measured.
typedef struct {
    GArray *spans;
    bool is_whole;
    int64_t longest_lost; // of the measured; -1 if none is lost
} RkSpanSet;

RkSpanSet rk_span_set(void);
void rk_span_set_clear(RkSpanSet *set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkSpanSet, rk_span_set_clear)

void rk_span_set_add(RkSpanSet *set, RkSpan span);

// Adds a block to the page, of at most a share of the room that is left, and returns the set's part of the model.
json_object *rk_span_set_describe(RkSpanSet *set, RkPage *page);

// Whether the part is a whole group. A mean of runs has no spans.
bool rk_page_has_spans(const RkPage *page, size_t part);

// RK_NO_LANE unless the lane is one thread's.
uint32_t rk_page_span_row(const RkPage *page, size_t part, uint32_t lane);

// The lane of a thread of a recording in `dataset`, or RK_NO_LANE.
uint32_t rk_page_lane_of(const RkPage *page, const RkDataset *dataset, const RkThread *thread);

// Completes a span from its packet, or returns false to leave it out.
typedef bool (*RkFinishSpan)(RkSpan *span, const RkDataset *dataset, const RkKeptPackets *packets, size_t packet,
                             void *data);

// The columns that RkFinishSpan gets start with these.
#define RK_SPAN_PROPERTIES RK_LANE_KEYS, "TSTAMP_LO", "TSTAMP_HI", "STACKID"
enum { RK_SPAN_PROCESS, RK_SPAN_THREAD, RK_SPAN_START, RK_SPAN_END, RK_SPAN_STACK, RK_SPAN_OTHERS };

typedef struct {
    RkPacketType type;
    const char *const *properties; // RK_SPAN_PROPERTIES, others, and NULL
    RkFinishSpan finish;
    void *data;
    bool is_cut; // the recorder may have cut a measured span into several packets
} RkSpanSource;

// Adds a span for each packet that passes the filter.
bool rk_span_set_add_packets(RkSpanSet *set, const RkPage *page, const RkSpanSource *source, GError **error);
