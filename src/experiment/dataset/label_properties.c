// The properties that a dataset has beyond the schema: the labels of imported samples.
#include "experiment/dataset/dataset_builder.h"

enum { NAME_LIMIT = 100 };

const RkProperty *rk_dataset_properties(const RkDataset *dataset, size_t *count)
{
    const GArray *properties = rk_dataset_edit_properties(dataset);
    *count = properties->len;
    return (const RkProperty *)properties->data;
}

const RkProperty *rk_dataset_find_property(const RkDataset *dataset, const char *name)
{
    size_t count;
    const RkProperty *properties = rk_dataset_properties(dataset, &count);
    while (count-- > 0) {
        const RkProperty *property = &properties[count];
        if ((property->source == RK_SOURCE_LABEL ? strcmp : g_ascii_strcasecmp)(property->name, name) == 0)
            return property;
    }
    return NULL;
}

// Built-in metrics spell properties and codes in capitals, and a label must not change what they mean.
static bool is_reserved(const char *name)
{
    if (g_regex_match_simple("^(leaf|[umx]?stack|true|false)$", name, G_REGEX_CASELESS, 0))
        return true;
    RK_EACH_OF (property, rk_schema_properties) {
        if (g_str_equal(property->name, name))
            return true;
        for (const RkCode *code = property->codes; code && code->name; code++)
            if (g_str_equal(code->name, name))
                return true;
    }
    return false;
}

char *rk_spell_name(const char *name, const char *prefix)
{
    g_autofree char *word = g_strcanon(g_strndup(name, NAME_LIMIT), G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_');
    return g_strconcat(!*word || g_ascii_isdigit(*word) ? prefix : "", word, NULL);
}

const char *rk_dataset_add_label(RkDataset *dataset, const char *key, RkValueKind kind)
{
    g_autofree char *word = rk_spell_name(key, "label_");
    g_autofree char *stem = g_strconcat(is_reserved(word) ? "label_" : "", word, NULL);
    g_autofree char *help = g_strdup_printf("The sample's label \"%s\"", key);
    for (unsigned number = 1;; number++) {
        g_autofree char *name = number == 1 ? g_strdup(stem) : g_strdup_printf("%s_%u", stem, number);
        const RkProperty *taken = rk_dataset_find_property(dataset, name);
        if (!taken || !g_str_equal(taken->name, name)) {
            RkProperty label = {g_intern_string(name), 1U << RK_PACKET_HWC, kind, NULL,
                                g_intern_string(help), RK_SOURCE_LABEL};
            g_array_append_val(rk_dataset_edit_properties(dataset), label);
            return rk_property_column(&label);
        }
        if (taken->kind == kind && g_str_equal(taken->help, help))
            return rk_property_column(taken);
    }
}
