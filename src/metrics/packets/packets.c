#include "metrics/packets/packet_scope.h"

RkPackets *rk_packets_new(const RkDataset *dataset)
{
    RkPackets *packets = g_new0(RkPackets, 1);
    packets->dataset = dataset;
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        packets->graphs[type] = rk_graph_new();
    packets->tables = g_ptr_array_new_with_free_func((GDestroyNotify)rk_lookup_table_free);
    packets->table_names = g_ptr_array_new_with_free_func(g_free);
    packets->table_numbers = g_hash_table_new(g_str_hash, g_str_equal);
    return packets;
}

void rk_packets_free(RkPackets *packets)
{
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        rk_graph_free(packets->graphs[type]);
    g_ptr_array_unref(packets->tables);
    g_ptr_array_unref(packets->table_names);
    g_hash_table_unref(packets->table_numbers);
    g_free(packets);
}

size_t rk_packets_column_number(const RkPackets *packets, const RkProperty *property)
{
    size_t count;
    return property - rk_dataset_properties(packets->dataset, &count);
}

size_t rk_piece_column(const RkDataset *dataset)
{
    size_t count;
    rk_dataset_properties(dataset, &count);
    return count;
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
    gpointer number = GUINT_TO_POINTER(packets->tables->len);
    if (g_hash_table_contains(packets->table_numbers, name)) {
        number = g_hash_table_lookup(packets->table_numbers, name);
        rk_lookup_table_free(table);
    } else {
        char *key = g_strdup(name);
        g_hash_table_insert(packets->table_numbers, key, number);
        g_ptr_array_add(packets->table_names, key);
        g_ptr_array_add(packets->tables, table);
    }
    return rk_graph_gather(scope->scope.graph, GPOINTER_TO_UINT(number), index, type);
}
