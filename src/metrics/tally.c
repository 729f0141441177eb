#include "metrics/tally.h"

#include "expr/program.h"
#include "metrics/histogram.h"
#include "metrics/sums.h"

struct RkTally {
    RkTallyKind kind;
    size_t stack_count;
    RkSums sums;
    uint64_t *maxima; // sort keys; 0 for none
    RkHistogram *histogram;
};

RkTally *rk_tally_new(RkTallyKind kind, size_t stack_count)
{
    RkTally *tally = g_new(RkTally, 1);
    *tally = (RkTally){.kind = kind, .stack_count = stack_count, .sums = {.stack_count = stack_count}};
    if (kind == RK_TALLY_MAXIMUM)
        tally->maxima = g_new0(uint64_t, stack_count);
    if (kind == RK_TALLY_HISTOGRAM)
        tally->histogram = rk_histogram_new();
    return tally;
}

void rk_tally_free(RkTally *tally)
{
    rk_sums_clear(&tally->sums);
    g_free(tally->maxima);
    g_clear_pointer(&tally->histogram, rk_histogram_free);
    g_free(tally);
}

static void *resized(void *cells, size_t old_count, size_t count)
{
    int64_t *result = cells ? g_renew(int64_t, cells, count) : NULL;
    if (result && count > old_count)
        memset(result + old_count, 0, (count - old_count) * sizeof *result);
    return result;
}

void rk_tally_resize(RkTally *tally, size_t stack_count)
{
    for (size_t place = 0; place < RK_SUM_PLACES; place++)
        tally->sums.places[place] = resized(tally->sums.places[place], tally->stack_count, stack_count);
    tally->maxima = resized(tally->maxima, tally->stack_count, stack_count);
    tally->stack_count = tally->sums.stack_count = stack_count;
}

// Makes up for the cell of the first tally in `mask`, which row `i` of the batch made wrap.
static void carry(RkTally *const *tallies, uint64_t mask, const RkTallyBatch *batch, size_t i)
{
    const RkInteger *values = batch->values;
    rk_sums_carry(&tallies[__builtin_ctzll(mask)]->sums, RK_SUM_UNITS_PLACE, batch->stacks[i], values[i]);
}

// Adds each value to the first tally that takes it, without a branch, and returns whether any has a second.
// Cells are found before any is written: they are fetched meanwhile, and no load waits to learn where a store goes.
static bool add_to_first_takers(RkTally *const *tallies, int64_t *const *units, RkTallyBatch batch)
{
    int64_t *cells[RK_BATCH_ROWS];
    uint64_t others = 0;
    size_t count = batch.count;
    for (size_t i = 0; i < count; i++) {
        uint64_t mask = batch.masks[i], stack = batch.stacks[i];
        cells[i] = &units[__builtin_ctzll(mask | UINT64_C(1) << RK_MAX_TALLIES_AT_ONCE)][mask ? stack : i];
        __builtin_prefetch(cells[i], 1);
        others |= mask & (mask - 1);
    }
    const RkInteger *values = batch.values;
    for (size_t i = 0; i < count; i++) {
        if (G_UNLIKELY(__builtin_add_overflow(*cells[i], values[i], cells[i])))
            carry(tallies, batch.masks[i], &batch, i);
    }
    return others != 0;
}

// Where conditions exclude each other, as thread states do, a packet costs one addition however many sums there are.
static void add_integers(RkTally *const *tallies, size_t tally_count, RkTallyBatch batch)
{
    // A value that no tally takes goes to a cell of its own, which therefore cannot overflow.
    int64_t discarded[RK_BATCH_ROWS] = {0};
    int64_t *units[RK_MAX_TALLIES_AT_ONCE + 1] = {[RK_MAX_TALLIES_AT_ONCE] = discarded};
    for (size_t i = 0; i < tally_count; i++)
        units[i] = rk_sums_place(&tallies[i]->sums, RK_SUM_UNITS_PLACE);
    if (!add_to_first_takers(tallies, units, batch))
        return;
    const RkInteger *values = batch.values;
    for (size_t i = 0; i < batch.count; i++) {
        for (uint64_t mask = batch.masks[i] & (batch.masks[i] - 1); mask; mask &= mask - 1) {
            int64_t *cell = &units[__builtin_ctzll(mask)][batch.stacks[i]];
            if (G_UNLIKELY(__builtin_add_overflow(*cell, values[i], cell)))
                carry(tallies, mask, &batch, i);
        }
    }
}

// Rows are chosen without a branch, which a condition on thread states would mislead. Zeros add nothing.
static void add_reals(RkTally *const *tallies, size_t tally_count, RkTallyBatch batch)
{
    const RkReal *values = batch.values;
    uint32_t rows[RK_BATCH_ROWS];
    for (size_t tally = 0; tally < tally_count; tally++) {
        size_t count = 0;
        for (size_t i = 0; i < batch.count; i++) {
            rows[count] = i;
            count += (batch.masks[i] >> tally & 1) & (values[i] != 0);
        }
        rk_sums_add_reals(&tallies[tally]->sums, &batch, rows, count);
    }
}

static void add_real(RkTally *tally, size_t stack, double value)
{
    if (tally->kind == RK_TALLY_MAXIMUM)
        tally->maxima[stack] = MAX(tally->maxima[stack], rk_sort_key(value));
    else
        rk_histogram_add(tally->histogram, stack, value);
}

void rk_tallies_add(RkTally *const *tallies, size_t tally_count, RkTallyBatch batch)
{
    if (tallies[0]->kind == RK_TALLY_INTEGER_SUM || tallies[0]->kind == RK_TALLY_REAL_SUM) {
        (tallies[0]->kind == RK_TALLY_INTEGER_SUM ? add_integers : add_reals)(tallies, tally_count, batch);
        return;
    }
    const RkReal *values = batch.values;
    for (size_t i = 0; i < batch.count; i++) {
        for (uint64_t mask = batch.masks[i]; mask; mask &= mask - 1)
            add_real(tallies[__builtin_ctzll(mask)], batch.stacks[i], values[i]);
    }
}

void rk_tally_merge(RkTally *into, const RkTally *from)
{
    if (from->stack_count > into->stack_count)
        rk_tally_resize(into, from->stack_count);
    rk_sums_merge(&into->sums, &from->sums);
    for (size_t stack = 0; into->maxima && stack < from->stack_count; stack++)
        into->maxima[stack] = MAX(into->maxima[stack], from->maxima[stack]);
    if (into->histogram)
        rk_histogram_merge(into->histogram, from->histogram);
}

void rk_tally_put(const RkTally *tally, RkMessage *message)
{
    if (tally->kind == RK_TALLY_MAXIMUM) {
        rk_message_put_number(message, (int64_t)tally->stack_count);
        rk_message_put(message, tally->maxima, tally->stack_count * sizeof *tally->maxima);
    } else if (tally->kind == RK_TALLY_HISTOGRAM) {
        rk_histogram_put(tally->histogram, message);
    } else {
        rk_sums_put(&tally->sums, message);
    }
}

static void merge_maxima(uint64_t *into, RkMessage *message, const uint32_t *places)
{
    size_t count = rk_message_take_number(message);
    const uint64_t *maxima = rk_message_take(message, count * sizeof *maxima);
    for (size_t stack = 0; stack < count; stack++) {
        if (maxima[stack]) {
            uint64_t *cell = &into[places ? places[stack] : stack];
            *cell = MAX(*cell, maxima[stack]);
        }
    }
}

void rk_tally_merge_message(RkTally *into, RkMessage *message, const uint32_t *places)
{
    if (into->kind == RK_TALLY_MAXIMUM)
        merge_maxima(into->maxima, message, places);
    else if (into->kind == RK_TALLY_HISTOGRAM)
        rk_histogram_merge_message(into->histogram, message, places);
    else
        rk_sums_merge_message(&into->sums, message, places);
}

// A segment tree: node N covers nodes 2N and 2N + 1, and the leaves are the positions.
static void roll_up_maxima(const RkTally *tally, RkRows rows, double *values)
{
    size_t count = tally->stack_count;
    g_autofree uint64_t *nodes = g_new0(uint64_t, 2 * count);
    for (size_t stack = 0; stack < count; stack++)
        nodes[count + rows.position[stack]] = tally->maxima[stack];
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

void rk_tally_roll_up(const RkTally *tally, RkRows rows, double percent, double *values)
{
    if (tally->kind == RK_TALLY_MAXIMUM)
        roll_up_maxima(tally, rows, values);
    else if (tally->kind == RK_TALLY_HISTOGRAM)
        rk_histogram_roll_up(tally->histogram, tally->stack_count, rows, percent, values);
    else
        rk_sums_roll_up(&tally->sums, rows, values);
}
