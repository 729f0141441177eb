#include "metrics/scan/distinct.h"

enum { RECENT_CELLS = 1 << 10, LEAST_COMPACTED = 1 << 16 };

typedef struct {
    uint64_t stack;
    uint64_t hash;
} Cell;

struct RkDistinct {
    GArray *cells; // may hold repeats, and more than a stack keeps
    size_t compacted_length;
    Cell recent[RECENT_CELLS]; // most values are repeats, which this keeps out of `cells`
};

RkDistinct *rk_distinct_new(void)
{
    RkDistinct *distinct = g_new0(RkDistinct, 1);
    distinct->cells = g_array_new(false, false, sizeof(Cell));
    for (size_t i = 0; i < RECENT_CELLS; i++)
        distinct->recent[i].stack = UINT64_MAX;
    return distinct;
}

void rk_distinct_free(RkDistinct *distinct)
{
    g_array_unref(distinct->cells);
    g_free(distinct);
}

// SplitMix64's step, which is one-to-one: values that differ have hashes that do.
static uint64_t hash_of(uint64_t value)
{
    value += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static int compare_cells(const void *left, const void *right)
{
    const Cell *a = left, *b = right;
    return a->stack != b->stack ? (a->stack > b->stack) - (a->stack < b->stack)
                                : (a->hash > b->hash) - (a->hash < b->hash);
}

static void compact(GArray *array)
{
    g_array_sort(array, compare_cells);
    Cell *cells = (Cell *)array->data;
    size_t kept = 0, of_stack = 0;
    for (size_t i = 0; i < array->len; i++) {
        if (kept == 0 || cells[i].stack != cells[kept - 1].stack)
            of_stack = 0;
        if (of_stack == 0 || (of_stack < RK_DISTINCT_KEPT && cells[i].hash != cells[kept - 1].hash)) {
            cells[kept++] = cells[i];
            of_stack++;
        }
    }
    g_array_set_size(array, kept);
}

static void add_cell(RkDistinct *distinct, Cell cell)
{
    Cell *recent = &distinct->recent[(cell.hash + cell.stack) % RECENT_CELLS];
    if (compare_cells(recent, &cell) == 0)
        return;
    *recent = cell;
    if (g_array_append_val(distinct->cells, cell)->len > 2 * distinct->compacted_length + LEAST_COMPACTED) {
        compact(distinct->cells);
        distinct->compacted_length = distinct->cells->len;
    }
}

void rk_distinct_add(RkDistinct *distinct, size_t stack, int64_t value)
{
    add_cell(distinct, (Cell){stack, hash_of(value)});
}

const GArray *rk_distinct_cells(const RkDistinct *distinct)
{
    return distinct->cells;
}

void rk_distinct_add_cells(RkDistinct *into, const GArray *cells, const uint32_t *stacks)
{
    for (size_t i = 0; i < cells->len; i++) {
        Cell cell = g_array_index(cells, Cell, i);
        add_cell(into, (Cell){stacks ? stacks[cell.stack] : cell.stack, cell.hash});
    }
}

// The sets in the order of their stacks' positions, each in the order of its hashes.
typedef struct {
    const Cell *cells;
    size_t *starts;       // of each position's cells, and then their end
    size_t *numbers;      // for each cell; equal hashes have equal numbers
    uint32_t *counted_in; // by number: the last row that had it, plus 1
} Sets;

static size_t *number_hashes(const GArray *cells)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new(g_int64_hash, g_int64_equal);
    size_t *numbers = g_new0(size_t, cells->len + 1);
    for (size_t i = 0; i < cells->len; i++) {
        Cell *cell = &g_array_index(cells, Cell, i), *first = g_hash_table_lookup(firsts, &cell->hash);
        if (!first)
            g_hash_table_insert(firsts, &cell->hash, cell);
        numbers[i] = (first ?: cell) - (Cell *)cells->data;
    }
    return numbers;
}

// The union is whole up to the lowest hash at which a full set ends, and that part of all hashes is a fair sample.
static double count_row(const Sets *sets, const RkStackRange *ranges, size_t count)
{
    uint64_t bound = UINT64_MAX;
    for (const RkStackRange *range = ranges; range < ranges + count; range++)
        for (size_t at = range->start; at < range->end; at++)
            if (sets->starts[at + 1] - sets->starts[at] == RK_DISTINCT_KEPT)
                bound = MIN(bound, sets->cells[sets->starts[at + 1] - 1].hash);
    size_t found = 0;
    for (const RkStackRange *range = ranges; range < ranges + count; range++) {
        for (size_t i = sets->starts[range->start]; i < sets->starts[range->end]; i++) {
            found += sets->cells[i].hash <= bound && sets->counted_in[sets->numbers[i]] != range->row + 1;
            sets->counted_in[sets->numbers[i]] = range->row + 1;
        }
    }
    return round((double)found * (0x1p64 / (double)bound));
}

static int compare_rows(const void *left, const void *right)
{
    const RkStackRange *a = left, *b = right;
    return (a->row > b->row) - (a->row < b->row);
}

void rk_distinct_roll_up(const RkDistinct *distinct, size_t stack_count, RkRowRanges rows, double *values)
{
    g_autoptr(GArray) cells = g_array_copy(distinct->cells);
    for (size_t i = 0; i < cells->len; i++)
        g_array_index(cells, Cell, i).stack = rows.position[g_array_index(cells, Cell, i).stack];
    compact(cells);
    g_autofree size_t *starts = g_new0(size_t, stack_count + 1), *numbers = number_hashes(cells);
    for (size_t i = 0; i < cells->len; i++)
        starts[g_array_index(cells, Cell, i).stack + 1]++;
    for (size_t position = 0; position < stack_count; position++)
        starts[position + 1] += starts[position];
    g_autofree uint32_t *counted_in = g_new0(uint32_t, cells->len + 1);
    Sets sets = {(const Cell *)cells->data, starts, numbers, counted_in};

    g_autoptr(GArray) by_row =
        g_array_append_vals(g_array_new(false, false, sizeof(RkStackRange)), rows.ranges, rows.range_count);
    g_array_sort(by_row, compare_rows);
    const RkStackRange *ranges = (const RkStackRange *)by_row->data;
    for (size_t row = 0, first = 0, end = 0; row < rows.row_count; row++, first = end) {
        while (end < by_row->len && ranges[end].row == row)
            end++;
        values[row] = end > first ? count_row(&sets, ranges + first, end - first) : 0;
    }
}
