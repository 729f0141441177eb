#include "metrics/histogram.h"

// A bucket is a double rounded to its sign, its exponent and seven bits.
enum { BUCKET_BITS = 1 + 11 + 7, DROPPED_BITS = 64 - BUCKET_BITS, RECENT_BITS = 14 };

typedef struct {
    uint64_t key; // stack, then bucket
    uint64_t count;
} Cell;

struct RkHistogram {
    GHashTable *counts;            // key to count, both held in the pointers
    Cell recent[1 << RECENT_BITS]; // not yet in `counts`; spares most packets the hash table
};

G_STATIC_ASSERT(sizeof(gpointer) == sizeof(uint64_t));

static guint hash_key(gconstpointer key)
{
    return (GPOINTER_TO_SIZE(key) * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
}

RkHistogram *rk_histogram_new(void)
{
    RkHistogram *histogram = g_new0(RkHistogram, 1);
    histogram->counts = g_hash_table_new(hash_key, NULL);
    return histogram;
}

void rk_histogram_free(RkHistogram *histogram)
{
    g_hash_table_unref(histogram->counts);
    g_free(histogram);
}

static void add_count(gpointer key, gpointer count, gpointer counts)
{
    size_t sum = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, key)) + GPOINTER_TO_SIZE(count);
    g_hash_table_insert(counts, key, GSIZE_TO_POINTER(sum));
}

static void flush_cell(RkHistogram *histogram, Cell *cell)
{
    if (cell->count)
        add_count(GSIZE_TO_POINTER(cell->key), GSIZE_TO_POINTER(cell->count), histogram->counts);
    cell->count = 0;
}

static void flush(RkHistogram *histogram)
{
    for (size_t i = 0; i < G_N_ELEMENTS(histogram->recent); i++)
        flush_cell(histogram, &histogram->recent[i]);
}

void rk_histogram_add(RkHistogram *histogram, size_t stack, double value)
{
    uint64_t bucket = (rk_sort_key(value) + (UINT64_C(1) << (DROPPED_BITS - 1))) >> DROPPED_BITS;
    uint64_t key = stack << BUCKET_BITS | bucket;
    Cell *cell = &histogram->recent[hash_key(GSIZE_TO_POINTER(key)) >> (32 - RECENT_BITS)];
    if (cell->key != key) {
        flush_cell(histogram, cell);
        cell->key = key;
    }
    cell->count++;
}

static double bucket_value(uint64_t bucket)
{
    uint64_t key = bucket << DROPPED_BITS;
    return CLAMP(rk_sort_key_value(key >> 63 ? key : key - 1), -G_MAXDOUBLE, G_MAXDOUBLE);
}

void rk_histogram_merge(RkHistogram *into, RkHistogram *from)
{
    flush(from);
    g_hash_table_foreach(from->counts, add_count, into->counts);
}

// With the cells in the depth-first order of their stacks, a row's values are a few ranges of cells. All rows find
// their bucket together, a bit at a time from the highest, as in a wavelet matrix: after each bit the cells are
// parted by it, in order, so that each range's cells on the chosen side are a range again. The cost is linear in
// cells plus ranges, however deep the stacks are.
typedef struct {
    uint32_t row;
    uint32_t start, end;
} Range;

typedef struct {
    uint64_t rank;  // of the wanted value among those still in the row's ranges, from 1; 0 if there are none
    uint64_t lower; // how many of them have a 0 as the present bit
    uint32_t bucket;
} Search;

typedef struct {
    Cell *cells;
    size_t cell_count;
    GArray *ranges;
    Search *searches; // exclusive rows, then inclusive ones
    size_t search_count;
} Selection;

// Returns where the cells of each position start, and one more for the end.
static uint32_t *order_cells(GHashTable *counts, const RkCallTree *tree, Cell *cells)
{
    uint32_t *starts = g_new0(uint32_t, tree->stack_count + 2);
    GHashTableIter iterator;
    gpointer key, count;
    for (g_hash_table_iter_init(&iterator, counts); g_hash_table_iter_next(&iterator, &key, NULL);)
        starts[tree->position[GPOINTER_TO_SIZE(key) >> BUCKET_BITS] + 2]++;
    for (size_t i = 1; i < tree->stack_count + 2; i++)
        starts[i] += starts[i - 1];
    for (g_hash_table_iter_init(&iterator, counts); g_hash_table_iter_next(&iterator, &key, &count);)
        cells[starts[tree->position[GPOINTER_TO_SIZE(key) >> BUCKET_BITS] + 1]++] =
            (Cell){GPOINTER_TO_SIZE(key), GPOINTER_TO_SIZE(count)};
    return starts;
}

static void add_range(GArray *ranges, size_t row, const uint32_t *starts, size_t position, size_t size)
{
    Range range = {row, starts[position], starts[position + size]};
    if (range.start < range.end)
        g_array_append_val(ranges, range);
}

static void list_ranges(const RkCallTree *tree, const uint32_t *starts, GArray *ranges)
{
    for (size_t stack = 1; stack < tree->stack_count; stack++)
        add_range(ranges, rk_call_tree_leaf(tree, stack), starts, tree->position[stack], 1);
    add_range(ranges, tree->function_count, starts, 0, tree->stack_count);
    for (size_t i = 0; i < tree->entry_count; i++) {
        RkEntryPoint entry = tree->entries[i];
        add_range(ranges, tree->function_count + 1 + entry.function, starts, tree->position[entry.stack],
                  tree->size[entry.stack]);
    }
}

// Sets each row's `lower` to the number of its values whose key has none of `bits`.
static void count_lower(Selection *selection, uint64_t bits)
{
    g_autofree uint64_t *before = g_new0(uint64_t, selection->cell_count + 1);
    for (size_t i = 0; i < selection->cell_count; i++)
        before[i + 1] = before[i] + (selection->cells[i].key & bits ? 0 : selection->cells[i].count);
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
        before[i + 1] = before[i] + !(selection->cells[i].key & bit);
    uint32_t lower = before[selection->cell_count];

    g_autofree Cell *cells = selection->cells;
    selection->cells = g_new0(Cell, selection->cell_count);
    for (size_t i = 0; i < selection->cell_count; i++)
        selection->cells[cells[i].key & bit ? lower + i - before[i] : before[i]] = cells[i];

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

static void select_buckets(Selection *selection, double percent)
{
    count_lower(selection, 0);
    for (size_t i = 0; i < selection->search_count; i++) {
        // 99.9% of 1,000 is 999, though in doubles it is a hair more.
        Search *search = &selection->searches[i];
        double rank = ceil((double)search->lower * percent / 100 * (1 - 1e-15));
        search->rank = MIN(MAX((uint64_t)rank, 1), search->lower);
    }
    for (uint32_t bit = 1 << (BUCKET_BITS - 1); bit; bit >>= 1) {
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

void rk_histogram_roll_up(RkHistogram *histogram, const RkCallTree *tree, double percent, RkRows rows)
{
    flush(histogram);
    size_t row_count = tree->function_count + 1, cell_count = g_hash_table_size(histogram->counts);
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(Range));
    g_autofree Search *searches = g_new0(Search, 2 * row_count);
    Selection selection = {g_new0(Cell, cell_count), cell_count, ranges, searches, 2 * row_count};
    g_autofree uint32_t *starts = order_cells(histogram->counts, tree, selection.cells);
    list_ranges(tree, starts, ranges);
    select_buckets(&selection, percent);
    g_free(selection.cells);

    for (size_t i = 0; i < row_count; i++) {
        rows.exclusive[i] = searches[i].rank ? bucket_value(searches[i].bucket) : NAN;
        rows.inclusive[i] = searches[row_count + i].rank ? bucket_value(searches[row_count + i].bucket) : NAN;
    }
    rows.inclusive[tree->function_count] = rows.exclusive[tree->function_count];
}
