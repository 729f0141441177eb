#include "experiment/import/perf/hiperf.h"

// A node holds an address, the number of its caller's node, and whether the address's upper bits are all set.
// A sample holds the number of its innermost node, and above that how many there are.
enum { ADDRESS_BITS = 40, NUMBER_BITS = 23, DEPTH_LIMIT = 1 << 13, UNSIZED_REACH = 2048 };

struct RkHiperfTables {
    GHashTable *files; // by path
    GHashTable *nodes; // by pid and number
    uint64_t chain[DEPTH_LIMIT];
};

static void free_file(void *file)
{
    rk_symbol_list_free(((RkHiperfFile *)file)->symbols);
    g_free(file);
}

static uint64_t low_bits(uint64_t value, unsigned count)
{
    return value & ((UINT64_C(1) << count) - 1);
}

static void *node_key(uint32_t pid, uint32_t number)
{
    // GLib hashes the lower half alone.
    return GSIZE_TO_POINTER((uint64_t)pid << 32 | (uint32_t)(number + (pid << 16)));
}

static void read_file(RkHiperfTables *tables, RkBytes *fields, bool has_thumb_code)
{
    RkHiperfFile *file = g_new(RkHiperfFile, 1);
    g_hash_table_insert(tables->files, (char *)rk_perf_take_string(fields), file);
    rk_bytes_u32(fields);
    uint64_t address = rk_bytes_u64(fields), offset = rk_bytes_u64(fields);
    const char *build_id = rk_perf_take_string(fields);
    *file = (RkHiperfFile){
        .build_id = build_id[strspn(build_id, "0123456789abcdef")] ? "" : build_id,
        .displacement = address == UINT64_MAX ? 0 : address - offset,
        .symbols = rk_symbol_list_new(),
    };
    for (uint32_t count = rk_bytes_u32(fields); count > 0 && !fields->failed; count--) {
        uint64_t start = rk_bytes_u64(fields), size = rk_bytes_u32(fields);
        if (!size && address != UINT64_MAX) // unlike the kernel's, the next function that is listed may be far off
            size = UNSIZED_REACH;
        rk_symbol_list_add(file->symbols, start & ~(uint64_t)has_thumb_code, size, rk_perf_take_string(fields));
    }
}

static bool read_files(RkHiperfTables *tables, const RkPerfHeader *header)
{
    RkBytes fields = rk_bytes(g_bytes_get_data(header->symbol_tables, NULL), g_bytes_get_size(header->symbol_tables));
    for (uint32_t count = rk_bytes_u32(&fields); count > 0 && !fields.failed; count--)
        read_file(tables, &fields, rk_perf_header_is_arm(header));
    return !fields.failed;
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
    tables->files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_file);
    tables->nodes = g_hash_table_new(NULL, NULL);
    if (header->symbol_tables && !read_files(tables, header))
        rk_perf_damaged(path, header->symbol_tables_offset, error, "the table of symbols is shorter than its contents");
    else if (header->stack_tables && !read_nodes(tables, header->stack_tables))
        rk_perf_damaged(path, header->stack_tables_offset, error, "the table of stacks is shorter than its contents");
    else
        return tables;
    rk_hiperf_tables_free(tables);
    return NULL;
}

void rk_hiperf_tables_free(RkHiperfTables *tables)
{
    g_hash_table_unref(tables->files);
    g_hash_table_unref(tables->nodes);
    g_free(tables);
}

const RkHiperfFile *rk_hiperf_file(const RkHiperfTables *tables, const char *path)
{
    return g_hash_table_lookup(tables->files, path);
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
