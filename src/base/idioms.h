// What C makes every layer write again and again.
#pragma once

#include <stdarg.h>
#include <stdint.h>

// A compound literal's value on the heap, for g_free.
#define RK_NEW(...)                                               \
    ({                                                            \
        __typeof__(__VA_ARGS__) *made_ = g_malloc(sizeof *made_); \
        *made_ = __VA_ARGS__;                                     \
        made_;                                                    \
    })

// Two arguments of a call: an array of the values, which are evaluated once, and its length.
#define RK_LIST(Type, ...) (Type[]){__VA_ARGS__}, G_N_ELEMENTS(((Type[]){__VA_ARGS__}))

// In a function whose last parameters are `format, ...`: the text that they make, for g_free.
#define RK_FORMATTED(format)                                \
    ({                                                      \
        va_list arguments_;                                 \
        va_start(arguments_, format);                       \
        char *text_ = g_strdup_vprintf(format, arguments_); \
        va_end(arguments_);                                 \
        text_;                                              \
    })

// For an interface whose pointers cannot be const, such as a GLib container's or a callback's data. Nothing may be
// changed through the result. -Wcast-qual forbids any other way.
static inline void *rk_unconst(const void *pointer)
{
    return (void *)(uintptr_t)pointer;
}
