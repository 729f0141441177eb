#include "metrics/packets/filter.h"

#include "metrics/packets/packets.h"

static bool is_recorded(const RkDataset *dataset, const RkProperty *property)
{
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++) {
        if (rk_dataset_has_feature(dataset, rk_schema_packet(type)->name) && property->packet_types >> type & 1 &&
            rk_dataset_has_property(dataset, type, property))
            return true;
    }
    return false;
}

static GPtrArray *warn_of_idle_tests(const RkDataset *dataset, const RkStatement *statement)
{
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    RK_EACH_POINTER (const RkNode, node, statement->nodes) {
        const RkProperty *property =
            node->kind == RK_NODE_NAME && node->text ? rk_dataset_find_property(dataset, node->text) : NULL;
        if (property && !is_recorded(dataset, property) && g_hash_table_add(seen, rk_unconst(property)))
            g_ptr_array_add(warnings, g_strdup_printf("no recorded packet has %s, so the filter's test of it drops "
                                                      "nothing",
                                                      property->name));
    }
    return warnings;
}

RkFilter *rk_filter_new(const RkDataset *dataset, RkMacros *macros, const char *origin, const char *text,
                        GError **error)
{
    RkSourceText source = {origin, text, 1, 1};
    g_autoptr(RkStatement) written = rk_statement_parse(&source, RK_SYNTAX_EXPRESSION, error);
    g_autoptr(RkStatement) statement = written ? rk_statement_expand(written, macros, NULL, error) : NULL;
    g_autoptr(RkPackets) scratch = rk_packets_new(dataset);
    RkRef keep;
    // Names and types are the same for every packet type, so one finds any fault.
    if (!statement || !rk_packets_compile_filter(scratch, RK_PACKET_CLOCK, statement, &keep, error))
        return NULL;
    RkFilter *filter = RK_NEW((RkFilter){.warnings = warn_of_idle_tests(dataset, statement)});
    filter->statement = g_steal_pointer(&statement);
    return filter;
}

void rk_filter_free(RkFilter *filter)
{
    rk_statement_unref(filter->statement);
    g_ptr_array_unref(filter->warnings);
    g_free(filter);
}
