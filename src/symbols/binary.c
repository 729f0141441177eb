#include "symbols/binary.h"

#include "symbols/plt.h"
#include "symbols/unwind_entries.h"

struct RkBinary {
    RkElfFile *file;
    GStringChunk *strings;
    RkRangeMap *unwind_entries;
    RkSymbolTable *symbols;
    RkRangeMap *plt;
};

RkBinary *rk_binary_open(int fd, const char *path, const char *const *debug_dirs G_GNUC_UNUSED, GError **error)
{
    RkElfFile *file = rk_elf_file_new(fd, path, error);
    if (!file)
        return NULL;
    RkBinary *binary = g_new0(RkBinary, 1);
    binary->file = file;
    binary->strings = g_string_chunk_new(4096);
    return binary;
}

void rk_binary_free(RkBinary *binary)
{
    if (!binary)
        return;
    rk_range_map_free(binary->plt);
    rk_symbol_table_free(binary->symbols);
    rk_range_map_free(binary->unwind_entries);
    g_string_chunk_free(binary->strings);
    rk_elf_file_free(binary->file);
    g_free(binary);
}

const char *rk_binary_build_id(RkBinary *binary)
{
    return binary->file->build_id;
}

static const RkSymbol *find_symbol(RkBinary *binary, uint64_t address)
{
    if (!binary->symbols) {
        binary->unwind_entries = rk_unwind_entries_read(binary->file);
        binary->symbols = rk_symbol_table_new(binary->file, NULL, binary->unwind_entries);
        binary->plt = rk_plt_read(binary->file, binary->symbols, binary->strings);
    }
    const RkSymbol *symbol = rk_symbol_table_find(binary->symbols, address);
    return symbol ? symbol->whole : NULL;
}

void rk_binary_resolve(RkBinary *binary, uint64_t address, GArray *frames)
{
    RkSourceFrame frame = {.entry = address};
    const RkSymbol *symbol = find_symbol(binary, address);
    const RkRange *range = rk_range_map_find(binary->plt, address);
    if (symbol)
        frame =
            (RkSourceFrame){.symbol = symbol->name, .file = symbol->file, .entry = symbol->start, .size = symbol->size};
    else if (range || (range = rk_range_map_find(binary->unwind_entries, address)))
        frame = (RkSourceFrame){.symbol = range->value, .entry = range->start, .size = range->end - range->start};
    g_array_set_size(frames, 0);
    g_array_append_val(frames, frame);
}

const char *rk_binary_symbol_at(RkBinary *binary, uint64_t address)
{
    const RkSymbol *symbol = find_symbol(binary, address);
    return symbol ? symbol->name : NULL;
}
