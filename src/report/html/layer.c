#include "report/html/layer.h"

#include "symbols/base/key_sort.h"

#include <math.h>

static size_t count_times(const RkLanes *lanes, size_t step)
{
    return step ? (lanes->slice_count + step - 1) / step : 1;
}

static int compare_entries(const void *left, const void *right)
{
    const RkLayerEntry *a = left, *b = right;
    return RK_COMPARE(a->bucket, b->bucket) ?: RK_COMPARE(a->node, b->node);
}

static void join_entries(RkLayer *layer, size_t accumulator)
{
    GArray *array = layer->accumulators->pdata[accumulator];
    rk_sort_by_key(array, offsetof(RkLayerEntry, node), compare_entries); // as one number, with the bucket on top
    RkLayerEntry *entries = (RkLayerEntry *)array->data;
    bool is_maximum = g_array_index(layer->is_maximum, bool, accumulator);
    size_t count = 0;
    for (size_t i = 0; i < array->len; i++) {
        if (count == 0 || compare_entries(&entries[count - 1], &entries[i]) != 0)
            entries[count++] = entries[i];
        else if (is_maximum)
            entries[count - 1].value = fmax(entries[count - 1].value, entries[i].value);
        else
            entries[count - 1].value += entries[i].value;
    }
    g_array_set_size(array, count);
}

// The keys are those that the shape has of: the thread's two, the time, and the node.
static RkLayerEntry place_row(const RkLanes *lanes, RkLayerShape shape, const RkValues *values, size_t row)
{
    int64_t times = (int64_t)count_times(lanes, shape.step);
    size_t key = shape.has_lanes ? 2 : 0;
    int64_t lane =
        shape.has_lanes ? rk_lanes_find(lanes, rk_values_key(values, row, 0), rk_values_key(values, row, 1)) : 0;
    int64_t time =
        shape.step ? rk_values_key(values, row, key++) - lanes->origin / lanes->period / (int64_t)shape.step : 0;
    return (RkLayerEntry){.bucket = (lane == RK_NO_LANE ? 0 : lane) * times + CLAMP(time, 0, times - 1),
                          .node = shape.kept ? rk_values_key(values, row, key) : 0};
}

static void add_entries(RkLayer *layer, const RkPage *page, const RkExportedFormulas *formulas, const RkValues *values)
{
    size_t row_count = rk_values_row_count(values);
    g_autofree RkLayerEntry *rows = g_new(RkLayerEntry, row_count);
    for (size_t row = 0; row < row_count; row++)
        rows[row] = place_row(page->lanes, layer->shape, values, row);
    for (size_t accumulator = 0; accumulator < formulas->accumulators->len; accumulator++) {
        bool is_maximum = g_array_index(formulas->accumulators, RkExportedAccumulator, accumulator).is_maximum;
        GArray *entries = g_array_new(FALSE, FALSE, sizeof(RkLayerEntry));
        for (size_t row = 0; row < row_count; row++) {
            rows[row].value = rk_values_get(values, row, accumulator, RK_EXCLUSIVE);
            if (isfinite(rows[row].value) && (is_maximum || rows[row].value != 0))
                g_array_append_val(entries, rows[row]);
        }
        g_ptr_array_add(layer->accumulators, entries);
        g_array_append_val(layer->is_maximum, is_maximum);
        join_entries(layer, layer->accumulators->len - 1);
    }
    layer->group_count += row_count;
}

static bool add_part(RkLayer *layer, const RkPage *page, const RkSlice *slice, const RkExportedFormulas *formulas,
                     const uint32_t *stack_keys, GError **error)
{
    if (formulas->accumulators->len == 0)
        return true;
    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    for (size_t i = 0; i < formulas->accumulators->len; i++)
        g_ptr_array_add(metrics, rk_unconst(g_array_index(formulas->accumulators, RkExportedAccumulator, i).metric));
    RkQuery query = rk_slice_new_query(slice, metrics);
    query.stack_keys = stack_keys;

    g_autofree char *time = rk_lanes_time_key(page->lanes, layer->shape.step);
    RkGrouping grouping = {RK_EVERY_PACKET_TYPE, .keys = {RK_LANE_KEYS}};
    size_t key = layer->shape.has_lanes ? 2 : 0;
    if (layer->shape.step)
        grouping.keys[key++] = time;
    if (layer->shape.kept)
        grouping.keys[key++] = "STACKID";
    grouping.keys[key] = NULL;
    g_autoptr(RkValues) values = rk_query_groups(slice->metrics, &query, &grouping, error);
    if (values)
        add_entries(layer, page, formulas, values);
    return values != NULL;
}

RkLayer *rk_layer_new(const RkPage *page, RkLayerShape shape, const uint32_t *folded, GError **error)
{
    const RkStackTree *tree = page->tree;
    g_autofree uint32_t *stack_keys = shape.kept ? g_new(uint32_t, tree->stack_count) : NULL;
    for (size_t stack = 0; stack_keys && stack < tree->stack_count; stack++)
        stack_keys[stack] = folded ? folded[tree->node_of_stack[stack]] : tree->node_of_stack[stack];

    g_autoptr(RkLayer) layer = RK_NEW((RkLayer){shape, g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                                                .is_maximum = g_array_new(FALSE, FALSE, sizeof(bool))});
    bool is_done = true;
    for (size_t part = 0; is_done && part < rk_page_part_count(page); part++) {
        RkSlice slice = rk_page_slice(page, part);
        is_done = add_part(layer, page, &slice, page->formulas->pdata[part], stack_keys, error);
    }
    return is_done ? g_steal_pointer(&layer) : NULL;
}

void rk_layer_free(RkLayer *layer)
{
    g_ptr_array_unref(layer->accumulators);
    g_array_unref(layer->is_maximum);
    g_free(layer);
}

void rk_layer_renumber(RkLayer *layer, const uint32_t *nodes)
{
    for (size_t accumulator = 0; accumulator < layer->accumulators->len; accumulator++) {
        GArray *entries = layer->accumulators->pdata[accumulator];
        for (size_t i = 0; i < entries->len; i++)
            g_array_index(entries, RkLayerEntry, i).node = nodes[g_array_index(entries, RkLayerEntry, i).node];
        join_entries(layer, accumulator);
    }
}

// In the page, the nodes that stand for merged ones follow the kept. Returns the numbers, and sets how many there are.
static uint32_t *number_nodes(const RkStackTree *tree, size_t kept, GByteArray *parents, size_t *count)
{
    uint32_t *numbers = rk_stack_tree_fold(tree, kept);
    *count = kept;
    for (size_t node = kept; node < tree->count; node++) {
        if (numbers[node] != node)
            continue;
        numbers[node] = (*count)++;
        rk_column_add(parents, tree->nodes[node].parent);
    }
    return numbers;
}

GBytes *rk_layer_pack(const RkLayer *layer, const RkPage *page)
{
    g_autoptr(GByteArray) block = g_byte_array_new(), gaps = g_byte_array_new(), values = g_byte_array_new();
    size_t node_count = 1;
    g_autofree uint32_t *numbers =
        layer->shape.kept ? number_nodes(page->tree, layer->shape.kept, values, &node_count) : g_new0(uint32_t, 1);
    rk_block_take_column(block, values);
    RK_EACH_POINTER (const GArray, entries, layer->accumulators) {
        uint64_t last = 0;
        RK_EACH (const RkLayerEntry, entry, entries) {
            uint64_t position = (uint64_t)entry->bucket * node_count + numbers[entry->node];
            rk_column_add(gaps, (double)(position - last));
            rk_column_add(values, entry->value);
            last = position;
        }
        rk_block_take_column(block, gaps);
        rk_block_take_column(block, values);
    }
    return rk_block_pack(block);
}

json_object *rk_layer_describe(const RkLayer *layer, RkPage *page, GBytes *block)
{
    json_object *object = json_object_new_object();
    rk_json_set(object, "block", rk_page_add_block(page, block));
    rk_json_set(object, "hasLanes", json_object_new_boolean(layer->shape.has_lanes));
    rk_json_set(object, "step", json_object_new_uint64(layer->shape.step));
    rk_json_set(object, "kept", json_object_new_uint64(MAX(layer->shape.kept, 1)));
    return object;
}
