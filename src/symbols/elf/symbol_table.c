#include "symbols/elf/symbol_table.h"

#include "base/idioms.h"
#include "symbols/base/key_sort.h"
#include "symbols/base/suffixes.h"
#include "symbols/elf/demangle.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/stubs.h"

#include <string.h>

typedef struct {
    RkSymbol symbol;
    const RkElfSymbol *aliases; // the best first
    size_t alias_count;
    bool is_clone;
} Function;

struct RkSymbolTable {
    GStringChunk *strings;
    GArray *elf_symbols;
    GPtrArray *functions;
    RkRangeMap *by_address;
    GHashTable *names;   // a set; NULL until needed
    GHashTable *by_name; // lists of symbols; made on first use
};

#define PREFER_LOWER(a, b) \
    if ((a) != (b))        \
    return (a) < (b) ? -1 : 1

static size_t leading_underscores(const char *name)
{
    // The vDSO's documented names start with "__vdso_"; its plain aliases would be taken for libc's functions.
    if (name[0] != '_' || name[1] == 'Z' || name[1] == 'R' || g_str_has_prefix(name, "__vdso_"))
        return 0;
    return g_str_has_prefix(name, RK_GLIBC_PRIVATE_PREFIX) ? SIZE_MAX : strspn(name, "_");
}

static int by_address_then_publicity(const void *left, const void *right)
{
    const RkElfSymbol *a = left, *b = right;
    PREFER_LOWER(a->address, b->address);
    PREFER_LOWER(a->type == STT_NOTYPE, b->type == STT_NOTYPE);
    PREFER_LOWER(!a->exported, !b->exported); // so that a debug file changes no exported name
    PREFER_LOWER(a->type != STT_GNU_IFUNC, b->type != STT_GNU_IFUNC);
    PREFER_LOWER(leading_underscores(a->name), leading_underscores(b->name));
    PREFER_LOWER(a->old_version, b->old_version);
    PREFER_LOWER(a->binding == STB_LOCAL, b->binding == STB_LOCAL);
    PREFER_LOWER(a->binding == STB_WEAK, b->binding == STB_WEAK);
    PREFER_LOWER(strlen(a->name), strlen(b->name));
    return strcmp(a->name, b->name);
}

static const char *plain_name(RkSymbolTable *table, const char *name)
{
    size_t length = rk_plain_name_length(name);
    return name[length] ? g_string_chunk_insert_len(table->strings, name, length) : name;
}

static Function *add_function(RkSymbolTable *table, const char *name, uint64_t start, uint64_t size)
{
    Function *function = g_new0(Function, 1);
    function->symbol = (RkSymbol){.name = name, .start = start, .size = size, .whole = &function->symbol};
    g_ptr_array_add(table->functions, function);
    return function;
}

static void group_aliases(RkSymbolTable *table)
{
    rk_sort_by_key(table->elf_symbols, offsetof(RkElfSymbol, address), by_address_then_publicity);
    Function *function = NULL;
    RK_EACH (const RkElfSymbol, alias, table->elf_symbols) {
        if (!function || function->symbol.start != alias->address) {
            function = add_function(table, plain_name(table, alias->name), alias->address, 0);
            function->symbol.file = alias->file;
            function->aliases = alias;
        }
        function->alias_count++;
        if (!function->symbol.size)
            function->symbol.size = alias->size;
    }
}

// Assembly code may lack sizes. Such a symbol ends with its unwind entry, or where anything else starts.
static void infer_size(Function *function, uint64_t next_symbol, const RkElfFile *file, RkRangeMap *unwind_entries)
{
    RkSymbol *symbol = &function->symbol;
    const RkRange *entry = rk_range_map_find(unwind_entries, symbol->start);
    const RkRange *section = rk_range_map_find(file->code, symbol->start);
    // A signal trampoline's unwind entry starts a byte early, for unwinders that step back from a return address.
    bool starts_entry = entry && symbol->start - entry->start <= 1;
    bool next_may_be_stripped = function->alias_count == 1 && function->aliases->exported;
    if (!section || (!starts_entry && (entry || next_may_be_stripped)))
        return;
    uint64_t end = entry ? entry->end : MIN(next_symbol, rk_range_map_next_start(unwind_entries, symbol->start));
    symbol->start = entry ? entry->start : symbol->start;
    symbol->size = MIN(end, section->end) - symbol->start;
}

static void place_functions(RkSymbolTable *table, const RkElfFile *file, RkRangeMap *unwind_entries)
{
    Function **functions = (Function **)table->functions->pdata;
    uint64_t covered = 0;
    for (guint i = 0; i < table->functions->len; i++) {
        RkSymbol *symbol = &functions[i]->symbol;
        uint64_t next = i + 1 < table->functions->len ? functions[i + 1]->symbol.start : UINT64_MAX;
        if (!symbol->size && symbol->start >= covered)
            infer_size(functions[i], next, file, unwind_entries);
        rk_range_map_add(table->by_address, symbol->start, symbol->start + symbol->size, symbol);
        covered = MAX(covered, symbol->start + symbol->size);
    }
}

static guint scoped_name_hash(const void *key)
{
    const RkElfSymbol *symbol = key;
    return g_str_hash(symbol->name) + symbol->unit;
}

static gboolean scoped_name_equal(const void *left, const void *right)
{
    const RkElfSymbol *a = left, *b = right;
    return a->unit == b->unit && g_str_equal(a->name, b->name);
}

// "f.part.0.cold" belongs to the `f` of its own file, or else to the global `f`, or else to "f.part.0".
static void tie_to_whole(Function *function, GHashTable *by_scoped_name)
{
    const RkElfSymbol *own = function->aliases;
    size_t length = strlen(own->name);
    for (RkSuffix suffix; (suffix = rk_suffix_remove(own->name, &length)) != RK_SUFFIX_NONE;) {
        function->is_clone |= suffix == RK_SUFFIX_CLONE;
        if (!function->is_clone)
            continue;
        g_autofree char *name = g_strndup(own->name, length);
        Function *whole = g_hash_table_lookup(by_scoped_name, &(RkElfSymbol){.name = name, .unit = own->unit});
        if (!whole)
            whole = g_hash_table_lookup(by_scoped_name, &(RkElfSymbol){.name = name});
        if (whole)
            function->symbol.whole = &whole->symbol;
    }
}

// Few functions are clones, so only the names that some clone may be tied to are indexed.
static void tie_clones(RkSymbolTable *table)
{
    g_autoptr(GHashTable) stems = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) suffixed = g_ptr_array_new();
    for (guint i = 0; i < table->functions->len; i++) {
        Function *function = table->functions->pdata[i];
        const char *name = function->aliases->name;
        if (name == function->symbol.name) // it is plain
            continue;
        g_ptr_array_add(suffixed, function);
        for (size_t length = strlen(name); rk_suffix_remove(name, &length) != RK_SUFFIX_NONE;)
            g_hash_table_add(stems, g_strndup(name, length));
    }
    g_autoptr(GHashTable) by_scoped_name = g_hash_table_new(scoped_name_hash, scoped_name_equal);
    for (guint i = 0; suffixed->len > 0 && i < table->functions->len; i++) {
        Function *function = table->functions->pdata[i];
        for (size_t j = 0; j < function->alias_count; j++)
            if (g_hash_table_contains(stems, function->aliases[j].name))
                g_hash_table_insert(by_scoped_name, (void *)&function->aliases[j], function);
    }
    for (guint i = 0; i < suffixed->len; i++)
        tie_to_whole(suffixed->pdata[i], by_scoped_name);
}

// Symbols name a file without its folder, and after link-time optimisation not at all. Numbers keep such namesakes
// apart: "util.c", "util.c#2".
static void number_namesakes(RkSymbolTable *table)
{
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) files_of_clones = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    RK_EACH_POINTER (Function, function, table->functions) {
        RkSymbol *symbol = &function->symbol;
        if (symbol->whole != symbol || function->aliases->binding != STB_LOCAL)
            continue;
        // Clones whose original is gone are one function within their unit.
        g_autofree char *family =
            function->is_clone ? g_strdup_printf("%u/%s", function->aliases->unit, symbol->name) : NULL;
        if (family && g_hash_table_lookup_extended(files_of_clones, family, NULL, (void **)&symbol->file))
            continue;

        const char *file = symbol->file ? symbol->file : "";
        char *key = g_strconcat(file, "/", symbol->name, NULL);
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, key)) + 1;
        g_hash_table_insert(counts, key, GUINT_TO_POINTER(count));
        if (count > 1) {
            g_autofree char *numbered = g_strdup_printf("%s#%u", file, count);
            symbol->file = g_string_chunk_insert(table->strings, numbered);
        }
        if (family)
            g_hash_table_insert(files_of_clones, g_steal_pointer(&family), (void *)symbol->file);
    }
}

// The vDSO has no symbols for its inner functions, but one that a single exported function jumps to does its work.
static void name_jump_targets(RkSymbolTable *table, const RkElfFile *file, RkRangeMap *unwind_entries)
{
    g_autoptr(GHashTable) jumpers = g_hash_table_new(NULL, NULL); // by unwind entry; NULL if there are several
    RK_EACH_POINTER (RkSymbol, symbol, table->functions) {
        uint64_t target = rk_jump_target(file, symbol->start);
        const RkRange *entry = rk_range_map_find(unwind_entries, target);
        if (entry && entry->start == target && !rk_symbol_table_find(table, target))
            g_hash_table_insert(jumpers, (void *)entry, g_hash_table_contains(jumpers, entry) ? NULL : symbol);
    }
    GHashTableIter iterator;
    const RkRange *entry;
    const RkSymbol *jumper;
    g_hash_table_iter_init(&iterator, jumpers);
    while (g_hash_table_iter_next(&iterator, (void **)&entry, (void **)&jumper)) {
        if (!jumper)
            continue;
        Function *body = add_function(table, jumper->name, entry->start, entry->end - entry->start);
        body->symbol.whole = jumper;
        rk_range_map_add(table->by_address, entry->start, entry->end, &body->symbol);
    }
}

RkSymbolTable *rk_symbol_table_new(const RkElfFile *file, const RkElfFile *debug, RkRangeMap *unwind_entries)
{
    RkSymbolTable *table = g_new0(RkSymbolTable, 1);
    table->strings = g_string_chunk_new(4096);
    table->elf_symbols = g_array_new(false, false, sizeof(RkElfSymbol));
    table->functions = g_ptr_array_new_with_free_func(g_free);
    table->by_address = rk_range_map_new();

    bool debug_has_symbols = debug && rk_elf_section_of_type(debug->elf, SHT_SYMTAB, NULL);
    rk_elf_symbols_read(file, SHT_DYNSYM, table->strings, table->elf_symbols);
    rk_elf_symbols_read(debug_has_symbols ? debug : file, SHT_SYMTAB, table->strings, table->elf_symbols);
    group_aliases(table);
    place_functions(table, file, unwind_entries);
    tie_clones(table);
    number_namesakes(table);
    if (g_str_equal(file->path, "[vdso]"))
        name_jump_targets(table, file, unwind_entries);
    return table;
}

void rk_symbol_table_free(RkSymbolTable *table)
{
    if (!table)
        return;
    g_clear_pointer(&table->by_name, g_hash_table_unref);
    rk_range_map_free(table->by_address);
    g_clear_pointer(&table->names, g_hash_table_unref);
    g_ptr_array_unref(table->functions);
    g_array_unref(table->elf_symbols);
    g_string_chunk_free(table->strings);
    g_free(table);
}

const RkSymbol *rk_symbol_table_find(RkSymbolTable *table, uint64_t address)
{
    return rk_range_map_value(table->by_address, address);
}

uint64_t rk_symbol_table_previous_end(RkSymbolTable *table, uint64_t address)
{
    return rk_range_map_previous_end(table->by_address, address);
}

static void index_name(RkSymbolTable *table, const char *name, RkSymbol *symbol)
{
    GSList *list = g_hash_table_lookup(table->by_name, name);
    if (!list)
        g_hash_table_insert(table->by_name, (void *)name, g_slist_prepend(NULL, symbol));
    else if (list->data != symbol)
        list->next = g_slist_prepend(list->next, symbol);
}

static void index_names(RkSymbolTable *table)
{
    table->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_slist_free);
    RK_EACH_POINTER (Function, function, table->functions) {
        RkSymbol *symbol = &function->symbol;
        // A function with one name needs no look-up: debug information gives that same name.
        for (size_t j = 1; j < function->alias_count; j++)
            if (!g_str_equal(function->aliases[j].name, symbol->name))
                index_name(table, plain_name(table, function->aliases[j].name), symbol);
        g_autofree char *variant = rk_base_variant(symbol->name);
        if (variant)
            index_name(table, g_string_chunk_insert(table->strings, variant), symbol);
        if (function->aliases && function->aliases->binding == STB_LOCAL && g_str_has_prefix(symbol->name, "_Z")) {
            g_autofree char *qualified = rk_demangle(symbol->name, RK_NAME_SHORT);
            index_name(table, g_string_chunk_insert(table->strings, qualified), symbol);
        }
    }
}

const GSList *rk_symbol_table_named(RkSymbolTable *table, const char *name)
{
    if (!table->by_name)
        index_names(table);
    return g_hash_table_lookup(table->by_name, name);
}

bool rk_symbol_has_alias(const RkSymbol *symbol, const char *prefix)
{
    const Function *function = (const Function *)symbol;
    for (size_t i = 0; i < function->alias_count; i++)
        if (g_str_has_prefix(function->aliases[i].name, prefix))
            return true;
    return false;
}

bool rk_symbol_table_defines(RkSymbolTable *table, const char *name)
{
    if (!table->names) {
        table->names = g_hash_table_new(g_str_hash, g_str_equal);
        for (guint i = 0; i < table->functions->len; i++)
            g_hash_table_add(table->names, (char *)((Function *)table->functions->pdata[i])->symbol.name);
    }
    return g_hash_table_contains(table->names, name);
}
