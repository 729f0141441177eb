#include "collect/tracers/heap/call_origin.h"

#include "collect/tracers/heap/runtime_owned.h"

#include <netdb.h>

enum { SEEN = 1, RUNTIME = 2, SHORTENED = 4, RESOLVER = 8 };

struct RkHeapCallers {
    GArray *flags;     // of uint8_t, by stack
    GArray *shortened; // of uint32_t, likewise
    RkRuntimeOwned *runtime_owned;
};

RkHeapCallers *rk_heap_callers_new(void)
{
    RkHeapCallers *callers = g_new(RkHeapCallers, 1);
    *callers = (RkHeapCallers){g_array_new(false, true, 1), g_array_new(false, true, sizeof(uint32_t)),
                               rk_runtime_owned_new()};
    return callers;
}

void rk_heap_callers_free(RkHeapCallers *callers)
{
    rk_runtime_owned_free(callers->runtime_owned);
    g_array_unref(callers->shortened);
    g_array_unref(callers->flags);
    g_free(callers);
}

static RkModule *module_at(const RkTraceEvent *event, size_t frame)
{
    return event->modules[rk_frame_object(event->walk->frames[frame])];
}

static const char *symbol_at(const RkTraceEvent *event, size_t frame)
{
    RkModule *module = module_at(event, frame);
    return (module ? rk_module_symbol(module, rk_frame_address(event->walk->frames[frame])) : NULL) ?: "";
}

static bool is_operator(const char *symbol)
{
    return g_str_has_prefix(symbol, "_Znwm") || g_str_has_prefix(symbol, "_Znam") ||
           g_str_has_prefix(symbol, "_ZdlPv") || g_str_has_prefix(symbol, "_ZdaPv");
}

// Only the frames within the program's last call count: what a callback or a constructor allocates is the program's.
// Returns RUNTIME, RESOLVER or 0.
static unsigned find_owner(RkRuntimeOwned *runtime_owned, const RkTraceEvent *event, size_t depth)
{
    // The exception pool of a libstdc++ that is linked into the program.
    if (depth > 0 && g_str_equal(symbol_at(event, depth - 1), "_GLOBAL__sub_I_eh_alloc.cc"))
        return RUNTIME;
    bool is_copy = false;
    for (size_t frame = depth; frame-- > 0;) {
        if (rk_is_agent_frame(event->walk, frame))
            continue;
        RkCodeRole role =
            rk_runtime_owned_role(runtime_owned, module_at(event, frame), rk_frame_address(event->walk->frames[frame]));
        if (role == RK_CODE_COPIER)
            is_copy = true;
        else if (role == RK_CODE_RESOLVER)
            return is_copy ? 0 : RESOLVER; // the copy is of the canonical name
        else if (role != RK_CODE_RUNTIME && !(role == RK_CODE_OPENER && frame == depth - 1))
            return role == RK_CODE_PROGRAM ? 0 : RUNTIME;
    }
    return 0;
}

// The functions under getaddrinfo have no exported names, so its results are known by their size.
static bool is_address_info(uint64_t size)
{
    return size == sizeof(struct addrinfo) + sizeof(struct sockaddr_in) ||
           size == sizeof(struct addrinfo) + sizeof(struct sockaddr_in6);
}

static bool is_runtime(unsigned flags, const RkHeapRecord *record)
{
    if (G_LIKELY(!(flags & RESOLVER) && record->owner == RK_OWNER_BY_STACK))
        return flags & RUNTIME;
    if (record->owner == RK_OWNER_PROGRAM && record->action == RK_HEAP_ALLOCATE)
        return false;
    return record->owner == RK_OWNER_RUNTIME || (flags & RUNTIME) ||
           ((flags & RESOLVER) && !is_address_info(record->size));
}

__attribute__((noinline)) static void examine(RkHeapCallers *callers, const RkTraceEvent *event)
{
    size_t depth = event->walk->depth;
    while (depth > 0 &&
           (rk_is_agent_frame(event->walk, depth - 1) || (depth > 1 && is_operator(symbol_at(event, depth - 1)))))
        depth--;
    uint32_t stack = depth ? event->walk->stacks[depth - 1] : 0;
    g_array_set_size(callers->flags, MAX(callers->flags->len, event->stack + 1));
    g_array_set_size(callers->shortened, callers->flags->len);
    g_array_index(callers->shortened, uint32_t, event->stack) = stack;
    g_array_index(callers->flags, uint8_t, event->stack) =
        SEEN | find_owner(callers->runtime_owned, event, depth) | (stack != event->stack ? SHORTENED : 0);
}

RkHeapCaller rk_heap_caller(RkHeapCallers *callers, const RkTraceEvent *event, const RkHeapRecord *record)
{
    if (event->stack >= callers->flags->len || !g_array_index(callers->flags, uint8_t, event->stack))
        examine(callers, event);
    unsigned flags = g_array_index(callers->flags, uint8_t, event->stack);
    return (RkHeapCaller){flags & SHORTENED ? g_array_index(callers->shortened, uint32_t, event->stack) : event->stack,
                          is_runtime(flags, record), flags & RESOLVER};
}
