#include "metrics/spread_fold.h"

RkFold *rk_fold_new(size_t row_count, size_t output_count)
{
    size_t cell_count = row_count * output_count;
    RkFold *fold = g_new(RkFold, 1);
    *fold = (RkFold){row_count, output_count, g_new0(uint64_t, row_count), g_new0(RkExtremes, cell_count),
                     .sums.stack_count = cell_count};
    return fold;
}

void rk_fold_free(RkFold *fold)
{
    rk_sums_clear(&fold->sums);
    g_free(fold->presence);
    g_free(fold->extremes);
    g_free(fold);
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

void rk_fold_add(RkFold *fold, size_t output, size_t row, uint64_t worker, double value)
{
    if (!isfinite(value))
        return;
    size_t cell = output * fold->row_count + row;
    value += 0.0; // never -0
    widen(&fold->extremes[cell], &(RkExtremes){1, value, value, worker});
    rk_sums_add_reals(&fold->sums, &(RkTallyBatch){&(RkInteger){(RkInteger)cell}, .values = &value}, &(uint32_t){0}, 1);
}

static void merge_counts(RkFold *into, const uint64_t *presence, const RkExtremes *extremes)
{
    for (size_t row = 0; row < into->row_count; row++)
        into->presence[row] += presence[row];
    for (size_t cell = 0; cell < into->sums.stack_count; cell++)
        widen(&into->extremes[cell], &extremes[cell]);
}

void rk_fold_merge(RkFold *into, const RkFold *from)
{
    merge_counts(into, from->presence, from->extremes);
    rk_sums_merge(&into->sums, &from->sums);
}

void rk_fold_put(const RkFold *fold, RkMessage *message)
{
    rk_message_put(message, fold->presence, fold->row_count * sizeof *fold->presence);
    rk_message_put(message, fold->extremes, fold->sums.stack_count * sizeof *fold->extremes);
    rk_sums_put(&fold->sums, message);
}

void rk_fold_merge_message(RkFold *into, RkMessage *message)
{
    const uint64_t *presence = rk_message_take(message, into->row_count * sizeof *presence);
    merge_counts(into, presence, rk_message_take(message, into->sums.stack_count * sizeof(RkExtremes)));
    rk_sums_merge_message(&into->sums, message, NULL);
}

double *rk_fold_sums(const RkFold *fold)
{
    size_t count = fold->sums.stack_count;
    g_autofree uint32_t *position = g_new(uint32_t, count);
    g_autofree RkStackRange *ranges = g_new(RkStackRange, count);
    for (uint32_t cell = 0; cell < count; cell++) {
        position[cell] = cell;
        ranges[cell] = (RkStackRange){cell, cell, cell + 1};
    }
    double *sums = g_new(double, count);
    rk_sums_roll_up(&fold->sums, (RkRows){position, ranges, count, count}, sums);
    return sums;
}
