#include "collect/tracers/race/tsan_frames.h"

#include "collect/base/procfs.h"
#include "symbols/elf/demangle.h"

#include <inttypes.h>
#include <sys/stat.h>

enum { SMALLEST_PAGE = 4096 };

struct RkTsanFrames {
    RkModules *modules;
    pid_t pid;
    GHashTable *by_path;
};

RkTsanFrames *rk_tsan_frames_new(RkModules *modules, pid_t pid)
{
    return RK_NEW((RkTsanFrames){modules, pid, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)});
}

void rk_tsan_frames_free(RkTsanFrames *known)
{
    g_hash_table_unref(known->by_path);
    g_free(known);
}

// While the process lives, it tells which file it has, even if that has been replaced.
static uint64_t find_inode(pid_t pid, const RkTsanFrame *frame)
{
    g_autoptr(GArray) mappings = rk_proc_mappings(pid);
    RK_EACH (const RkMapping, mapping, mappings)
        if (frame->address >= mapping->start && frame->address < mapping->end &&
            g_str_has_prefix(mapping->path, frame->path))
            return mapping->inode;
    struct stat status;
    return stat(frame->path, &status) == 0 ? status.st_ino : 0;
}

static RkModule *find_module(RkTsanFrames *known, const RkTsanFrame *frame)
{
    RkModule *module = frame->path ? g_hash_table_lookup(known->by_path, frame->path) : NULL;
    if (module || !frame->path)
        return module;
    RkModuleQuery query = {known->pid, frame->path, frame->address, .inode = find_inode(known->pid, frame)};
    module = rk_modules_find(known->modules, &query);
    g_hash_table_insert(known->by_path, g_strdup(frame->path), module);
    return module;
}

// NULL unless the code is ThreadSanitizer's. Otherwise the function that it stands in for, or "".
static const char *sanitizer_call(RkModule *module, uint64_t address)
{
    static const char *const wrappers[] = {"__interceptor_", "___interceptor_", "_Znw", "_Zna", "_Zdl", "_Zda"};
    static const char *const internals[] = {"__tsan_", "__sanitizer_", "_ZN6__tsan", "_ZN11__sanitizer"};
    RkBinary *binary = module ? rk_module_binary(module) : NULL;
    if (!binary || !rk_binary_defines(binary, "__tsan_init"))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(wrappers); i++) {
        if (!rk_binary_has_alias(binary, address, wrappers[i]))
            continue;
        const char *symbol = rk_binary_symbol_at(binary, address), *mark = strstr(symbol, "interceptor_");
        return mark ? strchr(mark, '_') + 1 : symbol;
    }
    // Newer clangs call __tsan_memset for memset, and so on.
    const char *name = rk_binary_symbol_at(binary, address);
    if (name && g_str_has_prefix(name, "__tsan_mem"))
        return name + strlen("__tsan_");
    for (size_t i = 0; i < G_N_ELEMENTS(internals); i++)
        if (rk_binary_has_alias(binary, address, internals[i]))
            return "";
    return strstr(rk_module_path(module), "/libtsan.so") ? "" : NULL;
}

// Lines in a row with one address are inlined functions, or recursive calls, or both.
static size_t count_calls(RkModule *module, const RkTsanFrame *frame, size_t lines)
{
    RkBinary *binary = module && lines > 1 && frame->has_source ? rk_module_binary(module) : NULL;
    if (!binary)
        return lines;
    g_autoptr(GArray) inlined = g_array_new(FALSE, TRUE, sizeof(RkSourceFrame));
    rk_binary_resolve(binary, frame->offset, inlined);
    return MAX(lines / inlined->len, 1);
}

RkTsanStack rk_tsan_stack(RkTsanFrames *known, const GArray *frames)
{
    const RkTsanFrame *all = (const RkTsanFrame *)frames->data, *innermost = NULL;
    const char *call = NULL;
    RkTsanStack result = {0};
    for (size_t end = frames->len, start; end > 0; end = start) {
        const RkTsanFrame *frame = &all[end - 1];
        for (start = end - 1; start > 0 && all[start - 1].address == frame->address;)
            start--;
        RkModule *module = find_module(known, frame);
        const char *sanitizers = sanitizer_call(module, frame->offset);
        if (sanitizers) {
            call = call ?: sanitizers;
            continue;
        }
        uint32_t parent = result.stack;
        for (size_t calls = count_calls(module, frame, end - start); calls > 0; calls--)
            result.stack = rk_modules_extend(known->modules, result.stack, module,
                                             module ? rk_frame(0, frame->offset) : RK_FRAME_UNKNOWN_CODE);
        if (result.stack != parent) {
            call = NULL;
            innermost = module ? frame : NULL;
        } else if (parent) {
            // The agent has wrapped a call, and ThreadSanitizer has noted the wrapper in place of its caller.
            result.stack = rk_modules_extend(known->modules, parent, NULL, RK_FRAME_UNKNOWN_CODE);
            innermost = NULL;
        }
    }
    result.call = call && *call ? rk_demangle(call, RK_NAME_SHORT) : NULL;
    result.module = innermost ? find_module(known, innermost) : NULL;
    result.address = innermost ? innermost->offset : 0;
    return result;
}

void rk_tsan_stack_clear(RkTsanStack *stack)
{
    g_free(stack->call);
}

char *rk_tsan_global_name(RkTsanFrames *known, const char *object, uint64_t offset)
{
    GHashTableIter modules;
    g_hash_table_iter_init(&modules, known->by_path);
    for (void *path, *module; g_hash_table_iter_next(&modules, &path, &module);)
        if (g_str_equal(strrchr(path, '/') + 1, object))
            return rk_module_data_name(module, offset);
    return g_strdup_printf("%s+0x%" PRIx64, object, offset);
}

char *rk_tsan_global_at(RkTsanFrames *known, const GArray *frames, uint64_t address)
{
    for (size_t i = 0; i < frames->len; i++) {
        const RkTsanFrame *frame = &g_array_index(frames, RkTsanFrame, i);
        RkModule *module = find_module(known, frame);
        // The offset is one instruction before the address, and a file is loaded at a multiple of the page size.
        uint64_t in_file = address - (frame->address - frame->offset) / SMALLEST_PAGE * SMALLEST_PAGE;
        if (module && rk_module_part(module, in_file) != RK_MODULE_OUTSIDE)
            return rk_module_data_name(module, in_file);
    }
    return NULL;
}
