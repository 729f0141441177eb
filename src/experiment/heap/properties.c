#include "experiment/heap/properties.h"

#include "experiment/format/schema.h"

// Masks take the place of branches and comparisons, so that the loops run in vectors on any processor.
#define CELL(column) ((uint64_t)heap->columns[RK_HEAP_##column][i])
#define HAS(column, bit) (CELL(column) / (bit)&1)
#define IF(column, bit) (-HAS(column, bit))
#define IF_FREE (-((((CELL(CALL) & RK_CALL_TYPE) ^ RK_HTYPE_FREE) - 1) >> 63))
#define FREED_BYTES ((CELL(SIZE) & IF_FREE) + CELL(FREED))

#define DERIVE(function, value)                                                            \
    static void function(const RkHeapRows *shared, uint64_t *restrict values, size_t rows) \
    {                                                                                      \
        const RkHeapRows copy = *shared, *heap = &copy;                                    \
        for (size_t i = 0; i < rows; i++)                                                  \
            values[i] = (value);                                                           \
    }

// clang-format off
DERIVE(type, CELL(CALL) & RK_CALL_TYPE)
DERIVE(allocated, HAS(CALL, RK_CALL_ALLOCATES))
DERIVE(size, CELL(SIZE) & ~IF_FREE)
DERIVE(freed, FREED_BYTES)
DERIVE(usage, CELL(USAGE))
DERIVE(leaked, (CELL(SIZE) - CELL(UNMAPPED)) & IF(FATE, RK_FATE_LIVE) & ~IF(CALL, RK_CALL_RUNTIME))
DERIVE(is_leak, HAS(FATE, RK_FATE_LIVE) & HAS(CALL, RK_CALL_ALLOCATES) & ~IF(CALL, RK_CALL_RUNTIME))
DERIVE(held, CELL(SIZE) & IF(FATE, RK_FATE_LIVE) & IF(CALL, RK_CALL_RUNTIME))
DERIVE(at_peak, CELL(SIZE) & IF(FATE, RK_FATE_PEAK))
DERIVE(temporary, HAS(FATE, RK_FATE_TEMPORARY))
DERIVE(lifetime, rk_life_decode(CELL(LIFE)))
DERIVE(release_time, HAS(FATE, RK_FATE_LIVE) || !CELL(ADDRESS) ||
                     !(HAS(CALL, RK_CALL_ALLOCATES) || (CELL(CALL) & RK_CALL_TYPE) == RK_HTYPE_MMAP)
                         ? 0 : heap->raw_start + CELL(TIME) + rk_life_decode(CELL(LIFE)))
// clang-format on

enum {
    CALL = 1 << RK_HEAP_CALL,
    SIZE = 1 << RK_HEAP_SIZE,
    WEIGHT = 1 << RK_HEAP_WEIGHT,
    FREED = 1 << RK_HEAP_FREED,
    USAGE = 1 << RK_HEAP_USAGE,
    TIME = 1 << RK_HEAP_TIME,
    ADDRESS = 1 << RK_HEAP_ADDRESS,
    FATE = 1 << RK_HEAP_FATE,
    UNMAPPED = 1 << RK_HEAP_UNMAPPED,
    LIFE = 1 << RK_HEAP_LIFE,
};

static const RkHeapProperty properties[] = {
    {"HTYPE", CALL, type, RK_HEAP_CALL, false},
    {"ALLOCATED", CALL, allocated, RK_HEAP_CALL, false},
    {"HSIZE", CALL | SIZE, size, RK_HEAP_SIZE, false},
    {"IOHEAPBYTES", CALL | SIZE, size, RK_HEAP_SIZE, false},
    {"HFREED", CALL | SIZE | FREED, freed, RK_HEAP_COLUMNS, false},
    {"HMEM_USAGE", CALL | SIZE | FREED | WEIGHT | USAGE, usage, RK_HEAP_COLUMNS, false},
    {"HCUR_ALLOCS", CALL | SIZE | FREED | WEIGHT | USAGE, usage, RK_HEAP_COLUMNS, false},
    {"HLEAKED", CALL | SIZE | FATE | UNMAPPED, leaked, RK_HEAP_COLUMNS, true},
    {"HLEAK", CALL | FATE, is_leak, RK_HEAP_CALL, true},
    {"HHELD", CALL | SIZE | FATE, held, RK_HEAP_SIZE, true},
    {"HPEAK", SIZE | FATE, at_peak, RK_HEAP_SIZE, true},
    {"HTEMPORARY", FATE, temporary, RK_HEAP_COLUMNS, true},
    {"HLIFETIME", LIFE, lifetime, RK_HEAP_COLUMNS, false},
    {"TSTAMP2", CALL | ADDRESS | TIME | FATE | LIFE, release_time, RK_HEAP_COLUMNS, false},
};

const RkHeapProperty *rk_heap_property_find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(properties); i++)
        if (g_str_equal(properties[i].name, name))
            return &properties[i];
    return NULL;
}

void rk_heap_rows_sum_usage(const RkHeapRows *heap, size_t first, size_t rows)
{
    uint64_t change = 0;
    for (size_t i = first; i < first + rows; i++) {
        change +=
            ((CELL(SIZE) & IF(CALL, RK_CALL_ALLOCATES)) - (FREED_BYTES & IF(CALL, RK_CALL_RELEASES))) * CELL(WEIGHT);
        heap->columns[RK_HEAP_USAGE][i] = CELL(USAGE) + change;
    }
}
