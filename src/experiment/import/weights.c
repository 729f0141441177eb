#include "experiment/import/weights.h"

#include <math.h>

bool rk_weight_of(double value, RkWeight *weight)
{
    if (!(value >= 0 && value < 0x1p63))
        return false;
    int64_t billionths = llround((value - floor(value)) * RK_FRACTION_SCALE);
    *weight = (RkWeight){(int64_t)value + billionths / RK_FRACTION_SCALE, billionths % RK_FRACTION_SCALE};
    return true;
}

static bool is_name_taken(const RkDataset *dataset, const char *name, RkValueKind kind, const uint32_t *own_tags,
                          size_t own_count)
{
    size_t count;
    const RkCounter *counters = rk_dataset_counters(dataset, &count);
    for (size_t i = 0; i < own_count; i++)
        if (g_str_equal(counters[own_tags[i]].name, name))
            return true;
    for (size_t i = 0; i < count; i++)
        if (g_str_equal(counters[i].name, name) && counters[i].kind != kind)
            return true;
    return g_strv_contains((const char *[]){"name", "size", "address", "all", "any", "hwc", "default", NULL}, name);
}

uint32_t rk_add_foreign_counter(RkDataset *dataset, const char *title, RkValueKind kind, const uint32_t *own_tags,
                                size_t own_count)
{
    g_autofree char *stem = rk_spell_name(title, "value");
    g_autofree char *name = g_strdup(stem);
    for (unsigned number = 2; is_name_taken(dataset, name, kind, own_tags, own_count); number++) {
        g_free(name);
        name = g_strdup_printf("%s_%u", stem, number);
    }
    return rk_dataset_add_counter(dataset, &(RkCounter){name, name, kind, NULL});
}
