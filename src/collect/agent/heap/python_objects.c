// CPython cuts its small objects from arenas of its own, where the wrappers of malloc cannot see them. So this wraps
// its allocator, through the hooks that tracemalloc uses too. Every block still comes from where it would have.
#include "collect/agent/heap/allocator.h"

#include "collect/agent/process/process_calls.h"
#include "collect/agent/stacks/own_stack.h"
#include "collect/runtimes/vm.h"
#include "collect/shared/preload.h"

enum { PYMEM_DOMAIN_MEM = 1, PYMEM_DOMAIN_OBJ, MOST_HOOKS = 32 };

// PyMemAllocatorEx
typedef struct {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *old, size_t size);
    void (*free)(void *context, void *block);
} Allocator;

static Allocator originals[MOST_HOOKS];
static size_t hook_count;

// Set while the program is Python itself, and has yet to finalize.
static int (*is_finalizing)(void);
static int (*at_exit)(void (*function)(void));

static void resume_tracing(void)
{
    rk_process->traces |= rk_process->image && !rk_has_withdrawn ? RK_TRACE_HEAP : 0;
}

// Finalization frees all that the script has kept, just before the process ends. The trace leaves that out, so those
// blocks are leaks, as a C program's would be. What the libraries' destructors free afterwards still counts.
static inline void watch_for_finalization(void)
{
    if (!is_finalizing || !is_finalizing())
        return;
    is_finalizing = NULL;
    if (rk_traces(RK_TRACE_HEAP) && at_exit(resume_tracing) == 0)
        rk_process->traces &= ~RK_TRACE_HEAP;
}

static void *traced_malloc(void *original, size_t size)
{
    const Allocator *next = original;
    return RK_ALLOCATE(next->malloc(next->context, size), size);
}

static void *traced_calloc(void *original, size_t count, size_t size)
{
    const Allocator *next = original;
    return RK_ALLOCATE(next->calloc(next->context, count, size), rk_array_size(count, size));
}

static void *traced_realloc(void *original, void *old, size_t size)
{
    const Allocator *next = original;
    return RK_REALLOCATE(next->realloc(next->context, old, size), old, size);
}

static void traced_free(void *original, void *block)
{
    const Allocator *next = original;
    watch_for_finalization();
    bool was_inside = rk_inside_allocator;
    if (rk_traces_heap_call())
        rk_heap_freeing(block);
    rk_inside_allocator = true;
    next->free(next->context, block);
    rk_inside_allocator = was_inside;
}

static bool is_program_python(void)
{
    const char *name = rk_program_path;
    for (const char *at = name; *at; at++)
        name = *at == '/' ? at + 1 : name;
    return rk_after_prefix(name, "python");
}

static bool is_known_python(const void *code)
{
    struct dl_find_object found;
    RkImage image;
    RkVm vm;
    if (_dl_find_object((void *)code, &found) != 0)
        return false;
    rk_describe_image(&image, &found);
    return rk_vm_recognize(&vm, &image) && !vm.refusal;
}

// The loader's lock is held, or there is one thread.
void rk_heap_meet_object(const struct link_map *object)
{
    void (*get)(int, Allocator *) = rk_find_symbol(object, "PyMem_GetAllocator", NULL);
    void (*set)(int, Allocator *) = get ? rk_find_symbol(object, "PyMem_SetAllocator", NULL) : NULL;
    if (!set || !is_known_python(set))
        return;
    for (int domain = PYMEM_DOMAIN_MEM; domain <= PYMEM_DOMAIN_OBJ && hook_count < MOST_HOOKS; domain++) {
        Allocator *original = &originals[hook_count];
        get(domain, original);
        if (original->malloc == traced_malloc)
            return;
        hook_count++;
        set(domain, &(Allocator){original, traced_malloc, traced_calloc, traced_realloc, traced_free});
    }
    if (is_program_python() && rk_is_permanent_object(object) && (at_exit = rk_find_symbol(object, "Py_AtExit", NULL)))
        is_finalizing =
            rk_find_symbol(object, "Py_IsFinalizing", NULL) ?: rk_find_symbol(object, "_Py_IsFinalizing", NULL);
}

static void meet_first_objects(bool is_forked)
{
    for (const struct link_map *object = _r_debug.r_map; object && !is_forked && rk_traces(RK_TRACE_HEAP);
         object = object->l_next)
        rk_heap_meet_object(object);
}
RK_AT_START(meet_first_objects);
