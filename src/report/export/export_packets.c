#include "report/export/export_packets.h"

#include "report/base/interrupt.h"
#include "report/table/columns.h"

static bool walk(const RkExport *export, RkQuery query, const char *const *names, RkPacketWalk walk, GError **error)
{
    g_autoptr(GPtrArray) properties = g_ptr_array_new();
    for (; *names; names++)
        g_ptr_array_add(properties, rk_unconst(rk_dataset_find_property(export->session->dataset, *names)));
    walk.properties = (const RkProperty *const *)properties->pdata;
    walk.property_count = properties->len;
    query.unspliced_stacks = export->session->settings.unspliced_stacks;
    query.cancel = rk_interrupt_flag();
    query.damage = export->session->damage;
    bool is_done = rk_query_packets(export->session->metrics, &query, &walk, error);
    rk_session_note_damage(export->session);
    return is_done;
}

bool rk_export_packets(const RkExport *export, RkPacketType type, const char *const *properties, RkPacketVisit visit,
                       void *data, GError **error)
{
    RkQuery query = {.filter = export->session->filter, .fold_inlined = export->session->settings.fold_inlined};
    return walk(export, query, properties, (RkPacketWalk){type, .visit = visit, .data = data}, error);
}

bool rk_export_unfiltered_packets(const RkExport *export, RkPacketType type, const char *const *properties,
                                  RkPacketVisit visit, void *data, GError **error)
{
    return walk(export, (RkQuery){0}, properties, (RkPacketWalk){type, .visit = visit, .data = data}, error);
}

static bool mark_stacks(const RkKeptPackets *packets, void *data, G_GNUC_UNUSED GError **error)
{
    bool *wanted = data;
    for (size_t i = 0; i < packets->row_count; i++)
        wanted[rk_kept_value(packets, 0, i, 0)] = true;
    return true;
}

bool rk_export_mark_stacks(const RkExport *export, RkPacketType type, bool *wanted, GError **error)
{
    RK_EACH_OF (property, rk_schema_properties)
        if (property->kind == RK_VALUE_STACK && property->packet_types >> type & 1 &&
            !rk_export_packets(export, type, (const char *[]){property->name, NULL}, mark_stacks, wanted, error))
            return false;
    return true;
}

bool rk_export_is_recorded(const RkExport *export, RkPacketType type)
{
    const RkDataset *dataset = export->session->dataset;
    return rk_dataset_has_feature(dataset, rk_schema_packet(type)->name) || rk_dataset_chunk_count(dataset, type) > 0;
}

GPtrArray *rk_export_metrics(const RkExport *export, GError **error)
{
    RkSession *session = export->session;
    g_autoptr(RkColumns) columns = rk_columns_new(session, error);
    if (!columns)
        return NULL;
    rk_columns_drop_flavors(columns);
    GPtrArray *metrics = g_ptr_array_new();
    for (size_t i = 0; i < columns->items->len; i++) {
        const RkMetric *metric = g_array_index(columns->items, RkItem, i).metric;
        if (rk_metrics_packet_types(session->metrics, metric))
            g_ptr_array_add(metrics, rk_unconst(metric));
        else if (!metric->is_static)
            rk_session_warn(session, "`%s` is not computed from packets, so %s leaves it out", metric->name,
                            export->format);
    }
    return metrics;
}
