// SmartPerf's tables of frames, symbols and texts.
#include "report/base/interrupt.h"
#include "report/export/sqlite.h"

// What `perf_callchain` says of a function.
typedef struct {
    int64_t file, serial, name;
} Symbol;

typedef struct {
    RkSqlTable *table;
    GHashTable *ids; // plus 1, by borrowed text
} Dictionary;

static int64_t text_id(const Dictionary *dictionary, const char *text)
{
    unsigned known = GPOINTER_TO_UINT(g_hash_table_lookup(dictionary->ids, text));
    if (known)
        return known - 1;
    unsigned id = g_hash_table_size(dictionary->ids);
    g_hash_table_insert(dictionary->ids, rk_unconst(text), GUINT_TO_POINTER(id + 1));
    rk_sql_add_integer(dictionary->table, id);
    rk_sql_add_text(dictionary->table, text);
    return id;
}

// Returns the symbols by function. Code of no load object gets a file too, so that joins keep it.
static Symbol *add_files(const RkSqlExport *sql, const Dictionary *dictionary)
{
    RkSqlTable *table =
        rk_database_add_table(sql->database, "perf_files",
                              "id INTEGER PRIMARY KEY, file_id INTEGER, serial_id INTEGER, symbol TEXT, path TEXT");
    Symbol *symbols = g_new0(Symbol, RK_COUNT_OF(rk_catalog_functions, sql->stacks->catalog) + 1);
    g_autofree Symbol *next = g_new0(Symbol, RK_COUNT_OF(rk_catalog_objects, sql->stacks->catalog));
    for (int64_t id = 0, file_count = 0; id < sql->stacks->functions->len; id++) {
        size_t number = g_array_index(sql->stacks->functions, size_t, id);
        RkExportFunction function = rk_export_stacks_function(sql->stacks, number);
        Symbol *in_object = &next[function.object];
        if (in_object->serial == 0)
            in_object->file = file_count++;
        symbols[number] = (Symbol){in_object->file, in_object->serial++, text_id(dictionary, function.name)};
        RK_SQL_ADD_INTEGERS(table, id, symbols[number].file, symbols[number].serial);
        RK_SQL_ADD_TEXTS(table, function.name, function.object_path);
    }
    return symbols;
}

// Adds the columns from `ip` on.
static void add_frame(const RkExportStacks *stacks, RkSqlTable *table, const Dictionary *dictionary,
                      const RkExportFrame *frame, const Symbol *symbol)
{
    uint64_t start = rk_export_stacks_function(stacks, frame->function).address;
    if (start == 0 || start > frame->address || frame->is_inlined)
        start = frame->address;
    RK_SQL_ADD_INTEGERS(table, (int64_t)frame->address, (int64_t)start, (int64_t)(frame->address - start), symbol->file,
                        symbol->serial, symbol->name);
    if (frame->file) {
        rk_sql_add_integer(table, text_id(dictionary, rk_catalog_text(stacks->catalog, frame->file)));
        rk_sql_add_integer(table, frame->line);
    } else {
        rk_sql_add_null(table);
        rk_sql_add_null(table);
    }
}

void rk_smartperf_callchains(const RkSqlExport *sql, const bool *is_used)
{
    g_autoptr(GHashTable) ids = g_hash_table_new(g_str_hash, g_str_equal);
    Dictionary dictionary = {rk_database_add_table(sql->database, "data_dict", "id INTEGER PRIMARY KEY, data TEXT"),
                             ids};
    g_autofree Symbol *symbols = add_files(sql, &dictionary);
    RkSqlTable *table = rk_database_add_table(
        sql->database, "perf_callchain",
        "id INTEGER PRIMARY KEY, callchain_id INTEGER, depth INTEGER, ip INTEGER, vaddr_in_file INTEGER, "
        "offset_to_vaddr INTEGER, file_id INTEGER, symbol_id INTEGER, name INTEGER, source_file_id INTEGER, "
        "line_number INTEGER");
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    int64_t id = 0;
    for (uint32_t path = 1; path < rk_paths_count(sql->stacks->paths) && !rk_is_interrupted(); path++) {
        rk_export_stacks_steps(sql->stacks, is_used[path] ? path : 0, steps);
        for (uint32_t depth = 0; depth < steps->len; depth++, id++) {
            const RkExportFrame *frame = rk_export_stacks_leaf(sql->stacks, g_array_index(steps, uint32_t, depth));
            RK_SQL_ADD_INTEGERS(table, id, path, depth);
            add_frame(sql->stacks, table, &dictionary, frame, &symbols[frame->function]);
        }
    }
    rk_database_run(sql->database, "CREATE INDEX perf_callchain_frames ON perf_callchain (callchain_id, depth)");
}
