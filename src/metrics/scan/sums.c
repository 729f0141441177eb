#include "metrics/scan/sums.h"

enum { MANTISSA_BITS = 52, LOWEST_EXPONENT = -1074, LIMBS_IN_A_CELL = 2, LIMBS_IN_A_WIDE = 4 };

typedef __int128 Wide;

void rk_sums_clear(RkSums *sums)
{
    for (size_t limb = 0; limb < RK_SUM_LIMBS; limb++)
        g_clear_pointer(&sums->limbs[limb], g_free);
}

int64_t *rk_sums_limb(RkSums *sums, size_t limb)
{
    if (G_UNLIKELY(!sums->limbs[limb]))
        sums->limbs[limb] = g_new0(int64_t, sums->stack_count);
    return sums->limbs[limb];
}

void rk_sums_add(RkSums *sums, size_t limb, size_t stack, int64_t addend)
{
    while (addend) {
        int64_t *cell = &rk_sums_limb(sums, limb)[stack];
        addend = !__builtin_add_overflow(*cell, addend, cell) ? 0 : addend < 0 ? -1 : 1;
        limb += LIMBS_IN_A_CELL;
    }
}

void rk_sums_carry(RkSums *sums, size_t limb, size_t stack, int64_t addend)
{
    rk_sums_add(sums, limb + LIMBS_IN_A_CELL, stack, addend < 0 ? -1 : 1);
}

// A real number is two digits: at `limb` and the next.
typedef struct {
    size_t limb;
    int64_t digits[2];
} Split;

static Split split(double value)
{
    uint64_t bits = (RkScalar){.real = fabs(value)}.integer;
    int exponent = (int)(bits >> MANTISSA_BITS);
    uint64_t mantissa = (bits & ((UINT64_C(1) << MANTISSA_BITS) - 1)) | (uint64_t)(exponent > 0) << MANTISSA_BITS;
    size_t lowest_bit = MAX(exponent - 1, 0) + LOWEST_EXPONENT + RK_SUM_UNITS_LIMB * RK_SUM_LIMB_BITS;
    size_t limb = lowest_bit / RK_SUM_LIMB_BITS, shift = lowest_bit % RK_SUM_LIMB_BITS;
    int64_t sign = value < 0 ? -1 : 1;
    return (Split){limb,
                   {sign * (uint32_t)(mantissa << shift), sign * (int64_t)(mantissa >> (RK_SUM_LIMB_BITS - shift))}};
}

// A row of a batch, and the sums that have yet to take it.
typedef struct {
    size_t row;
    uint64_t mask;
} Pending;

// Cells are found before any is written, so that they are fetched meanwhile.
static void add_to_first_takers(RkSums *const *sums, const RkAccumulatorBatch *batch, const Pending *pending,
                                size_t count)
{
    const RkReal *values = batch->values;
    Split splits[RK_BATCH_ROWS];
    int64_t *cells[RK_BATCH_ROWS][2];
    for (size_t i = 0; i < count; i++) {
        splits[i] = split(values[pending[i].row]);
        for (size_t j = 0; j < 2; j++) {
            cells[i][j] = &rk_sums_limb(sums[__builtin_ctzll(pending[i].mask)],
                                        splits[i].limb + j)[batch->stacks[pending[i].row]];
            __builtin_prefetch(cells[i][j], 1);
        }
    }
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < 2; j++)
            if (G_UNLIKELY(__builtin_add_overflow(*cells[i][j], splits[i].digits[j], cells[i][j])))
                rk_sums_carry(sums[__builtin_ctzll(pending[i].mask)], splits[i].limb + j, batch->stacks[pending[i].row],
                              splits[i].digits[j]);
}

// Rows are chosen without a branch, which a condition on thread states would mislead. Zeros add nothing.
void rk_sums_add_reals(RkSums *const *sums, RkAccumulatorBatch batch)
{
    const RkReal *values = batch.values;
    Pending pending[RK_BATCH_ROWS];
    size_t count = 0;
    for (size_t row = 0; row < batch.count; row++) {
        pending[count] = (Pending){row, batch.masks[row]};
        count += ((batch.masks[row] != 0) & (values[row] != 0)) ? 1 : 0;
    }
    while (count > 0) {
        add_to_first_takers(sums, &batch, pending, count);
        size_t left = 0;
        for (size_t i = 0; i < count; i++) {
            pending[left] = (Pending){pending[i].row, pending[i].mask & (pending[i].mask - 1)};
            left += pending[left].mask ? 1 : 0;
        }
        count = left;
    }
}

void rk_sums_merge(RkSums *into, const RkSums *from)
{
    for (size_t limb = 0; limb < RK_SUM_LIMBS; limb++) {
        for (size_t stack = 0; from->limbs[limb] && stack < from->stack_count; stack++)
            rk_sums_add(into, limb, stack, from->limbs[limb][stack]);
    }
}

// A row's sum on its way to a double, a limb at a time from the lowest.
typedef struct {
    Wide pending;
    long double done;
} Row;

// Adds to each row what its ranges hold of `cell >> shift & mask`, which must not overflow over all cells together.
static void add_bits(const int64_t *cells, size_t stack_count, int shift, int64_t mask, RkRowRanges rows, Row *sums)
{
    g_autofree int64_t *before = g_new0(int64_t, stack_count + 1);
    for (size_t stack = 0; stack < stack_count; stack++)
        before[rows.position[stack] + 1] = cells[stack] >> shift & mask;
    for (size_t position = 0; position < stack_count; position++)
        before[position + 1] += before[position];
    for (const RkStackRange *range = rows.ranges; range < rows.ranges + rows.range_count; range++)
        sums[range->row].pending += (Wide)(before[range->end] - before[range->start]) * (INT64_C(1) << shift);
}

static void add_limb(const int64_t *cells, size_t stack_count, RkRowRanges rows, Row *sums)
{
    uint64_t magnitudes = 0;
    for (size_t stack = 0; stack < stack_count; stack++)
        magnitudes |= cells[stack] < 0 ? ~cells[stack] : cells[stack];
    bool fits = magnitudes < INT64_MAX / (stack_count + 1);
    add_bits(cells, stack_count, 0, fits ? -1 : (int64_t)UINT32_MAX, rows, sums);
    if (!fits)
        add_bits(cells, stack_count, RK_SUM_LIMB_BITS, -1, rows, sums);
}

// Digits are signed, so that the high ones never cancel. They depend on nothing but the exact sum.
static void take_digits(Row *rows, size_t count, int limb)
{
    long double weight = ldexpl(1, (limb - RK_SUM_UNITS_LIMB) * RK_SUM_LIMB_BITS);
    for (size_t i = 0; i < count; i++) {
        if (rows[i].pending == 0)
            continue;
        int32_t digit = (int32_t)rows[i].pending;
        rows[i].pending = (rows[i].pending - digit) >> RK_SUM_LIMB_BITS;
        rows[i].done += digit * weight;
    }
}

void rk_sums_roll_up(const RkSums *sums, RkRowRanges rows, double *values)
{
    g_autofree Row *partial = g_new0(Row, rows.row_count);
    int pending_until = -1;
    for (int limb = 0; limb < RK_SUM_LIMBS || limb <= pending_until; limb++) {
        if (limb < RK_SUM_LIMBS && sums->limbs[limb]) {
            add_limb(sums->limbs[limb], sums->stack_count, rows, partial);
            pending_until = limb + LIMBS_IN_A_WIDE;
        }
        if (limb <= pending_until)
            take_digits(partial, rows.row_count, limb);
    }
    for (size_t i = 0; i < rows.row_count; i++)
        values[i] = (double)partial[i].done;
}
