#include "experiment/import/perf/embedded.h"

#include "experiment/import/perf/simpleperf.pb-c.h"

enum { UNSIZED_REACH = 2048 };

// simpleperf's types of file.
enum { KERNEL, MODULE, ELF_FILE, DEX_FILE, SYMBOL_MAP };

#define NO_OFFSET UINT64_MAX

static void free_file(void *file)
{
    rk_symbol_list_free(((RkEmbeddedFile *)file)->symbols);
    g_free(file);
}

// Takes over `path`.
static RkEmbeddedFile *add_file(GHashTable *files, char *path)
{
    RkEmbeddedFile *file = RK_NEW((RkEmbeddedFile){.build_id = "", .symbols = rk_symbol_list_new()});
    g_hash_table_insert(files, path, file);
    return file;
}

static void read_hiperf_file(GHashTable *files, RkBytes *fields, bool has_thumb_code)
{
    RkEmbeddedFile *file = add_file(files, g_strdup(rk_perf_take_string(fields)));
    rk_bytes_u32(fields);
    uint64_t address = rk_bytes_u64(fields), offset = rk_bytes_u64(fields);
    const char *build_id = rk_perf_take_string(fields);
    file->build_id = build_id[strspn(build_id, "0123456789abcdef")] ? "" : build_id;
    file->displacement = address == UINT64_MAX ? 0 : address - offset;
    for (uint32_t count = rk_bytes_u32(fields); count > 0 && !fields->failed; count--) {
        uint64_t start = rk_bytes_u64(fields), size = rk_bytes_u32(fields);
        if (!size && address != UINT64_MAX) // unlike the kernel's, the next function that is listed may be far off
            size = UNSIZED_REACH;
        rk_symbol_list_add(file->symbols, start & ~(uint64_t)has_thumb_code, size, rk_perf_take_string(fields));
    }
}

static char *text_of(ProtobufCBinaryData bytes)
{
    return bytes.len ? g_strndup((const char *)bytes.data, bytes.len) : g_strdup("");
}

// Old versions give no offset, and take a mapping to start at `code_address`.
static void add_simpleperf_file(GHashTable *files, const RkSimpleperf__File *given, uint64_t offset)
{
    if (given->n_symbols == 0)
        return;
    RkEmbeddedFile *file = add_file(files, text_of(given->path));
    uint64_t displacement = given->code_address - (offset == NO_OFFSET ? 0 : offset);
    if (given->type == ELF_FILE) {
        file->origin = offset == NO_OFFSET ? RK_EMBEDDED_IN_MAPPING : RK_EMBEDDED_IN_FILE;
        file->displacement = displacement;
    } else if (given->type == SYMBOL_MAP) {
        file->origin = RK_EMBEDDED_IN_MEMORY;
    }
    for (size_t i = 0; i < given->n_symbols; i++) {
        const RkSimpleperf__Symbol *symbol = given->symbols[i];
        g_autofree char *name = text_of(symbol->name);
        rk_symbol_list_add(file->symbols, symbol->address - (given->type == MODULE ? displacement : 0),
                           MAX(symbol->size, 1), name);
    }
}

static ProtobufCBinaryData take_text(RkBytes *fields)
{
    const char *text = rk_bytes_text(fields);
    return (ProtobufCBinaryData){strlen(text), rk_unconst(text)};
}

// An entry of the section "file", which has the same fields as "file2" in a row.
static bool read_plain_entry(GHashTable *files, RkBytes entry)
{
    RkSimpleperf__File file = {.path = take_text(&entry)};
    file.type = rk_bytes_u32(&entry);
    file.code_address = rk_bytes_u64(&entry);
    g_autoptr(GPtrArray) symbols = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t count = rk_bytes_u32(&entry); count > 0 && !entry.failed; count--) {
        RkSimpleperf__Symbol *symbol = g_new0(RkSimpleperf__Symbol, 1);
        symbol->address = rk_bytes_u64(&entry);
        symbol->size = rk_bytes_u32(&entry);
        symbol->name = take_text(&entry);
        g_ptr_array_add(symbols, symbol);
    }
    file.symbols = (RkSimpleperf__Symbol **)symbols->pdata;
    file.n_symbols = symbols->len;
    bool has_offset = (file.type == ELF_FILE || file.type == MODULE) && rk_bytes_remain(&entry);
    add_simpleperf_file(files, &file, has_offset ? rk_bytes_u64(&entry) : NO_OFFSET);
    return !entry.failed;
}

static bool read_protobuf_entry(GHashTable *files, RkBytes entry)
{
    RkSimpleperf__File *file = entry.failed ? NULL : rk_simpleperf__file__unpack(NULL, rk_bytes_left(entry), entry.at);
    if (!file)
        return false;
    const RkSimpleperf__Placement *placement = file->elf ?: file->module;
    add_simpleperf_file(files, file, placement ? placement->offset : NO_OFFSET);
    rk_simpleperf__file__free_unpacked(file, NULL);
    return true;
}

static bool read_files(GHashTable *files, const RkPerfHeader *header)
{
    RkBytes fields = rk_bytes(g_bytes_get_data(header->symbol_tables, NULL), g_bytes_get_size(header->symbol_tables));
    if (header->symbol_form == RK_SYMBOLS_HIPERF) {
        for (uint32_t count = rk_bytes_u32(&fields); count > 0 && !fields.failed; count--)
            read_hiperf_file(files, &fields, rk_perf_header_is_arm(header));
        return !fields.failed;
    }
    while (rk_bytes_remain(&fields)) {
        RkBytes entry = rk_bytes_take(&fields, rk_bytes_u32(&fields));
        if (!(header->symbol_form == RK_SYMBOLS_SIMPLEPERF ? read_plain_entry : read_protobuf_entry)(files, entry))
            return false;
    }
    return !fields.failed;
}

GHashTable *rk_embedded_files_read(const RkPerfHeader *header, const char *path, GError **error)
{
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_file);
    if (!header->symbol_tables || read_files(files, header))
        return g_steal_pointer(&files);
    rk_perf_damaged(path, header->symbol_tables_offset, error, "the table of symbols is shorter than its contents");
    return NULL;
}
