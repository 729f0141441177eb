// Wrapping a function of libc, and finding the definition that the wrapper hides.
#pragma once

#include "collect/agent/base/newer_libc.h"

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>

// A function of libc that the agent stands in for.
#define RK_EXPORT __attribute__((visibility("default")))

// The definition that a wrapper hides, in its default version. The constructor looks each one up; a wrapper that runs
// earlier, or whose library comes later, does so itself. Where no library has one, the call gives -1 and ENOSYS.
// For a function of blocking_calls.c it is the wrapper there, which leads on.
typedef struct {
    const char *name;
    void *address;
} RkNext;
#define RK_DECLARE_NEXT(function)                                                                                    \
    extern long rk_timed_##function(long, long, long, long, long, long) __attribute__((weak, visibility("hidden"))); \
    static RkNext next_##function                                                                                    \
        __attribute__((used, section("rk_next"), aligned(16))) = {#function, rk_timed_##function}
#define RK_NEXT(function) ((__typeof__(&(function)))(next_##function.address ?: rk_resolve_next(&next_##function)))
#define RK_HAS_NEXT(function) (RK_NEXT(function) && next_##function.address)

// The head of a DT_GNU_HASH table. The buckets follow the filter, and the chains follow those.
typedef struct {
    uint32_t bucket_count, first_symbol, filter_size, filter_shift;
    uint64_t filter[];
} RkGnuHash;

// An entry of the object's dynamic section, or 0.
uint64_t rk_dynamic_value(const struct link_map *object, Elf64_Sxword tag);
void *rk_dynamic_pointer(const struct link_map *object, Elf64_Sxword tag);

// The name of a dynamic symbol's version, or NULL.
const char *rk_symbol_version(const struct link_map *object, size_t index);

// A definition in one object, or in the first after this library that has one; else NULL. A `version` of NULL asks
// for the default one.
void *rk_find_symbol(const struct link_map *object, const char *name, const char *version);
void *rk_find_next(const char *name, const char *version);

void *rk_resolve_next(RkNext *next);

// deep_binding.c may point a library's symbol at the agent's wrapper, and first sets `rk_undo_diversion`. This gives
// what such a symbol was, and any other address as it is.
void *rk_wrapped_function(void *address);
extern void *(*_Atomic rk_undo_diversion)(void *address) __attribute__((visibility("hidden")));
