#include "symbols/binary.h"

#include "symbols/dwarf/debug_info.h"
#include "symbols/elf/data_symbols.h"
#include "symbols/elf/debug_files.h"
#include "symbols/elf/mini_debug_info.h"
#include "symbols/elf/outlined.h"
#include "symbols/elf/plt.h"
#include "symbols/elf/unwind_entries.h"
#include "symbols/go_functions.h"

#include <string.h>

// Namesakes tried for an inlined function. Each may cost the index of a unit.
enum { MAX_NAMESAKES = 32 };

enum { DEEPEST_BODIES = 16 };

struct RkBinary {
    RkElfFile *file;
    RkDebugSearch search; // owns its folders
    GStringChunk *strings;

    // The rest is read on first use.
    RkRangeMap *unwind_entries;
    RkElfFile *mini_debug_info; // NULL if there is none, or no need for it
    RkSymbolTable *own_symbols;
    RkElfFile *debug_file;  // NULL if there is no separate one
    RkSymbolTable *symbols; // with the debug file's, or else own_symbols
    RkDebugInfo *dwarf;     // NULL if there is none
    RkGoFunctions go;
    RkRangeMap *plt;
    RkRangeMap *variables;
    GHashTable *slots;
    GHashTable *bodies; // the names given to clang's OpenMP bodies, by their entries
    GHashTable *frames; // RkSourceFrame without a line, by RkSymbol or by inlined RkSourceFunction
};

RkBinary *rk_binary_open(int fd, const char *path, const char *const *debug_dirs, GError **error)
{
    RkElfFile *file = rk_elf_file_new(fd, path, error);
    if (!file)
        return NULL;
    RkBinary *binary = g_new0(RkBinary, 1);
    binary->file = file;
    char **dirs = debug_dirs ? g_strdupv((char **)debug_dirs) : g_new0(char *, 1);
    binary->search = (RkDebugSearch){file->path, (const char *const *)dirs, NULL};
    binary->strings = g_string_chunk_new(4096);
    binary->frames = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return binary;
}

void rk_binary_free(RkBinary *binary)
{
    if (!binary)
        return;
    g_hash_table_unref(binary->frames);
    g_clear_pointer(&binary->bodies, g_hash_table_unref);
    g_clear_pointer(&binary->slots, g_hash_table_unref);
    rk_range_map_free(binary->plt);
    rk_range_map_free(binary->variables);
    rk_debug_info_free(binary->dwarf);
    if (binary->symbols != binary->own_symbols)
        rk_symbol_table_free(binary->symbols);
    rk_elf_file_free(binary->debug_file);
    rk_symbol_table_free(binary->own_symbols);
    rk_elf_file_free(binary->mini_debug_info);
    rk_range_map_free(binary->unwind_entries);
    g_bytes_unref(binary->go.table);
    g_string_chunk_free(binary->strings);
    g_strfreev((char **)binary->search.debug_dirs);
    rk_elf_file_free(binary->file);
    g_free(binary);
}

void rk_binary_use_servers(RkBinary *binary, RkDebuginfod *servers)
{
    binary->search.servers = servers;
}

const char *rk_binary_build_id(RkBinary *binary)
{
    return binary->file->build_id;
}

static bool has_symbol_table(const RkElfFile *file)
{
    return file && rk_elf_section_of_type(file->elf, SHT_SYMTAB, NULL);
}

static RkSymbolTable *read_symbols(RkBinary *binary, const RkElfFile *debug_file)
{
    rk_elf_file_verify(binary->file);
    if (!binary->unwind_entries)
        binary->unwind_entries = rk_unwind_entries_read(binary->file);
    if (has_symbol_table(debug_file) || has_symbol_table(binary->file))
        return rk_symbol_table_new(binary->file, debug_file, binary->unwind_entries);
    if (!binary->mini_debug_info)
        binary->mini_debug_info = rk_mini_debug_info_open(binary->file);
    return rk_symbol_table_new(binary->file, binary->mini_debug_info, binary->unwind_entries);
}

static void load_own_symbols(RkBinary *binary)
{
    if (!binary->own_symbols)
        binary->own_symbols = read_symbols(binary, NULL);
}

static void load_debug_information(RkBinary *binary)
{
    if (binary->symbols)
        return;
    RkElfFile *file = binary->file;
    const RkDebugSearch *search = &binary->search;
    // Symbols are read while the DWARF inflates.
    if (rk_elf_file_verify(file) && rk_has_dwarf(file)) {
        RkDwarfFile *dwarf = rk_dwarf_file_open(file);
        load_own_symbols(binary);
        binary->dwarf = rk_debug_info_open(file, dwarf, binary->unwind_entries, search);
    }
    if (!binary->dwarf)
        binary->debug_file = rk_debug_file_find(file, search);
    if (binary->debug_file) {
        RkDwarfFile *dwarf = rk_dwarf_file_open(binary->debug_file);
        binary->symbols = read_symbols(binary, binary->debug_file);
        binary->dwarf = rk_debug_info_open(binary->debug_file, dwarf, binary->unwind_entries, search);
    } else {
        load_own_symbols(binary);
        binary->symbols = binary->own_symbols;
    }
}

static const RkSourceFunction *source_function(RkBinary *binary, uint64_t address)
{
    return binary->dwarf ? rk_debug_info_function(binary->dwarf, address, NULL) : NULL;
}

// NULL if DWARF does not say.
static const char *defining_file(RkBinary *binary, const RkSymbol *symbol)
{
    const RkSourceFunction *function = source_function(binary, symbol->start);
    if (function && function->file)
        return function->file;
    return binary->dwarf ? rk_debug_info_line(binary->dwarf, symbol->start).file : NULL;
}

static RkSourceFrame remember(RkBinary *binary, const void *key, RkSourceFrame frame)
{
    g_hash_table_insert(binary->frames, (void *)key, g_memdup2(&frame, sizeof frame));
    return frame;
}

static RkSourceFrame symbol_frame(RkBinary *binary, const RkSymbol *symbol)
{
    const RkSourceFrame *known = g_hash_table_lookup(binary->frames, symbol);
    if (known)
        return *known;

    // By name alone, the clone of a static function can be taken for that of a global namesake.
    const RkSymbol *whole = symbol->whole;
    const RkSourceFunction *own = source_function(binary, symbol->start);
    const RkSourceFunction *supposed = source_function(binary, whole->start);
    if (own && supposed && own->file && supposed->file && own->file != supposed->file)
        whole = symbol;

    const char *file = defining_file(binary, whole);
    RkSourceFrame frame = {whole->name, file ? file : whole->file, .entry = whole->start, .size = whole->size};
    return remember(binary, symbol, frame);
}

static bool is_copy_of(RkBinary *binary, const RkSymbol *symbol, const RkSourceFunction *function)
{
    const RkSourceFunction *copy = source_function(binary, symbol->start);
    return copy && copy->file == function->file && copy->line == function->line &&
           g_strcmp0(copy->name, function->name) == 0;
}

static const RkSymbol *find_out_of_line_copy(RkBinary *binary, const RkSourceFunction *function)
{
    if (function->copy)
        return rk_symbol_table_find(binary->symbols, function->copy);
    const GSList *namesake = rk_symbol_table_named(binary->symbols, function->name);
    for (int i = 0; namesake && i < MAX_NAMESAKES; i++, namesake = namesake->next)
        if (is_copy_of(binary, namesake->data, function))
            return namesake->data;
    return NULL;
}

// DWARF may know a function by a private alias, or by no linkage name, so its out-of-line copy names it if there is
// one.
static RkSourceFrame inlined_frame(RkBinary *binary, const RkSourceFunction *function)
{
    const RkSourceFrame *known = g_hash_table_lookup(binary->frames, function);
    if (known)
        return *known;
    RkSourceFrame frame = {.symbol = function->name, .file = function->file};
    const RkSymbol *copy = find_out_of_line_copy(binary, function);
    if (copy) {
        RkSourceFrame out_of_line = symbol_frame(binary, copy);
        frame = (RkSourceFrame){.symbol = out_of_line.symbol, .file = out_of_line.file};
    } else if (g_str_has_prefix(frame.symbol, RK_GLIBC_PRIVATE_PREFIX)) {
        frame.symbol += strlen(RK_GLIBC_PRIVATE_PREFIX);
    }
    return remember(binary, function, frame);
}

static RkSourceFrame range_frame(const RkRange *range, const char *symbol, const char *file)
{
    return (RkSourceFrame){.symbol = symbol, .file = file, .entry = range->start, .size = range->end - range->start};
}

// Code that nothing bounds is one function with all the rest between its known neighbours.
static uint64_t gap_start(RkBinary *binary, uint64_t address)
{
    const RkRange *section = rk_range_map_find(binary->file->code, address);
    if (!section)
        return address;
    uint64_t after_symbol = rk_symbol_table_previous_end(binary->symbols, address);
    uint64_t after_entry = rk_range_map_previous_end(binary->unwind_entries, address);
    return MAX(section->start, MAX(after_symbol, after_entry));
}

static const RkRange *find_stub(RkBinary *binary, uint64_t address)
{
    if (!rk_plt_holds(binary->file, address))
        return NULL;
    if (!binary->plt) {
        load_debug_information(binary);
        binary->plt = rk_plt_read(binary->file, binary->symbols, binary->strings);
    }
    return rk_range_map_find(binary->plt, address);
}

static RkSourceFrame holding_frame(RkBinary *binary, uint64_t address)
{
    const RkRange *stub = find_stub(binary, address);
    if (stub)
        return range_frame(stub, stub->value, NULL);
    const RkSymbol *symbol = rk_symbol_table_find(binary->symbols, address);
    if (symbol)
        return symbol_frame(binary, symbol);

    RkRange code;
    const RkSourceFunction *function = binary->dwarf ? rk_debug_info_function(binary->dwarf, address, &code) : NULL;
    if (function) {
        RkSourceFrame named = function->name ? inlined_frame(binary, function) : (RkSourceFrame){0};
        return range_frame(&code, named.symbol, named.file);
    }
    const RkRange *entry = rk_range_map_find(binary->unwind_entries, address);
    return entry ? range_frame(entry, NULL, NULL) : (RkSourceFrame){.entry = gap_start(binary, address)};
}

static bool find_go_function(RkBinary *binary, uint64_t address, RkSourceFrame *frame)
{
    if (!binary->go.table)
        binary->go = rk_go_functions_read(binary->file);
    return rk_go_functions_find(binary->go, address, frame);
}

static void resolve(RkBinary *binary, uint64_t address, GArray *frames)
{
    load_debug_information(binary);
    g_array_set_size(frames, 1);
    if (!binary->dwarf && find_go_function(binary, address, &g_array_index(frames, RkSourceFrame, 0)))
        return;
    g_array_index(frames, RkSourceFrame, 0) = holding_frame(binary, address);
    if (!binary->dwarf)
        return;

    const GArray *chain = rk_debug_info_frames(binary->dwarf, address);
    g_array_set_size(frames, chain->len);
    for (guint i = 0; i < chain->len; i++) {
        const RkDebugFrame *place = &g_array_index(chain, RkDebugFrame, i);
        RkSourceFrame *frame = &g_array_index(frames, RkSourceFrame, i);
        if (i > 0)
            *frame = inlined_frame(binary, place->function);
        frame->line_file = place->file;
        frame->line = place->line;
        frame->first_line = place->function ? place->function->line : 0;
    }
}

static bool is_orphan_body(const RkSourceFrame *frame)
{
    return frame->symbol && frame->symbol[0] == '.' && rk_outlined_suffix(frame->symbol) == frame->symbol;
}

// The innermost function that uses the body is its parent. If that is a body too, its own parent is.
static const char *find_parent(RkBinary *binary, uint64_t entry, uint64_t size)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(RkSourceFrame));
    for (int depth = 0; depth < DEEPEST_BODIES; depth++) {
        uint64_t user = rk_elf_file_verify(binary->file) ? rk_outlined_find_user(binary->file, entry, entry + size) : 0;
        if (!user)
            break;
        resolve(binary, user, frames);
        const RkSourceFrame *holder = &g_array_index(frames, RkSourceFrame, 0);
        for (guint i = frames->len; i-- > 0;)
            if (!is_orphan_body(holder + i))
                return holder[i].symbol;
        entry = holder->entry;
        size = holder->size;
    }
    return NULL;
}

static const char *name_after_parent(RkBinary *binary, const RkSourceFrame *body)
{
    if (!binary->bodies)
        binary->bodies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    char *name = g_hash_table_lookup(binary->bodies, GSIZE_TO_POINTER(body->entry));
    if (!name) {
        name = g_strconcat(find_parent(binary, body->entry, body->size) ?: "", body->symbol, NULL);
        g_hash_table_insert(binary->bodies, GSIZE_TO_POINTER(body->entry), name);
    }
    return name;
}

void rk_binary_resolve(RkBinary *binary, uint64_t address, GArray *frames)
{
    resolve(binary, address, frames);
    RkSourceFrame *chain = (RkSourceFrame *)frames->data;
    // clang makes one OpenMP body of several functions, and inlines them into each other.
    for (guint i = frames->len; i-- > 1;) {
        if (!is_orphan_body(&chain[i]))
            continue;
        chain[i - 1].line_file = chain[i].line_file;
        chain[i - 1].line = chain[i].line;
        g_array_remove_index(frames, i);
    }
    if (is_orphan_body(chain))
        chain->symbol = name_after_parent(binary, chain);
}

bool rk_binary_has_debug_information(RkBinary *binary)
{
    load_debug_information(binary);
    return binary->dwarf || binary->debug_file || !rk_binary_has_code(binary);
}

char *rk_binary_source_md5(RkBinary *binary, uint64_t address, const char *path)
{
    load_debug_information(binary);
    const uint8_t *md5 = binary->dwarf ? rk_debug_info_md5(binary->dwarf, address, path) : NULL;
    return md5 ? rk_build_id_text(md5, g_checksum_type_get_length(G_CHECKSUM_MD5)) : NULL;
}

bool rk_binary_has_code(RkBinary *binary)
{
    return rk_elf_file_has_code(binary->file);
}

unsigned rk_binary_machine(RkBinary *binary)
{
    return binary->file->header.e_machine;
}

static bool find_symbol_range(RkSymbolTable *table, uint64_t address, RkRange *range)
{
    const RkSymbol *symbol = rk_symbol_table_find(table, address);
    if (symbol)
        *range = (RkRange){symbol->start, symbol->start + symbol->size, NULL};
    return symbol != NULL;
}

static bool find_stretch(RkBinary *binary, uint64_t address, RkRange *range)
{
    load_own_symbols(binary);
    const RkRange *known = find_stub(binary, address);
    if (!known && find_symbol_range(binary->own_symbols, address, range))
        return true;
    known = known ? known : rk_range_map_find(binary->unwind_entries, address);
    if (known) {
        *range = *known;
        return true;
    }
    load_debug_information(binary);
    return find_symbol_range(binary->symbols, address, range) ||
           (binary->dwarf && rk_debug_info_function(binary->dwarf, address, range));
}

bool rk_binary_stretch(RkBinary *binary, uint64_t address, uint64_t *start, uint64_t *end)
{
    RkRange range = {0};
    const RkRange *section = rk_range_map_find(binary->file->code, address);
    if (!section || !find_stretch(binary, address, &range))
        return false;
    *start = MAX(range.start, section->start);
    *end = MIN(range.end, section->end);
    return *start <= address && address < *end;
}

GBytes *rk_binary_code(RkBinary *binary, uint64_t start, uint64_t end)
{
    bool is_there = rk_binary_has_code(binary) && rk_elf_file_verify(binary->file);
    return is_there ? rk_elf_file_copy(binary->file, start, end - start) : NULL;
}

const char *rk_binary_symbol_at(RkBinary *binary, uint64_t address)
{
    load_own_symbols(binary);
    const RkSymbol *symbol = rk_symbol_table_find(binary->own_symbols, address);
    RkSourceFrame go;
    return symbol ? symbol->whole->name : find_go_function(binary, address, &go) ? go.symbol : NULL;
}

bool rk_binary_has_alias(RkBinary *binary, uint64_t address, const char *prefix)
{
    load_own_symbols(binary);
    const RkSymbol *symbol = rk_symbol_table_find(binary->own_symbols, address);
    return symbol && rk_symbol_has_alias(symbol, prefix);
}

bool rk_binary_defines(RkBinary *binary, const char *symbol)
{
    load_own_symbols(binary);
    return rk_symbol_table_defines(binary->own_symbols, symbol);
}

static void load_variables(RkBinary *binary)
{
    binary->variables = rk_range_map_new();
    if (!rk_elf_file_verify(binary->file))
        return;
    rk_data_symbols_read(binary->file, binary->strings, binary->variables);
    if (has_symbol_table(binary->file))
        return;
    g_autoptr(RkElfFile) separate = rk_debug_file_find(binary->file, &binary->search);
    if (separate)
        rk_data_symbols_read(separate, binary->strings, binary->variables);
}

const char *rk_binary_variable_at(RkBinary *binary, uint64_t address, uint64_t *offset)
{
    if (!binary->variables)
        load_variables(binary);
    const RkRange *range = rk_range_map_find(binary->variables, address);
    *offset = range ? address - range->start : 0;
    return range ? range->value : NULL;
}

const char *rk_binary_slot_at(RkBinary *binary, uint64_t address)
{
    load_debug_information(binary);
    if (!binary->slots)
        binary->slots = rk_plt_slots(binary->file, binary->symbols, true);
    return g_hash_table_lookup(binary->slots, GSIZE_TO_POINTER(address));
}
