#include "experiment/import/perf/kernel_names.h"

#include "experiment/base/files.h"
#include "experiment/import/foreign_file.h"
#include "experiment/import/perf/originals.h"

void rk_kallsyms_free(RkKallsyms *kallsyms)
{
    rk_symbol_list_free(kallsyms->core);
    g_hash_table_unref(kallsyms->modules);
    g_free(kallsyms);
}

// Returns its name as the list spells it, for the caller to free.
static char *module_name(const char *path)
{
    const char *slash = strrchr(path, '/'), *start = slash ? slash + 1 : path + (*path == '[');
    return g_strdelimit(g_strndup(start, strcspn(start, ".]")), "-", '_');
}

static RkSymbolList *list_for_module(RkKallsyms *kallsyms, const char *bracketed)
{
    char *name = module_name(bracketed);
    RkSymbolList *list = g_hash_table_lookup(kallsyms->modules, name);
    if (list)
        g_free(name);
    else
        g_hash_table_insert(kallsyms->modules, name, list = rk_symbol_list_new());
    return list;
}

// Returns its address, if the symbol is the kernel's own.
static uint64_t read_line(RkKallsyms *kallsyms, char *line, const char *reference)
{
    RkListedSymbol symbol;
    if (!rk_kallsyms_parse(line, &symbol))
        return 0;
    if (!symbol.module && g_str_equal(symbol.name, reference))
        kallsyms->reference_address = symbol.start;
    rk_symbol_list_add(symbol.module ? list_for_module(kallsyms, symbol.module) : kallsyms->core, symbol.start, 0,
                       symbol.is_function ? symbol.name : "");
    return symbol.module ? 0 : symbol.start;
}

static RkKallsyms *read_list(const char *path, const RkKernelIdentity *kernel)
{
    g_auto(RkFd) fd = rk_open_regular(path, true, &(struct stat){0}, NULL);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (!file)
        return NULL;
    g_steal_fd(&fd);
    g_autoptr(RkKallsyms) kallsyms = g_new0(RkKallsyms, 1);
    kallsyms->core = rk_symbol_list_new();
    kallsyms->modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)rk_symbol_list_free);
    char buffer[1 << 16];
    setvbuf(file, buffer, _IOFBF, sizeof buffer);
    g_autofree char *line = NULL;
    uint64_t last = 0;
    for (size_t room = 0; getline(&line, &room, file) > 0;) {
        uint64_t address = read_line(kallsyms, line, kernel->reference);
        last = MAX(last, address);
    }
    fclose(file);
    rk_symbol_list_add(kallsyms->core, last + 1, 0, "");
    if (kallsyms->reference_address != kernel->reference_address)
        g_hash_table_remove_all(kallsyms->modules);
    // The kernel shows zeros to those who may not know.
    return kallsyms->reference_address ? g_steal_pointer(&kallsyms) : NULL;
}

static bool is_running(const RkKernelIdentity *kernel, const RkPerfHeader *header)
{
    if (!*kernel->build_id)
        return rk_perf_is_from_here(header);
    g_autofree char *bytes = NULL;
    size_t size = 0;
    g_file_get_contents("/sys/kernel/notes", &bytes, &size, NULL);
    for (RkBytes notes = rk_bytes(bytes, size); rk_bytes_left(notes);) {
        uint64_t owner_size = rk_bytes_u32(&notes), content_size = rk_bytes_u32(&notes), type = rk_bytes_u32(&notes);
        RkBytes owner = rk_bytes_take_array(&notes, (owner_size + 3) / 4, 4);
        RkBytes content = rk_bytes_take_array(&notes, (content_size + 3) / 4, 4);
        if (!notes.failed && type == NT_GNU_BUILD_ID && g_str_equal(rk_bytes_text(&owner), ELF_NOTE_GNU)) {
            g_autofree char *build_id = rk_build_id_text(content.at, content_size);
            return rk_foreign_build_id_matches(kernel->build_id, build_id);
        }
    }
    return false;
}

// The cache is quicker to read, but dates from the first boot that perf saw.
RkKallsyms *rk_kallsyms_find(const RkKernelIdentity *kernel, const RkPerfHeader *header, bool needs_modules)
{
    if (!kernel->reference_address)
        return NULL;
    g_autofree char *path = rk_perf_cache_path(kernel->build_id, "kallsyms");
    g_autoptr(RkKallsyms) cached = *kernel->build_id ? read_list(path, kernel) : NULL;
    if ((cached && !needs_modules) || !is_running(kernel, header))
        return g_steal_pointer(&cached);
    g_autoptr(RkKallsyms) live = read_list("/proc/kallsyms", kernel);
    bool is_same_boot = live && live->reference_address == kernel->reference_address;
    return is_same_boot || (!cached && *kernel->build_id) ? g_steal_pointer(&live) : g_steal_pointer(&cached);
}

RkSymbolList *rk_kallsyms_module(const RkKallsyms *kallsyms, const char *path)
{
    g_autofree char *name = module_name(path);
    return g_hash_table_lookup(kallsyms->modules, name);
}
