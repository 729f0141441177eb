#include "metrics/imbalance/reduction.h"

RkReduction *rk_reduction_new(size_t row_count, size_t output_count)
{
    size_t cell_count = row_count * output_count;
    return RK_NEW((RkReduction){row_count, output_count, g_new0(uint64_t, row_count), g_new0(RkExtremes, cell_count),
                                .sums.stack_count = cell_count});
}

void rk_reduction_free(RkReduction *reduction)
{
    rk_sums_clear(&reduction->sums);
    g_free(reduction->presence);
    g_free(reduction->extremes);
    g_free(reduction);
}

static void widen(RkExtremes *into, const RkExtremes *from)
{
    if (from->count == 0)
        return;
    if (into->count == 0) {
        *into = *from;
        return;
    }
    if (from->maximum > into->maximum || (from->maximum == into->maximum && from->highest < into->highest))
        into->highest = from->highest;
    into->minimum = MIN(into->minimum, from->minimum);
    into->maximum = MAX(into->maximum, from->maximum);
    into->count += from->count;
}

void rk_reduction_add(RkReduction *reduction, size_t output, size_t row, uint64_t owner, double value)
{
    if (!isfinite(value))
        return;
    size_t cell = output * reduction->row_count + row;
    value += 0.0; // never -0
    widen(&reduction->extremes[cell], &(RkExtremes){1, value, value, owner});
    rk_sums_add_reals(&(RkSums *){&reduction->sums},
                      (RkAccumulatorBatch){&(RkInteger){(RkInteger)cell}, &(RkInteger){1}, &value, 1});
}

static void merge_counts(RkReduction *into, const uint64_t *presence, const RkExtremes *extremes)
{
    for (size_t row = 0; row < into->row_count; row++)
        into->presence[row] += presence[row];
    for (size_t cell = 0; cell < into->sums.stack_count; cell++)
        widen(&into->extremes[cell], &extremes[cell]);
}

void rk_reduction_merge(RkReduction *into, const RkReduction *from)
{
    merge_counts(into, from->presence, from->extremes);
    rk_sums_merge(&into->sums, &from->sums);
}

void rk_reduction_put(const RkReduction *reduction, RkMessage *message)
{
    rk_message_put(message, reduction->presence, reduction->row_count * sizeof *reduction->presence);
    rk_message_put(message, reduction->extremes, reduction->sums.stack_count * sizeof *reduction->extremes);
    rk_sums_put(&reduction->sums, message);
}

void rk_reduction_merge_message(RkReduction *into, RkMessage *message)
{
    const uint64_t *presence = rk_message_take(message, into->row_count * sizeof *presence);
    merge_counts(into, presence, rk_message_take(message, into->sums.stack_count * sizeof(RkExtremes)));
    rk_sums_merge_message(&into->sums, message, NULL);
}

double *rk_reduction_sums(const RkReduction *reduction)
{
    size_t count = reduction->sums.stack_count;
    g_autofree uint32_t *position = g_new(uint32_t, count);
    g_autofree RkStackRange *ranges = g_new(RkStackRange, count);
    for (uint32_t cell = 0; cell < count; cell++) {
        position[cell] = cell;
        ranges[cell] = (RkStackRange){cell, cell, cell + 1};
    }
    double *sums = g_new(double, count);
    rk_sums_roll_up(&reduction->sums, (RkRowRanges){position, ranges, count, count}, sums);
    return sums;
}
