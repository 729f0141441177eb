// A library that is loaded with RTLD_DEEPBIND looks in its own dependencies first, and so finds libc's functions rather
// than the agent's. So does dlsym with a handle for libc. Before either can happen, the symbols of the functions that
// the agent wraps are pointed at the wrappers, in the tables of the libraries that define them.
#include "collect/agent/base/connection.h"
#include "collect/agent/base/linking.h"
#include "collect/agent/process/process_calls.h"
#include "collect/agent/threads/bypass.h"
#include "collect/shared/preload.h"

enum { MOST_DIVERSIONS = 2048, MOST_LIBRARIES = 16 };

RK_DECLARE_NEXT(dlopen);
RK_DECLARE_NEXT(dlmopen);

static struct {
    void *wrapper, *real;
} diversions[MOST_DIVERSIONS];
static _Atomic size_t diversion_count;
static _Atomic bool is_diverted;
static bool has_failed;

static void *undo_diversion(void *address)
{
    for (size_t i = 0; i < diversion_count; i++)
        if (diversions[i].wrapper == address)
            return diversions[i].real;
    return address;
}

static const struct link_map *object_at(void *address)
{
    struct dl_find_object found;
    return address && _dl_find_object(address, &found) == 0 ? found.dlfo_link_map : NULL;
}

// The operators come down to malloc, and the others here are no wrappers of a function that a plug-in calls.
static bool is_to_divert(const char *name)
{
    return !rk_after_prefix(name, "_Z") && !rk_after_prefix(name, "JVM_") && !rk_after_prefix(name, "__asan_") &&
           !rk_after_prefix(name, "__gmon_");
}

// What an ordinary library would be bound to, in place of this symbol; NULL if that is not the agent's. Where another
// library wraps the function too, only that one is changed, or it would find the agent after itself.
static void *find_wrapper(const struct link_map *agent, const struct link_map *library, RkSymbols symbols,
                          const Elf64_Sym *symbol)
{
    const char *name = symbols.names + symbol->st_name;
    void *wrapper = rk_find_symbol(agent, name, NULL), *next = wrapper ? rk_find_next(name, NULL) : NULL;
    if (object_at(next) != library || !is_to_divert(name))
        return NULL;
    if ((uintptr_t)next == library->l_addr + symbol->st_value)
        return wrapper;
    const char *version = rk_symbol_version(library, symbol - symbols.first);
    return version ? rk_find_symbol(agent, name, version) : NULL;
}

static void divert_library(const struct link_map *agent, const struct link_map *library)
{
    RkSymbols symbols = rk_dynamic_symbols(library);
    for (Elf64_Sym *symbol = symbols.first; symbol < symbols.end; symbol++) {
        if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        void *wrapper = find_wrapper(agent, library, symbols, symbol);
        if (!wrapper)
            continue;
        if (diversion_count == MOST_DIVERSIONS) {
            has_failed = true;
            return;
        }
        diversions[diversion_count].wrapper = wrapper;
        diversions[diversion_count].real = (void *)(library->l_addr + symbol->st_value);
        diversion_count++;
        Elf64_Addr value = (Elf64_Addr)wrapper - library->l_addr;
        has_failed |= !rk_overwrite(&symbol->st_value, &value, sizeof value);
    }
}

// A callback of dl_iterate_phdr, for its lock: no library is unloaded meanwhile, and no other thread does the same.
static int divert_all(struct dl_phdr_info *first __attribute__((unused)), size_t size __attribute__((unused)),
                      void *data __attribute__((unused)))
{
    const struct link_map *agent = object_at(diversions), *done[MOST_LIBRARIES];
    size_t done_count = 0;
    rk_undo_diversion = undo_diversion;
    RkSymbols exports = agent && !is_diverted ? rk_dynamic_symbols(agent) : (RkSymbols){0};
    for (const Elf64_Sym *symbol = exports.first; symbol != exports.end; symbol++) {
        const char *name = exports.names + symbol->st_name;
        bool is_wrapper =
            symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && is_to_divert(name);
        const struct link_map *library = is_wrapper ? object_at(rk_find_next(name, NULL)) : NULL;
        for (size_t i = 0; i < done_count; i++)
            library = done[i] == library ? NULL : library;
        if (library && done_count < MOST_LIBRARIES)
            divert_library(agent, done[done_count++] = library);
    }
    is_diverted = true;
    return 1;
}

// The kinds of call that have another wrapper, such as jemalloc's malloc, between the agent and libc.
static unsigned traces_left_out(void)
{
    static const struct {
        const char *name;
        unsigned traces;
    } probes[] = {{"malloc", RK_TRACE_HEAP}, {"open", RK_TRACE_IO},
                  {"read", RK_TRACE_IO},     {"write", RK_TRACE_IO},
                  {"connect", RK_TRACE_IO},  {"pthread_mutex_lock", RK_TRACE_SYNC | RK_TRACE_DEADLOCK}};
    const struct link_map *libc = object_at(rk_find_next("gnu_get_libc_version", NULL));
    unsigned traces = has_failed ? ~0U : 0;
    for (size_t i = 0; i < sizeof probes / sizeof probes[0]; i++)
        traces |= object_at(rk_find_next(probes[i].name, NULL)) == libc ? 0 : probes[i].traces;
    return traces;
}

static bool is_libc(const char *path)
{
    for (const char *at = path; *at; at++)
        path = *at == '/' ? at + 1 : path;
    return rk_after_prefix(path, "libc.so");
}

static void before_loading(const char *path, int flags)
{
    if (!path || !rk_recorder_lives() || !((flags & RTLD_DEEPBIND) || is_libc(path)))
        return;
    if (!is_diverted)
        dl_iterate_phdr(divert_all, NULL);
    if ((flags & RTLD_DEEPBIND) && rk_process->traces)
        rk_report_bypass(RK_BYPASS_DEEP_BINDING, traces_left_out());
}

// Before glibc 2.34, a program may lack libdl.
static void *load_nothing(void)
{
    return NULL;
}

void *rk_before_dlopen(const char *path, int flags)
{
    before_loading(path, flags);
    return RK_NEXT(dlopen) && next_dlopen.address ? next_dlopen.address : (void *)load_nothing;
}

// Another namespace has a libc of its own, and no agent.
void *rk_before_dlmopen(Lmid_t namespace, const char *path, int flags)
{
    if (namespace == LM_ID_BASE)
        before_loading(path, flags);
    else
        rk_report_bypass(RK_BYPASS_NAMESPACE, ~0U);
    return RK_NEXT(dlmopen) && next_dlmopen.address ? next_dlmopen.address : (void *)load_nothing;
}
