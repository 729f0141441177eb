#include "experiment/dataset/pieces.h"

#include "experiment/base/order.h"
#include "experiment/dataset/marks_reader.h"
#include "unwind/binary_search.h"

// Only damage makes a span longer than MOST_PIECES periods.
enum { NS_PER_US = 1000, PIECES_AT_ONCE = 1 << 12, MOST_PIECES = 1 << 20 };

// The cuts of one clock.
typedef struct {
    size_t column;
    GArray *single;     // of int64_t, sorted
    GArray *repeated;   // of RkCut
    int64_t last, next; // the cuts on either side of the time that `last_cut` was last given
} Clock;

// A span that reaches back over a cut.
typedef struct {
    uint32_t row;
    uint32_t pieces;
    int64_t reached; // how far its pieces so far go back, in nanoseconds from its end
} Remainder;

struct RkCutter {
    const RkDataset *dataset;
    RkCursor *cursor;
    GPtrArray *properties; // the caller's come first
    size_t wanted_count;
    const int64_t **read;
    RkValueRange *ranges;
    size_t chunk;                      // whose ranges were last read
    bool has_cuts;                     // whether any may fall within its spans
    size_t length_column, time_column; // SIZE_MAX if not read
    const RkProperty *interval;        // a property that tells intervals apart, or NULL
    GArray *clocks;

    const RkRecording *recording;
    bool cuts_at_snapshots;
    GArray *remainders;
    int64_t *microseconds;
    int64_t *earlier; // a column for each wanted property, then one of threads and one of times
    const int64_t **earlier_columns;
    uint32_t *packets;
};

bool rk_property_is_instant(const RkProperty *property)
{
    return property->source >= RK_SOURCE_TIME && property->source <= RK_SOURCE_RAW_TIME;
}

static size_t need_column(RkCutter *cutter, const RkProperty *property)
{
    unsigned column = cutter->properties->len;
    if (!g_ptr_array_find(cutter->properties, property, &column))
        g_ptr_array_add(cutter->properties, rk_unconst(property));
    return column;
}

static void clear_clock(void *clock)
{
    g_array_unref(((Clock *)clock)->single);
    g_array_unref(((Clock *)clock)->repeated);
}

static Clock *need_clock(RkCutter *cutter, const RkProperty *property)
{
    size_t column = need_column(cutter, property), i = 0;
    while (i < cutter->clocks->len && g_array_index(cutter->clocks, Clock, i).column != column)
        i++;
    if (i == cutter->clocks->len) {
        Clock clock = {column, g_array_new(false, false, sizeof(int64_t)), g_array_new(false, false, sizeof(RkCut)), 0,
                       0};
        g_array_append_val(cutter->clocks, clock);
    }
    return &g_array_index(cutter->clocks, Clock, i);
}

static void plan_cuts(RkCutter *cutter, const GArray *cuts)
{
    for (size_t i = 0; i < cutter->wanted_count; i++)
        if (rk_property_is_of_interval(cutter->properties->pdata[i]))
            cutter->interval = cutter->properties->pdata[i];
    for (size_t i = 0; i < cuts->len; i++) {
        RkCut cut = g_array_index(cuts, RkCut, i);
        Clock *clock = need_clock(cutter, cut.clock);
        if (cut.period) {
            cut.at = cut.at % cut.period + (cut.at % cut.period < 0 ? cut.period : 0);
            g_array_append_val(clock->repeated, cut);
        } else {
            g_array_append_val(clock->single, cut.at);
        }
    }
    for (size_t i = 0; i < cutter->clocks->len; i++)
        g_array_sort(g_array_index(cutter->clocks, Clock, i).single, rk_compare_int64);
    if (cutter->interval)
        cutter->time_column = need_column(cutter, rk_dataset_find_property(cutter->dataset, "TSTAMP"));
    cutter->length_column = need_column(cutter, rk_dataset_find_property(cutter->dataset, "NTICK_USEC"));
    if (!cutter->interval && cuts->len == 0)
        return;
    cutter->microseconds = g_new(int64_t, RK_CHUNK_MAX_ROWS);
    cutter->earlier = g_new(int64_t, (cutter->wanted_count + 2) * PIECES_AT_ONCE);
    cutter->earlier_columns = g_new(const int64_t *, cutter->wanted_count);
    cutter->packets = g_new(uint32_t, PIECES_AT_ONCE);
}

RkCutter *rk_cutter_new(const RkDataset *dataset, RkPacketType type, const RkProperty *const *properties,
                        size_t property_count, const GArray *cuts, bool unspliced_stacks)
{
    RkCutter *cutter = RK_NEW((RkCutter){.dataset = dataset,
                                         .properties = g_ptr_array_new(),
                                         .wanted_count = property_count,
                                         .length_column = SIZE_MAX,
                                         .time_column = SIZE_MAX,
                                         .clocks = g_array_new(false, false, sizeof(Clock)),
                                         .remainders = g_array_new(false, false, sizeof(Remainder))});
    g_array_set_clear_func(cutter->clocks, clear_clock);
    for (size_t i = 0; i < property_count; i++)
        g_ptr_array_add(cutter->properties, rk_unconst(properties[i]));
    if (type == RK_PACKET_CLOCK && cuts)
        plan_cuts(cutter, cuts);
    cutter->cursor = rk_cursor_new(dataset, type, (const RkProperty *const *)cutter->properties->pdata,
                                   cutter->properties->len, unspliced_stacks);
    cutter->read = g_new0(const int64_t *, cutter->properties->len);
    cutter->ranges = g_new0(RkValueRange, cutter->properties->len);
    return cutter;
}

void rk_cutter_free(RkCutter *cutter)
{
    rk_cursor_free(cutter->cursor);
    g_ptr_array_unref(cutter->properties);
    g_array_unref(cutter->clocks);
    g_array_unref(cutter->remainders);
    g_free(cutter->read);
    g_free(cutter->ranges);
    g_free(cutter->microseconds);
    g_free(cutter->earlier);
    g_free(cutter->earlier_columns);
    g_free(cutter->packets);
    g_free(cutter);
}

// The last cut at or before `time`, which is positive; 0 or less if there is none.
static int64_t last_cut(Clock *clock, int64_t time)
{
    if (time >= clock->last && time < clock->next)
        return clock->last;
    const int64_t *single = (const int64_t *)clock->single->data;
    size_t passed = RK_PARTITION_POINT(i, clock->single->len, single[i] <= time);
    clock->last = passed > 0 ? single[passed - 1] : 0;
    clock->next = passed < clock->single->len ? single[passed] : INT64_MAX;
    RK_EACH (const RkCut, cut, clock->repeated) {
        int64_t next = cut->at;
        if (time >= cut->at) {
            int64_t last = time - (time - cut->at) % cut->period;
            clock->last = MAX(clock->last, last);
            next = last + MIN(cut->period, INT64_MAX - MAX(last, 0));
        }
        clock->next = MIN(clock->next, next);
    }
    return clock->last;
}

// Unsigned, so that absurd times wrap.
static int64_t before(int64_t time, int64_t nanoseconds)
{
    return (int64_t)((uint64_t)time - (uint64_t)nanoseconds);
}

static int64_t time_in_recording(const RkCutter *cutter, size_t row, int64_t back)
{
    return before(before(cutter->read[cutter->time_column][row], cutter->recording->delay), back);
}

// The distance from a packet's end to the nearest cut that is at least `back` from there; INT64_MAX if there is none.
// Nothing is cut at time 0, so what rounding puts before it stays in the first piece.
static int64_t find_cut(const RkCutter *cutter, size_t row, int64_t back)
{
    int64_t nearest = INT64_MAX;
    RK_EACH (Clock, clock, cutter->clocks) {
        int64_t end = cutter->read[clock->column] ? cutter->read[clock->column][row] : 0;
        int64_t cut = end > back ? last_cut(clock, end - back) : 0;
        if (cut > 0)
            nearest = MIN(nearest, end - cut);
    }
    int64_t end = cutter->cuts_at_snapshots ? time_in_recording(cutter, row, 0) : 0;
    if (end > back) {
        int64_t cut = rk_intervals_start(cutter->recording, rk_cursor_threads(cutter->cursor)[row], end - back);
        if (cut > 0)
            nearest = MIN(nearest, end - cut);
    }
    return nearest;
}

// The microseconds of the span that lie within `back` of its end.
static int64_t covered(const RkCutter *cutter, size_t row, int64_t back)
{
    int64_t length = cutter->read[cutter->length_column][row];
    return back == INT64_MAX ? length : MIN(length, back / NS_PER_US);
}

// The times that a chunk's spans cover, given those of their ends.
static RkValueRange reach_back(const RkCutter *cutter, RkValueRange ends)
{
    RkValueRange lengths = {0, MAX(cutter->ranges[cutter->length_column].maximum, 0), false};
    return ends.is_missing ? ends : rk_value_range_add(ends, -NS_PER_US, lengths);
}

static bool has_cuts(const RkCutter *cutter)
{
    bool found = cutter->interval != NULL;
    for (size_t i = 0; i < cutter->clocks->len; i++) {
        Clock *clock = &g_array_index(cutter->clocks, Clock, i);
        RkValueRange times = reach_back(cutter, cutter->ranges[clock->column]);
        found |= times.maximum > 0 && last_cut(clock, times.maximum) > MAX(times.minimum, 0);
    }
    return found;
}

bool rk_cutter_read_ranges(RkCutter *cutter, size_t chunk, RkPieceRanges *ranges, GError **error)
{
    if (!rk_cursor_read_ranges(cutter->cursor, chunk, cutter->ranges, error))
        return false;
    cutter->chunk = chunk;
    *ranges = (RkPieceRanges){cutter->ranges, {.is_missing = true}};
    if (cutter->length_column != SIZE_MAX)
        ranges->microseconds = cutter->ranges[cutter->length_column];
    cutter->has_cuts = !ranges->microseconds.is_missing && has_cuts(cutter);
    if (cutter->has_cuts)
        ranges->microseconds = rk_value_range_join(ranges->microseconds, rk_value_range_of(0));
    for (size_t i = 0; cutter->has_cuts && i < cutter->wanted_count; i++)
        if (rk_property_is_instant(cutter->properties->pdata[i]))
            cutter->ranges[i] = reach_back(cutter, cutter->ranges[i]);
    return true;
}

// Gives the last piece of each of the `count` packets that were read.
static RkPieces cut_packets(RkCutter *cutter, size_t count)
{
    const int64_t *lengths = cutter->length_column == SIZE_MAX ? NULL : cutter->read[cutter->length_column];
    if (!lengths || !cutter->has_cuts)
        return (RkPieces){count, cutter->read, lengths, NULL};
    for (uint32_t row = 0; row < count; row++) {
        int64_t back = find_cut(cutter, row, 0);
        cutter->microseconds[row] = covered(cutter, row, back);
        if (cutter->microseconds[row] < lengths[row])
            g_array_append_vals(cutter->remainders, &(Remainder){row, 1, back}, 1);
    }
    return (RkPieces){count, cutter->read, cutter->microseconds, NULL};
}

bool rk_cutter_read(RkCutter *cutter, const bool *is_unused, RkPieces *pieces, GError **error)
{
    for (size_t i = 0; i < cutter->properties->len; i++) {
        const RkProperty *property = cutter->properties->pdata[i];
        bool is_time = rk_property_is_instant(property) || rk_property_is_of_interval(property);
        bool serves_cutter = i == cutter->length_column || (cutter->has_cuts && is_time);
        rk_cursor_leave_out(cutter->cursor, i, !serves_cutter && (i >= cutter->wanted_count || is_unused[i]));
    }
    size_t count;
    if (!rk_cursor_read(cutter->cursor, cutter->chunk, cutter->read, &count, error))
        return false;
    g_array_set_size(cutter->remainders, 0);
    if (cutter->has_cuts) {
        const GArray *spans = rk_dataset_spans(cutter->dataset, RK_PACKET_CLOCK);
        cutter->recording = g_array_index(spans, RkChunkSpan, cutter->chunk).recording;
        // Before format 1.2, a span could reach back over a snapshot that all its time had followed.
        cutter->cuts_at_snapshots = cutter->interval &&
                                    rk_recording_has_interval(cutter->recording, cutter->interval) &&
                                    rk_cursor_threads(cutter->cursor) && cutter->read[cutter->time_column] &&
                                    rk_recording_has_column(cutter->recording, RK_PACKET_CLOCK, "MEASURED");
    }
    *pieces = cut_packets(cutter, count);
    return true;
}

void rk_cutter_use_slices(RkCutter *cutter)
{
    rk_cursor_use_slices(cutter->cursor);
}

// Fills in `packets` and `microseconds`, and for each piece how far its last nanosecond is from its packet's.
static size_t take_pieces(RkCutter *cutter, int64_t *backs)
{
    size_t count = 0;
    while (count < PIECES_AT_ONCE && cutter->remainders->len > 0) {
        Remainder *rest = &g_array_index(cutter->remainders, Remainder, cutter->remainders->len - 1);
        int64_t back = rest->reached + 1, taken = covered(cutter, rest->row, rest->reached);
        rest->reached = ++rest->pieces < MOST_PIECES ? find_cut(cutter, rest->row, back) : INT64_MAX;
        backs[count] = back;
        cutter->packets[count] = rest->row;
        cutter->microseconds[count] = covered(cutter, rest->row, rest->reached) - taken;
        if (taken + cutter->microseconds[count] == cutter->read[cutter->length_column][rest->row])
            g_array_set_size(cutter->remainders, cutter->remainders->len - 1);
        count += cutter->microseconds[count] > 0;
    }
    return count;
}

static int64_t *earlier_column(const RkCutter *cutter, size_t column)
{
    return cutter->earlier + column * PIECES_AT_ONCE;
}

static void derive_intervals(const RkCutter *cutter, size_t column, const int64_t *backs, size_t count)
{
    int64_t *threads = earlier_column(cutter, cutter->wanted_count);
    int64_t *times = earlier_column(cutter, cutter->wanted_count + 1);
    for (size_t i = 0; i < count; i++) {
        threads[i] = rk_cursor_threads(cutter->cursor)[cutter->packets[i]];
        times[i] = time_in_recording(cutter, cutter->packets[i], backs[i]);
    }
    rk_intervals_derive(cutter->recording, cutter->properties->pdata[column], threads, times,
                        earlier_column(cutter, column), count);
}

bool rk_cutter_next(RkCutter *cutter, RkPieces *pieces)
{
    int64_t backs[PIECES_AT_ONCE];
    size_t count = take_pieces(cutter, backs);
    if (count == 0) {
        *pieces = cut_packets(cutter, rk_cursor_next_slice(cutter->cursor, cutter->read));
        return pieces->count > 0;
    }
    for (size_t column = 0; column < cutter->wanted_count; column++) {
        const RkProperty *property = cutter->properties->pdata[column];
        const int64_t *whole = cutter->read[column];
        int64_t *values = earlier_column(cutter, column), shifts = rk_property_is_instant(property);
        cutter->earlier_columns[column] = whole ? values : NULL;
        if (cutter->cuts_at_snapshots && rk_property_is_of_interval(property))
            derive_intervals(cutter, column, backs, count);
        else
            for (size_t i = 0; whole && i < count; i++)
                values[i] = before(whole[cutter->packets[i]], shifts * backs[i]);
    }
    *pieces = (RkPieces){count, cutter->earlier_columns, cutter->microseconds, cutter->packets};
    return true;
}
