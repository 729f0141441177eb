// SQLite: the packets, what they refer to, the chosen metrics of each function, and SmartPerf's tables.
#include "report/export/sqlite.h"

static void add_symbols(const RkSqlExport *sql)
{
    RkSqlTable *table = rk_database_add_table(sql->database, "symbols",
                                              "id INTEGER PRIMARY KEY, name TEXT, symbol TEXT, object TEXT, file TEXT, "
                                              "address INTEGER, size INTEGER");
    RK_EACH (const size_t, number, sql->stacks->functions) {
        RkExportFunction function = rk_export_stacks_function(sql->stacks, *number);
        rk_sql_add_integer(table, (int64_t)*number);
        RK_SQL_ADD_TEXTS(table, function.name, function.symbol, function.object_path, function.file);
        RK_SQL_ADD_INTEGERS(table, (int64_t)function.address, (int64_t)function.size);
    }
}

static void add_stacks(const RkSqlExport *sql)
{
    RkSqlTable *table = rk_database_add_table(sql->database, "stacks",
                                              "id INTEGER PRIMARY KEY, parent_id INTEGER, symbol_id INTEGER, address "
                                              "INTEGER, inlined INTEGER, file TEXT, line INTEGER");
    for (uint32_t path = 1; path < rk_paths_count(sql->stacks->paths); path++) {
        const RkExportFrame *frame = rk_export_stacks_leaf(sql->stacks, path);
        RK_SQL_ADD_INTEGERS(table, path, rk_paths_parent(sql->stacks->paths, path), frame->function,
                            (int64_t)frame->address, frame->is_inlined);
        rk_sql_add_text(table, rk_catalog_text(sql->stacks->catalog, frame->file));
        rk_sql_add_integer(table, frame->line);
    }
}

static void add_function_values(RkSqlTable *table, const RkValues *values, size_t row, const GPtrArray *metrics)
{
    for (size_t i = 0; i < metrics->len; i++) {
        if (row == RK_ROW_TOTAL)
            rk_sql_add_null(table);
        else
            rk_sql_add_integer(table, (int64_t)row);
        rk_sql_add_text(table, ((const RkMetric *)metrics->pdata[i])->name);
        rk_sql_add_real(table, rk_values_get(values, row, i, RK_EXCLUSIVE));
        rk_sql_add_real(table, rk_values_get(values, row, i, RK_INCLUSIVE));
    }
}

static bool add_metrics(const RkSqlExport *sql, GError **error)
{
    const RkExport *export = sql->export;
    g_autoptr(GPtrArray) metrics = rk_export_metrics(export, error);
    g_autoptr(RkValues) values =
        metrics ? rk_session_query_groups(export->session, metrics, NULL, export->report, error) : NULL;
    if (!values)
        return false;
    RkSqlTable *table =
        rk_database_add_table(sql->database, "metrics", "name TEXT, title TEXT, unit TEXT, adds_up INTEGER");
    RK_EACH_POINTER (const RkMetric, metric, metrics) {
        RK_SQL_ADD_TEXTS(table, metric->name, metric->title, rk_unit_name(metric->unit));
        rk_sql_add_integer(table, metric->adds_up);
    }
    table = rk_database_add_table(sql->database, "function_metrics",
                                  "symbol_id INTEGER, metric TEXT, exclusive REAL, inclusive REAL");
    add_function_values(table, values, RK_ROW_TOTAL, metrics);
    for (size_t i = 0; i < sql->stacks->functions->len; i++)
        if (rk_values_has_packets(values, g_array_index(sql->stacks->functions, size_t, i)))
            add_function_values(table, values, g_array_index(sql->stacks->functions, size_t, i), metrics);
    return true;
}

static void add_code(RkSqlTable *table, const char *property, int64_t value, const char *name)
{
    rk_sql_add_text(table, property);
    rk_sql_add_integer(table, value);
    rk_sql_add_text(table, name);
}

static void add_codes(const RkSqlExport *sql)
{
    RkSqlTable *table = rk_database_add_table(sql->database, "codes", "property TEXT, value INTEGER, name TEXT");
    RK_EACH_OF (property, rk_schema_properties)
        for (const RkCode *code = property->codes; code && code->name; code++)
            add_code(table, property->name, code->value, code->name);
    size_t count = 0;
    const RkCounter *counters = rk_dataset_counters(sql->export->session->dataset, &count);
    for (size_t i = 0; i < count; i++)
        add_code(table, "HWCTAG", (int64_t)i, counters[i].name);
}

static void add_facts(const RkSqlExport *sql)
{
    RkSqlTable *table = rk_database_add_table(sql->database, "facts", "experiment TEXT, key TEXT, value TEXT");
    const RkDataset *dataset = sql->export->session->dataset;
    RK_EACH_OF (experiment, rk_dataset_experiments, dataset)
        RK_EACH (const RkFact, fact, experiment->facts)
            RK_SQL_ADD_TEXTS(table, experiment->path, fact->key, fact->value);
    const GPtrArray *captions = sql->export->report->captions;
    for (size_t i = 0; i < captions->len; i++)
        RK_SQL_ADD_TEXTS(table, "", "setting", captions->pdata[i]);
    for (const char *const *warning = rk_dataset_warnings(dataset); *warning; warning++)
        RK_SQL_ADD_TEXTS(table, "", "warning", *warning);
}

static RkExportStacks *find_stacks(const RkExport *export, GError **error)
{
    g_autofree bool *wanted =
        g_new0(bool, RK_COUNT_OF(rk_catalog_stacks, rk_dataset_catalog(export->session->dataset)));
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        if (!rk_export_mark_stacks(export, type, wanted, error))
            return NULL;
    return rk_smartperf_mark_stacks(export, wanted, error)
               ? rk_export_stacks_new(export->session, RK_BY_ADDRESS, wanted)
               : NULL;
}

bool rk_export_sqlite(const RkExport *export, GError **error)
{
    g_autoptr(RkExportStacks) stacks = find_stacks(export, error);
    g_autoptr(RkDatabase) database = stacks ? rk_database_new(error) : NULL;
    RkSqlExport sql = {export, database, stacks};
    if (!database || !add_metrics(&sql, error))
        return false;
    add_symbols(&sql);
    add_stacks(&sql);
    add_codes(&sql);
    add_facts(&sql);
    return rk_sql_packet_tables(&sql, error) && rk_smartperf_tables(&sql, error) &&
           rk_database_write(database, export->out, error);
}
