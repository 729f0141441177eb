// The endings that compilers add to a function's name. Others, such as OpenMP's "._omp_fn.0", are part of the name.
#pragma once

#include <stddef.h>

typedef enum {
    RK_SUFFIX_NONE,
    RK_SUFFIX_CLONE,  // a piece or a special copy of the function: ".cold", ".part.0", ".isra.0"
    RK_SUFFIX_RENAME, // the function itself, kept apart from others of its name: ".llvm.123", ".lto_priv.0"
} RkSuffix;

// Takes the last suffix, if there is one, off the first `*length` bytes of `name`.
RkSuffix rk_suffix_remove(const char *name, size_t *length);

// The length of `name` without any suffix or "@VERSION".
size_t rk_plain_name_length(const char *name);
