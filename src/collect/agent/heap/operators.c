// C++'s new and delete. The standard library's call malloc and free, and need nothing from here; jemalloc and tcmalloc
// bring their own, which do not.
//
// An exception passes through these wrappers, so they leave no state behind that it would have to undo.
#include "collect/agent/base/linking.h"
#include "collect/agent/heap/allocator.h"
#include "collect/shared/preload.h"

#include <errno.h>
#include <stdlib.h>

// Every form takes up to three words. What follows the size or the block is passed on unread.
typedef void *Block;
typedef Block New(size_t size, size_t second, size_t third);
typedef void Delete(void *block, size_t second, size_t third);

// A C program with an allocator that has no operators may load a C++ library later. The wrappers then do what that
// library's would.
static char no_operator;

static void *find_next(void *_Atomic *cache, const char *name)
{
    void *next = atomic_load_explicit(cache, memory_order_relaxed);
    if (next)
        return next;
    int error = errno;
    bool was_inside = rk_inside_allocator;
    rk_inside_allocator = true; // a failure allocates its message
    next = dlsym(RTLD_NEXT, name);
    if (!next) {
        dlerror();
        dlerror(); // frees the message
        next = &no_operator;
    }
    rk_inside_allocator = was_inside;
    errno = error;
    *cache = next;
    return next;
}

// Only the C++ library can call the new-handler and throw.
static New *find_in_library(const char *name)
{
    static const char *const libraries[] = {"libstdc++.so.6", "libc++abi.so.1"};
    for (size_t i = 0; i < sizeof libraries / sizeof libraries[0]; i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD);
        if (library)
            return (New *)dlsym(library, name);
    }
    return NULL;
}

enum { ALIGNED = 1, NOTHROW = 2 };

static void *new_by_malloc(const char *name, int form, size_t size, size_t second, size_t third)
{
    void *block = form & ALIGNED ? aligned_alloc(second, size ?: 1) : malloc(size ?: 1);
    if (block)
        return block;
    New *library_new = find_in_library(name);
    if (!library_new && !(form & NOTHROW))
        abort();
    return library_new ? library_new(size, second, third) : NULL;
}

static inline void *call_new(void *next, const char *name, int form, size_t size, size_t second, size_t third)
{
    if (next == &no_operator) {
        void *block = new_by_malloc(name, form, size, second, third);
        RK_KEEP_FRAME();
        return block;
    }
    if (!rk_traces(RK_TRACE_HEAP) || !rk_is_in_allocator(next))
        return ((New *)next)(size, second, third);
    rk_last_allocated = NULL;
    void *block = ((New *)next)(size, second, third);
    if (block != rk_last_allocated)
        rk_heap_allocated(block, size);
    return block;
}

static inline void call_delete(void *next, void *block, size_t second, size_t third)
{
    if (next == &no_operator) {
        free(block);
    } else if (!rk_traces(RK_TRACE_HEAP) || !rk_is_in_allocator(next)) {
        ((Delete *)next)(block, second, third);
    } else {
        rk_heap_freeing(block);
        rk_being_freed = block;
        ((Delete *)next)(block, second, third);
        rk_being_freed = NULL;
    }
}

#define WRAP_NEW(name, form)                                                        \
    RK_EXPORT Block name(size_t size, size_t second, size_t third)                  \
    {                                                                               \
        static void *_Atomic next;                                                  \
        return call_new(find_next(&next, #name), #name, form, size, second, third); \
    }

#define WRAP_DELETE(name)                                           \
    RK_EXPORT void name(void *block, size_t second, size_t third)   \
    {                                                               \
        static void *_Atomic next;                                  \
        call_delete(find_next(&next, #name), block, second, third); \
    }

// For one object (nw, dl), and for an array (na, da).
#define WRAP_OPERATORS(new, delete)                                      \
    WRAP_NEW(_Z##new##m, 0)                                              \
    WRAP_NEW(_Z##new##mRKSt9nothrow_t, NOTHROW)                          \
    WRAP_NEW(_Z##new##mSt11align_val_t, ALIGNED)                         \
    WRAP_NEW(_Z##new##mSt11align_val_tRKSt9nothrow_t, ALIGNED | NOTHROW) \
    WRAP_DELETE(_Z##delete##Pv)                                          \
    WRAP_DELETE(_Z##delete##Pvm)                                         \
    WRAP_DELETE(_Z##delete##PvRKSt9nothrow_t)                            \
    WRAP_DELETE(_Z##delete##PvSt11align_val_t)                           \
    WRAP_DELETE(_Z##delete##PvmSt11align_val_t)                          \
    WRAP_DELETE(_Z##delete##PvSt11align_val_tRKSt9nothrow_t)

WRAP_OPERATORS(nw, dl)
WRAP_OPERATORS(na, da)

// The loader passes over a symbol whose value is 0. What it has bound already still comes through the wrappers.
void rk_withdraw_operators(void)
{
    struct dl_find_object agent;
    if (_dl_find_object(&no_operator, &agent) != 0)
        return;
    RkSymbols symbols = rk_dynamic_symbols(agent.dlfo_link_map);
    Elf64_Sym changed[symbols.end - symbols.first];
    for (size_t i = 0; i < sizeof changed / sizeof changed[0]; i++) {
        changed[i] = symbols.first[i];
        if (rk_after_prefix(symbols.names + changed[i].st_name, "_Z"))
            changed[i].st_value = 0;
    }
    rk_overwrite(symbols.first, changed, sizeof changed);
}
