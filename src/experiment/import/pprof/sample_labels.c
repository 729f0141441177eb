#include "experiment/import/pprof/sample_labels.h"

#include <inttypes.h>

enum { JOINED_LIMIT = 1 << 12 };

// Go's heap profiles give `bytes` no unit.
static RkValueKind kind_of(const RkPprofReader *reader, const RkPprof__Label *label, int64_t *scale)
{
    const char *unit = rk_pprof_text(reader, label->unit_text);
    RkValueKind kind = rk_pprof_unit(*unit ? unit : rk_pprof_text(reader, label->key_text), scale);
    if (!*unit && kind != RK_VALUE_BYTES)
        kind = RK_VALUE_NUMBER;
    *scale = *unit ? *scale : 1;
    return label->value_text ? RK_VALUE_TEXT : kind;
}

static bool find_labels(void *context, const RkPprof__Sample *sample, G_GNUC_UNUSED GError **error)
{
    RkPprofLabels *labels = context;
    for (size_t i = 0; i < sample->n_labels; i++) {
        const char *key = rk_pprof_text(labels->reader, sample->labels[i]->key_text);
        RkValueKind kind = kind_of(labels->reader, sample->labels[i], &(int64_t){0});
        RkPprofLabel *label = g_hash_table_lookup(labels->by_key, key);
        if (label) {
            label->kind = kind == RK_VALUE_TEXT ? kind : label->kind;
        } else if (labels->count == RK_PPROF_LABEL_LIMIT) {
            labels->has_more = true;
        } else if (*key) {
            labels->all[labels->count] = (RkPprofLabel){key, kind};
            g_hash_table_insert(labels->by_key, rk_unconst(key), &labels->all[labels->count++]);
        }
    }
    return true;
}

RkPprofLabels *rk_pprof_labels_new(RkDataset *dataset, RkPprofReader *reader, GError **error)
{
    g_autoptr(RkPprofLabels) labels = RK_NEW(
        (RkPprofLabels){rk_dataset_edit_catalog(dataset), reader, .by_key = g_hash_table_new(g_str_hash, g_str_equal)});
    if (reader->may_have_labels && !rk_pprof_each_sample(reader, find_labels, labels, error))
        return NULL;
    for (size_t i = 0; i < labels->count; i++)
        labels->columns[i] = rk_dataset_add_label(dataset, labels->all[i].key, labels->all[i].kind);
    if (labels->has_more)
        rk_dataset_warn(dataset, "%s: only the first %d of its labels are properties", reader->path,
                        RK_PPROF_LABEL_LIMIT);
    return g_steal_pointer(&labels);
}

void rk_pprof_labels_free(RkPprofLabels *labels)
{
    g_hash_table_unref(labels->by_key);
    g_free(labels);
}

// A label may have several values in one sample.
static RkText append_text(const RkPprofLabels *labels, RkText earlier, const RkPprof__Label *label)
{
    g_autofree char *number = label->value_text || !label->number ? NULL : g_strdup_printf("%" PRId64, label->number);
    const char *text = number ?: rk_pprof_text(labels->reader, label->value_text);
    const char *start = rk_catalog_text(labels->catalog, earlier);
    if (strnlen(start, JOINED_LIMIT) == JOINED_LIMIT)
        return earlier;
    g_autofree char *joined = earlier ? g_strconcat(start, ",", text, NULL) : NULL;
    return rk_catalog_add_text(labels->catalog, joined ?: text);
}

void rk_pprof_labels_read(const RkPprofLabels *labels, const RkPprof__Sample *sample, int64_t *values)
{
    memset(values, 0, labels->count * sizeof *values);
    for (size_t i = 0; i < sample->n_labels; i++) {
        const RkPprof__Label *given = sample->labels[i];
        const RkPprofLabel *label = g_hash_table_lookup(labels->by_key, rk_pprof_text(labels->reader, given->key_text));
        if (!label)
            continue;
        int64_t *value = &values[label - labels->all], scale;
        kind_of(labels->reader, given, &scale);
        if (label->kind == RK_VALUE_TEXT)
            *value = append_text(labels, *value, given);
        else if (*value == 0)
            *value = (int64_t)((uint64_t)given->number * scale);
    }
}
