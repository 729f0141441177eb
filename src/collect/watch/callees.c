#include "collect/watch/callees.h"

#include "experiment/catalog/traced_calls.h"

#include <gelf.h>

enum { HIDDEN_VERSION = 0x8000 }; // in .gnu.version

typedef struct {
    const char *name; // interned
    uint64_t start, end;
    bool is_default_version;
} Export;

typedef struct {
    uint32_t wrapper; // 0 until it is known
    uint32_t stack;
} Extended;

struct RkCallees {
    RkModules *modules;
    GHashTable *exports; // a GArray of Export for each module
    GArray *first;       // of Extended, by the event's stack, which nearly always leads to one wrapper
    GHashTable *others;  // for any other wrapper: by that stack and the wrapper
};

RkCallees *rk_callees_new(RkModules *modules)
{
    return RK_NEW((RkCallees){modules, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                              g_array_new(false, true, sizeof(Extended)), g_hash_table_new(NULL, NULL)});
}

void rk_callees_free(RkCallees *callees)
{
    g_hash_table_unref(callees->exports);
    g_array_unref(callees->first);
    g_hash_table_unref(callees->others);
    g_free(callees);
}

static Elf_Data *find_section(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return elf_getdata(section, NULL);
    return NULL;
}

// Of any module but the agent, only names that are interned already, as the agent's are by then.
static GArray *read_exports(const RkModule *module)
{
    GArray *exports = g_array_new(false, false, sizeof(Export));
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(rk_module_fd(module), ELF_C_READ_MMAP, NULL);
    GElf_Shdr header;
    Elf_Data *versions = find_section(elf, SHT_GNU_versym, &header), *symbols = find_section(elf, SHT_DYNSYM, &header);
    GElf_Sym symbol;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (!name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF ||
            !(rk_module_is_agent(module) || g_quark_try_string(name)))
            continue;
        GElf_Versym version = 0;
        gelf_getversym(versions, i, &version);
        Export export = {g_intern_string(name), symbol.st_value, symbol.st_value + symbol.st_size,
                         !(version & HIDDEN_VERSION)};
        g_array_append_val(exports, export);
    }
    elf_end(elf);
    return exports;
}

static const GArray *exports_of(RkCallees *callees, RkModule *module)
{
    GArray *exports = g_hash_table_lookup(callees->exports, module);
    if (!exports)
        g_hash_table_insert(callees->exports, module, exports = read_exports(module));
    return exports;
}

// 0 if the module does not export it.
static uint64_t address_of(RkCallees *callees, RkModule *module, const char *name)
{
    const GArray *exports = exports_of(callees, module);
    uint64_t address = 0;
    RK_EACH (const Export, export, exports)
        if ((!address || export->is_default_version) && g_str_equal(export->name, name))
            address = export->start;
    return address;
}

// An allocator's library gets ahead of the C library. The loader of an old glibc has a malloc too, for its own use.
static RkModuleSite find_function(RkCallees *callees, const RkTraceEvent *event, const char *name)
{
    RkModuleSite found = {0};
    for (size_t i = 1; i <= RK_THREAD_OBJECTS; i++) {
        RkModule *module = event->modules[i];
        uint64_t address = !module || rk_module_is_agent(module) ? 0 : address_of(callees, module, name);
        if (!address)
            continue;
        g_autofree char *file = g_path_get_basename(rk_module_path(module));
        if (g_regex_match_simple("^lib(c|pthread)[-.]", file, G_REGEX_RAW, 0))
            found = (RkModuleSite){module, address};
        else if (!g_str_has_prefix(file, "ld-") && address_of(callees, module, "malloc"))
            return (RkModuleSite){module, address};
    }
    return found;
}

static RkModuleSite find_callee(RkCallees *callees, const RkTraceEvent *event, const char *name)
{
    RkModule *agent = event->modules[rk_frame_object(event->walk->frames[event->walk->depth - 1])];
    const GArray *wrappers = exports_of(callees, agent);
    if (name)
        return find_function(callees, event, name);
    RkModuleSite found = {0};
    for (size_t i = 0; i < wrappers->len && !found.module; i++) {
        const Export *wrapper = &g_array_index(wrappers, Export, i);
        if (event->wrapper >= wrapper->start && event->wrapper < wrapper->end)
            found = find_function(callees, event, wrapper->name);
    }
    return found;
}

static uint32_t extend(RkCallees *callees, const RkTraceEvent *event, uint32_t caller, const char *name)
{
    const RkTracedFrames *walk = event->walk;
    RkModuleSite callee = find_callee(callees, event, name);
    if (!callee.module && caller == event->stack)
        return caller;
    size_t depth = walk->depth;
    while (depth > 0 && walk->stacks[depth - 1] != caller)
        depth--;
    uint32_t stack = rk_modules_extend_named(callees->modules, caller, RK_TRACED_CALL_NAME);
    for (; depth < walk->depth; depth++)
        stack = rk_modules_extend(callees->modules, stack, event->modules[rk_frame_object(walk->frames[depth])],
                                  walk->frames[depth]);
    return callee.module ? rk_modules_extend(callees->modules, stack, callee.module, rk_frame(1, callee.address))
                         : stack;
}

uint32_t rk_callees_extend(RkCallees *callees, const RkTraceEvent *event, uint32_t caller, const char *name)
{
    if (!event->wrapper || !caller)
        return caller;
    if (event->stack >= callees->first->len)
        g_array_set_size(callees->first, event->stack + 1);
    Extended *first = &g_array_index(callees->first, Extended, event->stack);
    if (first->wrapper == event->wrapper)
        return first->stack;
    if (!first->wrapper) {
        *first = (Extended){event->wrapper, extend(callees, event, caller, name)};
        return first->stack;
    }
    void *key = GSIZE_TO_POINTER((uint64_t)event->wrapper << 32 | event->stack);
    uint32_t stack = GPOINTER_TO_UINT(g_hash_table_lookup(callees->others, key));
    if (!stack)
        g_hash_table_insert(callees->others, key, GUINT_TO_POINTER(stack = extend(callees, event, caller, name)));
    return stack;
}
