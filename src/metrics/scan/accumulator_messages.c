#include "metrics/scan/accumulator_messages.h"

void rk_sums_put(const RkSums *sums, RkMessage *message)
{
    for (size_t limb = 0; limb < RK_SUM_LIMBS; limb++) {
        size_t count = sums->limbs[limb] ? sums->stack_count : 0;
        rk_message_put_number(message, (int64_t)count);
        rk_message_put(message, sums->limbs[limb], count * sizeof(int64_t));
    }
}

void rk_sums_merge_message(RkSums *into, RkMessage *message, const uint32_t *stacks)
{
    for (size_t limb = 0; limb < RK_SUM_LIMBS; limb++) {
        size_t count = rk_message_take_number(message);
        const int64_t *cells = rk_message_take(message, count * sizeof *cells);
        for (size_t stack = 0; stack < count; stack++)
            if (cells[stack])
                rk_sums_add(into, limb, stacks ? stacks[stack] : stack, cells[stack]);
    }
}

void rk_accumulator_put(const RkAccumulator *accumulator, RkMessage *message)
{
    if (accumulator->kind == RK_ACCUMULATOR_MAXIMUM) {
        rk_message_put_number(message, (int64_t)accumulator->stack_count);
        rk_message_put(message, accumulator->maxima, accumulator->stack_count * sizeof *accumulator->maxima);
    } else if (accumulator->kind == RK_ACCUMULATOR_HISTOGRAM) {
        g_autoptr(GArray) counts = rk_histogram_counts(accumulator->histogram);
        rk_message_put_array(message, counts);
    } else if (accumulator->kind == RK_ACCUMULATOR_DISTINCT) {
        rk_message_put_array(message, rk_distinct_cells(accumulator->distinct));
    } else {
        rk_sums_put(&accumulator->sums, message);
    }
}

static void merge_maxima(uint64_t *into, RkMessage *message, const uint32_t *indices)
{
    size_t count = rk_message_take_number(message);
    const uint64_t *maxima = rk_message_take(message, count * sizeof *maxima);
    for (size_t stack = 0; stack < count; stack++) {
        if (maxima[stack]) {
            uint64_t *cell = &into[indices ? indices[stack] : stack];
            *cell = MAX(*cell, maxima[stack]);
        }
    }
}

void rk_accumulator_merge_message(RkAccumulator *into, RkMessage *message, const uint32_t *indices)
{
    if (into->kind == RK_ACCUMULATOR_MAXIMUM) {
        merge_maxima(into->maxima, message, indices);
    } else if (into->kind == RK_ACCUMULATOR_HISTOGRAM) {
        g_autoptr(GArray) counts = rk_message_take_array(message);
        rk_histogram_add_counts(into->histogram, counts, indices);
    } else if (into->kind == RK_ACCUMULATOR_DISTINCT) {
        g_autoptr(GArray) cells = rk_message_take_array(message);
        rk_distinct_add_cells(into->distinct, cells, indices);
    } else {
        rk_sums_merge_message(&into->sums, message, indices);
    }
}
