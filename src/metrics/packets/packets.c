#include "metrics/packets/packet_scope.h"

RkPackets *rk_packets_new(const RkDataset *dataset)
{
    RkPackets *packets = g_new0(RkPackets, 1);
    packets->dataset = dataset;
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        packets->graphs[type] = rk_graph_new();
    packets->tables = g_ptr_array_new();
    packets->table_names = g_ptr_array_new();
    return packets;
}

RkPackets *rk_packets_copy(const RkPackets *packets)
{
    RkPackets *copy = g_memdup2(packets, sizeof *packets);
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        copy->graphs[type] = rk_graph_copy(packets->graphs[type]);
    copy->tables = g_ptr_array_copy(packets->tables, NULL, NULL);
    copy->table_names = g_ptr_array_copy(packets->table_names, NULL, NULL);
    copy->borrowed_tables = packets->tables->len;
    return copy;
}

void rk_packets_free(RkPackets *packets)
{
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        rk_graph_free(packets->graphs[type]);
    for (size_t i = packets->borrowed_tables; i < packets->tables->len; i++) {
        rk_lookup_table_free(packets->tables->pdata[i]);
        g_free(packets->table_names->pdata[i]);
    }
    g_ptr_array_unref(packets->tables);
    g_ptr_array_unref(packets->table_names);
    g_free(packets);
}

size_t rk_packets_column_number(const RkPackets *packets, const RkProperty *property)
{
    return property - rk_dataset_properties(packets->dataset, &(size_t){0});
}

size_t rk_piece_column(const RkDataset *dataset)
{
    return RK_COUNT_OF(rk_dataset_properties, dataset);
}

RkRef rk_packets_column(RkPackets *packets, RkPacketType type, const char *name)
{
    const RkProperty *property = rk_dataset_find_property(packets->dataset, name);
    return rk_graph_column(packets->graphs[type], rk_packets_column_number(packets, property), RK_TYPE_Integer);
}

RkRef rk_packets_stack(RkPackets *packets, RkPacketType type)
{
    return rk_packets_column(packets, type, "STACKID");
}

RkRef rk_packet_scope_gather(RkPacketScope *scope, const char *name, RkLookupTable *table, RkRef index)
{
    RkPackets *packets = scope->packets;
    RkType type = table->kind == RK_TABLE_LEAF || table->kind == RK_TABLE_SHOWN ? RK_TYPE_Integer : RK_TYPE_Truth;
    guint number = packets->tables->len;
    if (g_ptr_array_find_with_equal_func(packets->table_names, name, g_str_equal, &number)) {
        rk_lookup_table_free(table);
    } else {
        g_ptr_array_add(packets->table_names, g_strdup(name));
        g_ptr_array_add(packets->tables, table);
    }
    return rk_graph_gather(scope->scope.graph, number, index, type);
}
