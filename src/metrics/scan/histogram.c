#include "metrics/scan/histogram.h"

// A bucket is a double rounded to its sign, its exponent and seven bits.
enum { BUCKET_BITS = 1 + 11 + 7, BUCKET_MASK = (1 << BUCKET_BITS) - 1, DROPPED_BITS = 64 - BUCKET_BITS };
enum { FIRST_SLOT_BITS = 8 };

typedef struct {
    uint64_t key;   // stack, then bucket
    uint64_t count; // 0 if the slot is free
} Slot;

// Open addressing, because every packet comes here and a GHashTable costs several times as much.
struct RkHistogram {
    Slot *slots;
    int slot_bits;
    size_t used;
};

static size_t slot_count(const RkHistogram *histogram)
{
    return (size_t)1 << histogram->slot_bits;
}

RkHistogram *rk_histogram_new(void)
{
    RkHistogram *histogram = g_new(RkHistogram, 1);
    *histogram = (RkHistogram){g_new0(Slot, 1 << FIRST_SLOT_BITS), FIRST_SLOT_BITS, 0};
    return histogram;
}

void rk_histogram_free(RkHistogram *histogram)
{
    g_free(histogram->slots);
    g_free(histogram);
}

// There must be a free slot.
static void put(RkHistogram *histogram, Slot slot)
{
    size_t index = (slot.key * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - histogram->slot_bits);
    while (histogram->slots[index].count && histogram->slots[index].key != slot.key)
        index = (index + 1) & (slot_count(histogram) - 1);
    histogram->used += histogram->slots[index].count == 0;
    histogram->slots[index] = (Slot){slot.key, histogram->slots[index].count + slot.count};
}

static void put_all(RkHistogram *into, const RkHistogram *from)
{
    for (size_t i = 0; i < slot_count(from); i++) {
        if (from->slots[i].count)
            put(into, from->slots[i]);
    }
}

static void make_room(RkHistogram *histogram, size_t more)
{
    RkHistogram larger = {.slot_bits = histogram->slot_bits};
    while (histogram->used + more > slot_count(&larger) / 4 * 3)
        larger.slot_bits++;
    if (G_LIKELY(larger.slot_bits == histogram->slot_bits))
        return;
    larger.slots = g_new0(Slot, slot_count(&larger));
    put_all(&larger, histogram);
    g_free(histogram->slots);
    *histogram = larger;
}

void rk_histogram_add(RkHistogram *histogram, size_t stack, double value)
{
    uint64_t bucket = (rk_sort_key(value) + (UINT64_C(1) << (DROPPED_BITS - 1))) >> DROPPED_BITS;
    make_room(histogram, 1);
    put(histogram, (Slot){stack << BUCKET_BITS | bucket, 1});
}

static double bucket_value(uint64_t bucket)
{
    uint64_t key = bucket << DROPPED_BITS;
    return CLAMP(rk_sort_key_value(key >> 63 ? key : key - 1), -G_MAXDOUBLE, G_MAXDOUBLE);
}

void rk_histogram_merge(RkHistogram *into, const RkHistogram *from)
{
    make_room(into, from->used);
    put_all(into, from);
}

GArray *rk_histogram_counts(const RkHistogram *histogram)
{
    GArray *counts = g_array_sized_new(FALSE, FALSE, sizeof(Slot), histogram->used);
    for (size_t i = 0; i < slot_count(histogram); i++)
        if (histogram->slots[i].count)
            g_array_append_val(counts, histogram->slots[i]);
    return counts;
}

void rk_histogram_add_counts(RkHistogram *into, const GArray *counts, const uint32_t *stacks)
{
    const Slot *slots = (const Slot *)counts->data;
    make_room(into, counts->len);
    for (size_t i = 0; i < counts->len; i++) {
        uint64_t stack = stacks ? stacks[slots[i].key >> BUCKET_BITS] : slots[i].key >> BUCKET_BITS;
        put(into, (Slot){stack << BUCKET_BITS | (slots[i].key & BUCKET_MASK), slots[i].count});
    }
}

// With the cells in the depth-first order of their stacks, a row's values are a few ranges of cells. All rows find
// their bucket together, a bit at a time from the highest, as in a wavelet matrix: after each bit the cells are
// parted by it, in order, so that each range's cells on the chosen side are a range again. The cost is linear in
// cells plus ranges, however deep the stacks are.
typedef uint64_t Cell; // count, then bucket

typedef RkStackRange Range; // of cells

typedef struct {
    uint64_t rank;  // of the wanted value among those still in the row's ranges, from 1; 0 if there are none
    uint64_t lower; // how many of them have a 0 as the present bit
    uint32_t bucket;
} Search;

typedef struct {
    Cell *cells;
    size_t cell_count;
    GArray *ranges;
    Search *searches;
    size_t search_count;
} Selection;

// Returns where the cells of each position start, and one more for the end.
static uint32_t *order_cells(const RkHistogram *histogram, size_t stack_count, const uint32_t *position, Cell *cells)
{
    uint32_t *starts = g_new0(uint32_t, stack_count + 2);
    const Slot *end = histogram->slots + slot_count(histogram);
    for (const Slot *slot = histogram->slots; slot < end; slot++)
        starts[position[slot->key >> BUCKET_BITS] + 2] += slot->count > 0;
    for (size_t i = 1; i < stack_count + 2; i++)
        starts[i] += starts[i - 1];
    for (const Slot *slot = histogram->slots; slot < end; slot++) {
        if (slot->count)
            cells[starts[position[slot->key >> BUCKET_BITS] + 1]++] =
                slot->count << BUCKET_BITS | (slot->key & BUCKET_MASK);
    }
    return starts;
}

static void list_ranges(RkRowRanges rows, const uint32_t *starts, GArray *ranges)
{
    for (size_t i = 0; i < rows.range_count; i++) {
        Range range = {rows.ranges[i].row, starts[rows.ranges[i].start], starts[rows.ranges[i].end]};
        if (range.start < range.end)
            g_array_append_val(ranges, range);
    }
}

// Sets each row's `lower` to the number of its values whose bucket has none of `bits`.
static void count_lower(Selection *selection, uint64_t bits)
{
    g_autofree uint64_t *before = g_new0(uint64_t, selection->cell_count + 1);
    for (size_t i = 0; i < selection->cell_count; i++)
        before[i + 1] = before[i] + (selection->cells[i] & bits ? 0 : selection->cells[i] >> BUCKET_BITS);
    for (size_t i = 0; i < selection->search_count; i++)
        selection->searches[i].lower = 0;
    for (size_t i = 0; i < selection->ranges->len; i++) {
        Range range = g_array_index(selection->ranges, Range, i);
        selection->searches[range.row].lower += before[range.end] - before[range.start];
    }
}

// Parts the cells by `bit`, and moves each range to the side that its row chose.
static void descend(Selection *selection, uint32_t bit)
{
    g_autofree uint32_t *before = g_new0(uint32_t, selection->cell_count + 1);
    for (size_t i = 0; i < selection->cell_count; i++)
        before[i + 1] = before[i] + !(selection->cells[i] & bit);
    uint32_t lower = before[selection->cell_count];

    g_autofree Cell *cells = selection->cells;
    selection->cells = g_new0(Cell, selection->cell_count);
    for (size_t i = 0; i < selection->cell_count; i++)
        selection->cells[cells[i] & bit ? lower + i - before[i] : before[i]] = cells[i];

    size_t kept = 0;
    for (size_t i = 0; i < selection->ranges->len; i++) {
        Range range = g_array_index(selection->ranges, Range, i);
        bool upper = selection->searches[range.row].bucket & bit;
        range.start = upper ? lower + range.start - before[range.start] : before[range.start];
        range.end = upper ? lower + range.end - before[range.end] : before[range.end];
        if (range.start < range.end)
            g_array_index(selection->ranges, Range, kept++) = range;
    }
    g_array_set_size(selection->ranges, kept);
}

static void set_ranks(Selection *selection, double percent)
{
    count_lower(selection, 0);
    for (size_t i = 0; i < selection->search_count; i++) {
        // 99.9% of 1,000 is 999, though in doubles it is a hair more.
        Search *search = &selection->searches[i];
        double rank = ceil((double)search->lower * percent / 100 * (1 - 1e-15));
        search->rank = MIN(MAX((uint64_t)rank, 1), search->lower);
    }
}

static void select_buckets(Selection *selection)
{
    uint32_t in_all = BUCKET_MASK, in_any = 0;
    for (size_t i = 0; i < selection->cell_count; i++) {
        in_all &= selection->cells[i];
        in_any |= selection->cells[i];
    }
    for (size_t i = 0; i < selection->search_count; i++)
        selection->searches[i].bucket = in_all;
    for (uint32_t bit = 1 << (BUCKET_BITS - 1); bit; bit >>= 1) {
        if ((in_all & bit) == (in_any & bit))
            continue;
        count_lower(selection, bit);
        for (size_t i = 0; i < selection->search_count; i++) {
            Search *search = &selection->searches[i];
            if (search->rank > search->lower) {
                search->rank -= search->lower;
                search->bucket |= bit;
            }
        }
        descend(selection, bit);
    }
}

void rk_histogram_roll_up(const RkHistogram *histogram, size_t stack_count, RkRowRanges rows, double percent,
                          double *values)
{
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(Range));
    g_autofree Search *searches = g_new0(Search, rows.row_count);
    Selection selection = {g_new0(Cell, histogram->used), histogram->used, ranges, searches, rows.row_count};
    g_autofree uint32_t *starts = order_cells(histogram, stack_count, rows.position, selection.cells);
    list_ranges(rows, starts, ranges);
    set_ranks(&selection, percent);
    select_buckets(&selection);
    g_free(selection.cells);
    for (size_t i = 0; i < rows.row_count; i++)
        values[i] = searches[i].rank ? bucket_value(searches[i].bucket) : NAN;
}
