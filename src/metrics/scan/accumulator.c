#include "metrics/scan/accumulator.h"

RkAccumulator *rk_accumulator_new(RkAccumulatorKind kind, size_t stack_count)
{
    RkAccumulator *accumulator = g_new(RkAccumulator, 1);
    *accumulator = (RkAccumulator){.kind = kind, .stack_count = stack_count, .sums = {.stack_count = stack_count}};
    if (kind == RK_ACCUMULATOR_MAXIMUM)
        accumulator->maxima = g_new0(uint64_t, stack_count);
    if (kind == RK_ACCUMULATOR_HISTOGRAM)
        accumulator->histogram = rk_histogram_new();
    if (kind == RK_ACCUMULATOR_DISTINCT)
        accumulator->distinct = rk_distinct_new();
    if (kind == RK_ACCUMULATOR_ELAPSED)
        accumulator->elapsed = g_new0(double, stack_count);
    return accumulator;
}

void rk_accumulator_free(RkAccumulator *accumulator)
{
    if (!accumulator)
        return;
    rk_sums_clear(&accumulator->sums);
    g_free(accumulator->maxima);
    g_clear_pointer(&accumulator->histogram, rk_histogram_free);
    g_clear_pointer(&accumulator->distinct, rk_distinct_free);
    g_free(accumulator->elapsed);
    g_free(accumulator);
}

static void *resized(void *cells, size_t old_count, size_t count)
{
    int64_t *result = cells ? g_renew(int64_t, cells, count) : NULL;
    if (result && count > old_count)
        memset(result + old_count, 0, (count - old_count) * sizeof *result);
    return result;
}

void rk_accumulator_resize(RkAccumulator *accumulator, size_t stack_count)
{
    for (size_t limb = 0; limb < RK_SUM_LIMBS; limb++)
        accumulator->sums.limbs[limb] = resized(accumulator->sums.limbs[limb], accumulator->stack_count, stack_count);
    accumulator->maxima = resized(accumulator->maxima, accumulator->stack_count, stack_count);
    accumulator->stack_count = accumulator->sums.stack_count = stack_count;
}

static void move_down(void *column, const uint32_t *numbers, size_t count)
{
    int64_t *cells = column;
    for (size_t stack = 1, next = 1; cells && next < count; stack++) {
        cells[next] = cells[stack];
        next += numbers[stack] != 0;
    }
}

void rk_accumulator_compact(RkAccumulator *accumulator, const uint32_t *numbers, size_t count)
{
    if (accumulator->kind == RK_ACCUMULATOR_ELAPSED)
        return;
    for (size_t limb = 0; limb < RK_SUM_LIMBS; limb++)
        move_down(accumulator->sums.limbs[limb], numbers, count);
    move_down(accumulator->maxima, numbers, count);
    if (accumulator->histogram) {
        g_autoptr(GArray) counts = rk_histogram_counts(accumulator->histogram);
        rk_histogram_free(accumulator->histogram);
        rk_histogram_add_counts(accumulator->histogram = rk_histogram_new(), counts, numbers);
    }
    if (accumulator->distinct) {
        RkDistinct *old = accumulator->distinct;
        rk_distinct_add_cells(accumulator->distinct = rk_distinct_new(), rk_distinct_cells(old), numbers);
        rk_distinct_free(old);
    }
    rk_accumulator_resize(accumulator, count);
}

// No branch asks whether a value is taken, since that is hard to predict: 0 is added in its place.
static void add_to_one_sum(RkSums *sums, RkAccumulatorBatch batch)
{
    int64_t *units = rk_sums_limb(sums, RK_SUM_UNITS_LIMB);
    const RkInteger *stacks = batch.stacks, *masks = batch.masks, *values = batch.values;
#pragma GCC unroll 4
    for (size_t i = 0, count = batch.count; i < count; i++)
        if (G_UNLIKELY(__builtin_add_overflow(units[stacks[i]], values[i] & -masks[i], &units[stacks[i]])))
            rk_sums_carry(sums, RK_SUM_UNITS_LIMB, stacks[i], values[i]);
}

// Adds each value to the first accumulator that takes it, and returns whether any has a second. Cells are found,
// without a branch, before any is written: they are fetched meanwhile, and no load waits to learn where a store goes.
static bool add_to_first_takers(RkAccumulator *const *accumulators, int64_t *const *units, RkAccumulatorBatch batch)
{
    const RkInteger *stacks = batch.stacks, *masks = batch.masks, *values = batch.values;
    uint32_t rows[RK_BATCH_ROWS];
    size_t taken = 0;
#pragma GCC unroll 4
    for (size_t row = 0, count = batch.count; row < count; row++) {
        rows[taken] = row;
        taken += masks[row] != 0;
    }
    int64_t *cells[RK_BATCH_ROWS];
    uint64_t others = 0;
    for (size_t i = 0; i < taken; i++) {
        uint64_t mask = masks[rows[i]];
        cells[i] = &units[__builtin_ctzll(mask)][stacks[rows[i]]];
        __builtin_prefetch(cells[i], 1);
        others |= mask & (mask - 1);
    }
    for (size_t i = 0; i < taken; i++) {
        size_t row = rows[i];
        if (G_UNLIKELY(__builtin_add_overflow(*cells[i], values[row], cells[i])))
            rk_sums_carry(&accumulators[__builtin_ctzll(masks[row])]->sums, RK_SUM_UNITS_LIMB, stacks[row],
                          values[row]);
    }
    return others != 0;
}

// A guess from a few rows, at an odd step since rows often alternate between two kinds.
static bool takes_most(RkAccumulatorBatch batch)
{
    enum { STEP = 31 };
    size_t taken = 0;
    for (size_t row = 0; row < batch.count; row += STEP)
        taken += batch.masks[row];
    return 3 * taken * STEP > 2 * batch.count;
}

// Where conditions exclude each other, as thread states do, a packet costs one addition however many sums there are.
static void add_integers(RkAccumulator *const *accumulators, size_t accumulator_count, RkAccumulatorBatch batch)
{
    if (accumulator_count == 1 && takes_most(batch)) {
        add_to_one_sum(&accumulators[0]->sums, batch);
        return;
    }
    int64_t *units[RK_MAX_ACCUMULATORS_AT_ONCE];
    for (size_t i = 0; i < accumulator_count; i++)
        units[i] = rk_sums_limb(&accumulators[i]->sums, RK_SUM_UNITS_LIMB);
    if (!add_to_first_takers(accumulators, units, batch))
        return;
    const RkInteger *values = batch.values;
    for (size_t i = 0; i < batch.count; i++) {
        for (uint64_t mask = batch.masks[i] & (batch.masks[i] - 1); mask; mask &= mask - 1) {
            int64_t *cell = &units[__builtin_ctzll(mask)][batch.stacks[i]];
            if (G_UNLIKELY(__builtin_add_overflow(*cell, values[i], cell)))
                rk_sums_carry(&accumulators[__builtin_ctzll(mask)]->sums, RK_SUM_UNITS_LIMB, batch.stacks[i],
                              values[i]);
        }
    }
}

static void add_reals(RkAccumulator *const *accumulators, size_t accumulator_count, RkAccumulatorBatch batch)
{
    RkSums *sums[RK_MAX_ACCUMULATORS_AT_ONCE];
    for (size_t i = 0; i < accumulator_count; i++)
        sums[i] = &accumulators[i]->sums;
    rk_sums_add_reals(sums, batch);
}

static void add_one(RkAccumulator *accumulator, size_t stack, RkScalar value)
{
    if (accumulator->kind == RK_ACCUMULATOR_MAXIMUM)
        accumulator->maxima[stack] = MAX(accumulator->maxima[stack], rk_sort_key(value.real));
    else if (accumulator->kind == RK_ACCUMULATOR_HISTOGRAM)
        rk_histogram_add(accumulator->histogram, stack, value.real);
    else
        rk_distinct_add(accumulator->distinct, stack, value.integer);
}

void rk_accumulators_add(RkAccumulator *const *accumulators, size_t accumulator_count, RkAccumulatorBatch batch)
{
    if (accumulators[0]->kind == RK_ACCUMULATOR_INTEGER_SUM || accumulators[0]->kind == RK_ACCUMULATOR_REAL_SUM) {
        (accumulators[0]->kind == RK_ACCUMULATOR_INTEGER_SUM ? add_integers : add_reals)(accumulators,
                                                                                         accumulator_count, batch);
        return;
    }
    const RkInteger *values = batch.values;
    for (size_t i = 0; i < batch.count; i++) {
        for (uint64_t mask = batch.masks[i]; mask; mask &= mask - 1)
            add_one(accumulators[__builtin_ctzll(mask)], batch.stacks[i], (RkScalar){values[i]});
    }
}

void rk_accumulator_merge(RkAccumulator *into, const RkAccumulator *from)
{
    if (from->stack_count > into->stack_count)
        rk_accumulator_resize(into, from->stack_count);
    rk_sums_merge(&into->sums, &from->sums);
    for (size_t stack = 0; into->maxima && stack < from->stack_count; stack++)
        into->maxima[stack] = MAX(into->maxima[stack], from->maxima[stack]);
    if (into->histogram)
        rk_histogram_merge(into->histogram, from->histogram);
    if (into->distinct)
        rk_distinct_add_cells(into->distinct, rk_distinct_cells(from->distinct), NULL);
}

// A segment tree: node N covers nodes 2N and 2N + 1, and the leaves are the positions.
static void roll_up_maxima(const RkAccumulator *accumulator, RkRowRanges rows, double *values)
{
    size_t count = accumulator->stack_count;
    g_autofree uint64_t *nodes = g_new0(uint64_t, 2 * count);
    for (size_t stack = 0; stack < count; stack++)
        nodes[count + rows.position[stack]] = accumulator->maxima[stack];
    for (size_t node = count - 1; node > 0; node--)
        nodes[node] = MAX(nodes[2 * node], nodes[2 * node + 1]);

    for (size_t row = 0; row < rows.row_count; row++)
        values[row] = NAN;
    for (const RkStackRange *range = rows.ranges; range < rows.ranges + rows.range_count; range++) {
        uint64_t key = 0;
        for (size_t start = count + range->start, end = count + range->end; start < end; end /= 2) {
            key = MAX(key, MAX(nodes[start], nodes[end - 1]));
            start = (start + 1) / 2;
        }
        if (key)
            values[range->row] = fmax(values[range->row], rk_sort_key_value(key));
    }
}

// A function's row has the total's time, as has a row of all groups.
static void roll_up_elapsed(const RkAccumulator *accumulator, RkRowRanges rows, double *values)
{
    for (size_t row = 0; row < rows.row_count; row++)
        values[row] = accumulator->elapsed[0];
    if (accumulator->stack_count == 1)
        return;
    g_autofree double *by_position = g_new0(double, accumulator->stack_count);
    for (size_t group = 0; group < accumulator->stack_count; group++)
        by_position[rows.position[group]] = accumulator->elapsed[group];
    for (const RkStackRange *range = rows.ranges; range < rows.ranges + rows.range_count; range++)
        if (range->end == range->start + 1)
            values[range->row] = by_position[range->start];
}

void rk_accumulator_roll_up(const RkAccumulator *accumulator, RkRowRanges rows, double percent, double *values)
{
    if (accumulator->kind == RK_ACCUMULATOR_MAXIMUM)
        roll_up_maxima(accumulator, rows, values);
    else if (accumulator->kind == RK_ACCUMULATOR_HISTOGRAM)
        rk_histogram_roll_up(accumulator->histogram, accumulator->stack_count, rows, percent, values);
    else if (accumulator->kind == RK_ACCUMULATOR_DISTINCT)
        rk_distinct_roll_up(accumulator->distinct, accumulator->stack_count, rows, values);
    else if (accumulator->kind == RK_ACCUMULATOR_ELAPSED)
        roll_up_elapsed(accumulator, rows, values);
    else
        rk_sums_roll_up(&accumulator->sums, rows, values);
}
