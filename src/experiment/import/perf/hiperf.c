#include "experiment/import/perf/hiperf.h"

// A node holds an address, the number of its caller's node, and whether the address's upper bits are all set.
// A sample holds the number of its innermost node, and above that how many there are.
enum { ADDRESS_BITS = 40, NUMBER_BITS = 23, DEPTH_LIMIT = 1 << 13 };

struct RkHiperfTables {
    GHashTable *nodes; // by pid and number
    uint64_t chain[DEPTH_LIMIT];
};

static uint64_t low_bits(uint64_t value, unsigned count)
{
    return value & ((UINT64_C(1) << count) - 1);
}

static void *node_key(uint32_t pid, uint32_t number)
{
    // GLib hashes the lower half alone.
    return GSIZE_TO_POINTER((uint64_t)pid << 32 | (uint32_t)(number + (pid << 16)));
}

static bool read_nodes(RkHiperfTables *tables, GBytes *bytes)
{
    RkBytes fields = rk_bytes(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    for (uint32_t processes = rk_bytes_u32(&fields); processes > 0 && !fields.failed; processes--) {
        uint32_t pid = rk_bytes_u32(&fields);
        rk_bytes_u32(&fields);
        for (uint32_t count = rk_bytes_u32(&fields); count > 0 && !fields.failed; count--) {
            void *key = node_key(pid, rk_bytes_u32(&fields));
            g_hash_table_insert(tables->nodes, key, GSIZE_TO_POINTER(rk_bytes_u64(&fields)));
        }
    }
    return !fields.failed;
}

RkHiperfTables *rk_hiperf_tables_read(const RkPerfHeader *header, const char *path, GError **error)
{
    RkHiperfTables *tables = g_new(RkHiperfTables, 1);
    tables->nodes = g_hash_table_new(NULL, NULL);
    if (!header->stack_tables || read_nodes(tables, header->stack_tables))
        return tables;
    rk_perf_damaged(path, header->stack_tables_offset, error, "the table of stacks is shorter than its contents");
    rk_hiperf_tables_free(tables);
    return NULL;
}

void rk_hiperf_tables_free(RkHiperfTables *tables)
{
    g_hash_table_unref(tables->nodes);
    g_free(tables);
}

bool rk_hiperf_chain(RkHiperfTables *tables, int32_t pid, uint64_t reference, RkBytes *chain)
{
    uint64_t depth = reference >> NUMBER_BITS, number = low_bits(reference, NUMBER_BITS);
    size_t count = 0;
    void *value;
    while (count < MIN(depth, DEPTH_LIMIT) && number &&
           g_hash_table_lookup_extended(tables->nodes, node_key(pid, number), NULL, &value)) {
        uint64_t node = GPOINTER_TO_SIZE(value), upper = node >> (ADDRESS_BITS + NUMBER_BITS) ? UINT64_MAX : 0;
        tables->chain[count++] = GUINT64_TO_LE(upper << ADDRESS_BITS | low_bits(node, ADDRESS_BITS));
        number = low_bits(node >> ADDRESS_BITS, NUMBER_BITS);
    }
    *chain = rk_bytes(tables->chain, count * sizeof *tables->chain);
    return count == depth || (count > 0 && !number); // the depth counts null addresses, which get no node
}
