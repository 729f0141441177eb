// C++ and Rust names, as people read them.
#pragma once

typedef enum {
    RK_NAME_LONG,  // with parameters
    RK_NAME_SHORT, // without
    RK_NAME_MANGLED,
} RkNameStyle;

// The caller frees the result with g_free. A name that is not mangled comes back as it is; "@plt" is kept.
// The body of an OpenMP directive in `f` is "f [OpenMP body 0]".
char *rk_demangle(const char *symbol, RkNameStyle style);

// A C++ constructor or destructor is mangled in several variants (C1, C2, C4), and debug information picks any of them.
// Returns the C2 or D2 variant, which the caller frees; or NULL for a deleting destructor and for any other function.
char *rk_base_variant(const char *symbol);
