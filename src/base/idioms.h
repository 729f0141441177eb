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
// changed through the result, but its owner may free it.
static inline void *rk_unconst(const void *pointer)
{
    return (void *)(uintptr_t)pointer;
}

// -1, 0 or 1. Several keys are joined by `?:`.
#define RK_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

// Defines `name`, which sorts values of `Type` by one member, the least first.
#define RK_DEFINE_ORDER(name, Type, member)                                      \
    static int name(const void *a, const void *b)                                \
    {                                                                            \
        return RK_COMPARE(((const Type *)a)->member, ((const Type *)b)->member); \
    }

// Hands `problem` over to `error`, and gives false.
#define RK_PASS_ON(error, problem) (g_propagate_error(error, problem), 0)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names

// Loops in which `item` points to each element of a GArray, or is each element of a GPtrArray. The array must not
// change its length meanwhile.
#define RK_EACH(Type, item, array) \
    for (Type *item = (Type *)(array)->data; (array)->len && item < (Type *)(array)->data + (array)->len; item++)
#define RK_EACH_POINTER(Type, item, array)                                                                   \
    for (Type * item, *const *item##_at = (Type *const *)(array)->pdata;                                     \
         (array)->len && item##_at < (Type *const *)(array)->pdata + (array)->len && (item = *item##_at, 1); \
         item##_at++)

// For a function `get(..., &count)` that lends an array: the count, and a loop like RK_EACH.
#define RK_COUNT_OF(get, ...)                     \
    ({                                            \
        size_t count_ = 0;                        \
        get(__VA_ARGS__ __VA_OPT__(, ) & count_); \
        count_;                                   \
    })
#define RK_EACH_OF(item, get, ...)                                                                                  \
    for (__typeof__(RK_FIRST_OF(get, __VA_ARGS__)) item = RK_FIRST_OF(get, __VA_ARGS__),                            \
                                                   item##_end = item ? item + RK_COUNT_OF(get, __VA_ARGS__) : NULL; \
         item != item##_end; item++)
#define RK_FIRST_OF(get, ...) get(__VA_ARGS__ __VA_OPT__(, ) & (size_t){0})

// NOLINTEND(bugprone-macro-parentheses)
