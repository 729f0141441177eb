// GLib's header, and the few of its functions that came after 2.66, the oldest version that Reckon builds with.
#pragma once
#pragma GCC system_header

#include_next <glib.h>
#include <stdlib.h>
#include <string.h>

#define g_memdup2 rk_memdup
static inline void *rk_memdup(const void *bytes, size_t size)
{
    return bytes && size ? memcpy(g_malloc(size), bytes, size) : NULL;
}

#define g_steal_fd rk_steal_fd
static inline int rk_steal_fd(int *owner)
{
    int fd = *owner;
    *owner = -1;
    return fd;
}

// `old` is not empty. A `limit` of 0 is none.
#define g_string_replace rk_string_replace
static inline void rk_string_replace(GString *text, const char *old, const char *replacement, unsigned limit)
{
    if (!strstr(text->str, old))
        return;
    g_auto(GStrv) parts = g_strsplit(text->str, old, limit ? (int)limit + 1 : 0);
    g_autofree char *joined = g_strjoinv(replacement, parts);
    g_string_assign(text, joined);
}

#define g_aligned_free free
#define g_aligned_alloc rk_aligned_alloc
static inline void *rk_aligned_alloc(size_t count, size_t size, size_t alignment)
{
    void *memory = NULL;
    if (!g_size_checked_mul(&size, size, count) || posix_memalign(&memory, alignment, size) != 0)
        g_error("failed to allocate %zu bytes", size);
    return memory;
}
