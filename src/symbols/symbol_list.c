#include "symbols/symbol_list.h"

#include "base/idioms.h"
#include "symbols/base/suffixes.h"
#include "unwind/binary_search.h"

#include <string.h>

typedef struct {
    uint64_t start, size;
    char *name;
} Symbol;

struct RkSymbolList {
    GArray *symbols;
    GStringChunk *names;
    bool is_unsorted;
};

RkSymbolList *rk_symbol_list_new(void)
{
    return RK_NEW((RkSymbolList){g_array_new(false, false, sizeof(Symbol)), g_string_chunk_new(1 << 12), false});
}

void rk_symbol_list_free(RkSymbolList *list)
{
    g_array_unref(list->symbols);
    g_string_chunk_free(list->names);
    g_free(list);
}

void rk_symbol_list_add(RkSymbolList *list, uint64_t start, uint64_t size, const char *name)
{
    GArray *symbols = list->symbols;
    list->is_unsorted |= symbols->len && g_array_index(symbols, Symbol, symbols->len - 1).start > start;
    g_array_append_vals(symbols, &(Symbol){start, size, g_string_chunk_insert(list->names, name)}, 1);
}

RK_DEFINE_ORDER(compare_starts, Symbol, start)

RkSourceFrame rk_symbol_list_find(RkSymbolList *list, uint64_t address)
{
    if (list->is_unsorted)
        g_array_sort(list->symbols, compare_starts);
    list->is_unsorted = false;
    const Symbol *symbols = (const Symbol *)list->symbols->data;
    size_t after = RK_PARTITION_POINT(i, list->symbols->len, symbols[i].start <= address);
    const Symbol *symbol = after ? &symbols[after - 1] : NULL;
    if (!symbol || (symbol->size && address - symbol->start >= symbol->size))
        return (RkSourceFrame){0};
    // As in a binary, a compiler's clones and cold parts are the function itself.
    for (size_t length = strlen(symbol->name); rk_suffix_remove(symbol->name, &length) != RK_SUFFIX_NONE;)
        symbol->name[length] = '\0';
    return (RkSourceFrame){.symbol = symbol->name, .entry = symbol->start, .size = symbol->size};
}

void rk_symbol_list_read_map(RkSymbolList *list, FILE *file)
{
    g_autofree char *line = NULL;
    RkListedSymbol symbol;
    for (size_t room = 0; getline(&line, &room, file) > 0;)
        if (rk_jit_map_parse(line, &symbol))
            rk_symbol_list_add(list, symbol.start, symbol.size, symbol.name);
}

bool rk_jit_map_parse(char *line, RkListedSymbol *symbol)
{
    uint64_t start = g_ascii_strtoull(line, &line, 16), size = g_ascii_strtoull(line, &line, 16);
    *symbol = (RkListedSymbol){start, size, line, .is_function = true};
    return size && g_ascii_isspace(*line) && *g_strstrip(line);
}

bool rk_kallsyms_parse(char *line, RkListedSymbol *symbol)
{
    uint64_t address = 0;
    for (; g_ascii_isxdigit(*line); line++) // strtoull is slower, and there are some 200,000 lines
        address = address << 4 | ((*line & 0xf) + (*line > '9' ? 9 : 0));
    if (line[0] != ' ' || !line[1] || line[2] != ' ')
        return false;
    char *name = line + 3, *end = name + strcspn(name, "\t\n");
    const char *module = *end == '\t' ? end + 1 : NULL;
    *end = '\0';
    bool is_function = strchr("tTwW", line[1]) && !g_str_equal(name, "_etext") && !g_str_equal(name, "_einittext");
    *symbol = (RkListedSymbol){address, 0, name, module, is_function};
    // Arm marks its kinds of code with symbols, and padding before a function has one on x86.
    return *name != '$' && strncmp(name, "__pfx_", strlen("__pfx_")) != 0;
}
