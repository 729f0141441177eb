// Chooses, as a program starts, what is to be wrapped besides the malloc family.
#include "collect/agent/heap/allocator.h"
#include "collect/agent/stacks/own_stack.h"

// A program says by this symbol that its malloc only passes calls on to the next, which is the agent's.
static bool is_malloc_a_wrapper(void)
{
    if (dlsym(RTLD_DEFAULT, "reckon_malloc_is_wrapper"))
        return true;
    dlerror(); // or the program would find this failure there
    return false;
}

// A program that only takes malloc's address has an undefined symbol for it, with a value.
static bool has_own_malloc(void)
{
    Dl_info first, agent;
    const ElfW(Sym) *symbol = NULL;
    return dladdr1(dlsym(RTLD_DEFAULT, "malloc"), &first, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
           symbol->st_shndx != SHN_UNDEF && dladdr((void *)has_own_malloc, &agent) &&
           first.dli_fbase != agent.dli_fbase && !is_malloc_a_wrapper();
}

static void start_heap(bool is_forked)
{
    rk_start_heap_sampling();
    if (is_forked)
        return;
    const struct link_map *allocator = rk_find_allocator();
    if (!allocator || !rk_traces(RK_TRACE_HEAP)) {
        rk_withdraw_operators();
    } else {
        rk_allocator_library = allocator->l_ld;
        rk_trace_extensions(allocator);
    }
    if (rk_traces(RK_TRACE_HEAP) && has_own_malloc())
        rk_heap_report(RK_HEAP_OWN_MALLOC, NULL, 0, false);
}
RK_AT_START(start_heap);
