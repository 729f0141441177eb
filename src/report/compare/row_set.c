#include "report/compare/row_set.h"

#include "metrics/stacks/keys.h"

#include <string.h>

typedef struct {
    GArray *slots; // for the total and then each row: 0, or its slot in `values` counted from 1
    GArray *values;
} Layer;

struct RkRowSet {
    size_t metric_count;
    RkKeySet *ids;
    GArray *layers;
};

unsigned rk_row_id_hash(const void *key)
{
    const RkRowId *id = key;
    uint64_t hash = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(id->parts); i++) {
        hash = (hash ^ (uint64_t)id->parts[i]) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return (unsigned)hash;
}

int rk_row_id_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(RkRowId)) == 0;
}

static void clear_layer(void *data)
{
    Layer *layer = data;
    g_array_unref(layer->slots);
    g_array_unref(layer->values);
}

RkRowSet *rk_row_set_new(size_t metric_count)
{
    RkRowSet *rows = RK_NEW((RkRowSet){metric_count, rk_key_set_new(sizeof(RkRowId) / sizeof(int64_t)),
                                       g_array_new(FALSE, FALSE, sizeof(Layer))});
    g_array_set_clear_func(rows->layers, clear_layer);
    return rows;
}

void rk_row_set_free(RkRowSet *rows)
{
    g_array_unref(rows->layers);
    rk_key_set_free(rows->ids);
    g_free(rows);
}

static size_t row_width(const RkRowSet *rows)
{
    return MAX(rows->metric_count, 1) * RK_FLAVORS;
}

void rk_row_set_begin_layer(RkRowSet *rows)
{
    Layer layer = {g_array_new(FALSE, TRUE, sizeof(uint32_t)),
                   g_array_new(FALSE, TRUE, row_width(rows) * sizeof(double))};
    g_array_append_val(rows->layers, layer);
}

static size_t position(size_t row)
{
    return row == RK_ROW_TOTAL ? 0 : row + 1;
}

static double *values_at(const RkRowSet *rows, const Layer *layer, uint32_t slot)
{
    return &g_array_index(layer->values, double, (slot - 1) * row_width(rows));
}

double *rk_row_set_add(RkRowSet *rows, const RkRowId *id)
{
    const Layer *layer = &g_array_index(rows->layers, Layer, rows->layers->len - 1);
    size_t at = position(id ? rk_key_set_add(rows->ids, id->parts) : RK_ROW_TOTAL);
    if (at >= layer->slots->len)
        g_array_set_size(layer->slots, at + 1);
    uint32_t *slot = &g_array_index(layer->slots, uint32_t, at);
    if (*slot == 0)
        *slot = g_array_set_size(layer->values, layer->values->len + 1)->len;
    return values_at(rows, layer, *slot);
}

void rk_row_set_copy(RkRowSet *rows, const RkRowId *id, const RkValues *values, size_t row)
{
    double *copy = rk_row_set_add(rows, id);
    for (size_t i = 0; i < rows->metric_count * RK_FLAVORS; i++)
        copy[i] = rk_values_get(values, row, i / RK_FLAVORS, i % RK_FLAVORS);
}

size_t rk_row_set_count(const RkRowSet *rows)
{
    return rk_key_set_count(rows->ids);
}

const RkRowId *rk_row_set_id(const RkRowSet *rows, size_t row)
{
    return (const RkRowId *)rk_key_set_tuple(rows->ids, row);
}

bool rk_row_set_find(const RkRowSet *rows, const RkRowId *id, size_t *row)
{
    size_t index = rk_key_set_find(rows->ids, id->parts);
    if (index)
        *row = index - 1;
    return index != 0;
}

const double *rk_row_set_values(const RkRowSet *rows, size_t layer, size_t row)
{
    const Layer *found = &g_array_index(rows->layers, Layer, layer);
    uint32_t slot = position(row) < found->slots->len ? g_array_index(found->slots, uint32_t, position(row)) : 0;
    return slot ? values_at(rows, found, slot) : NULL;
}
