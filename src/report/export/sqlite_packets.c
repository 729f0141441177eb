// A table for each type of packets, with a column for each property. What is the same throughout a thread is said once.
#include "report/export/sqlite.h"

// A thread is told by the first two, and the next two stand in both tables.
static const char *const thread_properties[] = {"EXPID", "THRID",    "PID",     "TID",       "THRNAME",
                                                "PPID",  "PROCNAME", "CMDLINE", "PROCTIME",  "DESCENDANT",
                                                "HOST",  "RANK",     "EXPGRID", "PROCTITLE", NULL};
enum { SHARED_PROPERTIES = 4, THREAD_PROPERTIES = G_N_ELEMENTS(thread_properties) - 1 };

// These repeat others.
static const char *const aliases[] = {"LWPID", "EXPID_CMP", "SAMPLE", "IOHEAPBYTES", NULL};

typedef struct {
    const RkSqlExport *sql;
    GPtrArray *properties; // the thread's, and then the columns of `packets`
    RkSqlTable *packets, *threads;
    GHashTable *known_threads;
} Tables;

static bool is_column(const RkDataset *dataset, RkPacketType type, const RkProperty *property)
{
    return !g_strv_contains(thread_properties + SHARED_PROPERTIES, property->name) &&
           !g_strv_contains(aliases, property->name) && rk_dataset_has_property(dataset, type, property);
}

// Labels may differ from other properties only in letter case, which SQL ignores.
static RkSqlTable *add_table(RkDatabase *database, const char *name, const GPtrArray *properties, size_t first)
{
    g_autoptr(GString) columns = g_string_new(NULL);
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = first; i < properties->len; i++) {
        const RkProperty *property = properties->pdata[i];
        g_autoptr(GString) column = g_string_new(property->name);
        while (!g_hash_table_add(taken, g_ascii_strdown(column->str, -1)))
            g_string_prepend(column, "label_");
        g_string_append_printf(columns, "%s\"%s\" %s", i > first ? ", " : "", column->str,
                               property->kind == RK_VALUE_TEXT ? "TEXT" : "INTEGER");
    }
    return rk_database_add_table(database, name, columns->str);
}

static void add_cell(const Tables *tables, const RkKeptPackets *packets, size_t property, size_t packet)
{
    RkSqlTable *table = property < THREAD_PROPERTIES ? tables->threads : tables->packets;
    RkValueKind kind = ((const RkProperty *)tables->properties->pdata[property])->kind;
    int64_t value = rk_kept_value(packets, property, packet, 0);
    if (!packets->columns[property])
        rk_sql_add_null(table);
    else if (kind == RK_VALUE_TEXT)
        rk_sql_add_text(table, rk_catalog_text(tables->sql->stacks->catalog, value));
    else
        rk_sql_add_integer(table, kind == RK_VALUE_STACK ? tables->sql->stacks->path_of[value] : value);
}

// Most cells equal those above them.
static void add_row(const Tables *tables, const RkKeptPackets *packets, size_t packet)
{
    size_t row = packets->rows[packet], above = packets->rows[packet - (packet > 0)], repeated = 0;
    for (size_t property = THREAD_PROPERTIES, count = tables->properties->len; property < count; property++) {
        const int64_t *column = packets->columns[property];
        if (packet > 0 && (!column || column[row] == column[above])) {
            repeated++;
            continue;
        }
        rk_sql_repeat(tables->packets, repeated);
        repeated = 0;
        add_cell(tables, packets, property, packet);
    }
    rk_sql_repeat(tables->packets, repeated);
}

static bool add_rows(const RkKeptPackets *packets, void *data, GError **error)
{
    const Tables *tables = data;
    for (size_t i = 0; i < packets->row_count; i++) {
        uint64_t thread = (uint64_t)rk_kept_value(packets, 0, i, 0) << 32 | (uint32_t)rk_kept_value(packets, 1, i, 0);
        bool is_new = thread && g_hash_table_add(tables->known_threads, GSIZE_TO_POINTER(thread));
        for (size_t property = 0; is_new && property < THREAD_PROPERTIES; property++)
            add_cell(tables, packets, property, i);
        add_row(tables, packets, i);
    }
    return rk_database_check(tables->sql->database, error);
}

static bool add_packets(Tables *tables, RkPacketType type, GError **error)
{
    const RkExport *export = tables->sql->export;
    g_ptr_array_set_size(tables->properties, THREAD_PROPERTIES);
    RK_EACH_OF (property, rk_dataset_properties, export->session->dataset)
        if (property->kind == RK_VALUE_STACK ? property->packet_types >> type & 1
                                             : is_column(export->session->dataset, type, property))
            g_ptr_array_add(tables->properties, rk_unconst(property));
    tables->packets =
        add_table(tables->sql->database, rk_schema_packet(type)->name, tables->properties, THREAD_PROPERTIES);
    g_autofree const char **names = g_new0(const char *, tables->properties->len + 1);
    for (size_t i = 0; i < tables->properties->len; i++)
        names[i] = ((const RkProperty *)tables->properties->pdata[i])->name;
    return rk_export_packets(export, type, names, add_rows, tables, error);
}

bool rk_sql_packet_tables(const RkSqlExport *sql, GError **error)
{
    g_autoptr(GPtrArray) properties = g_ptr_array_new();
    for (size_t i = 0; i < THREAD_PROPERTIES; i++)
        g_ptr_array_add(properties, rk_unconst(rk_schema_find(thread_properties[i])));
    g_autoptr(GHashTable) known_threads = g_hash_table_new(NULL, NULL);
    Tables tables = {sql, properties, NULL, add_table(sql->database, "threads", properties, 0), known_threads};
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        if (rk_export_is_recorded(sql->export, type) && !add_packets(&tables, type, error))
            return false;
    return true;
}
