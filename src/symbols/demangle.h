// C++ and Rust names, as people read them.
#pragma once

typedef enum {
    RK_NAME_LONG,  // with parameters
    RK_NAME_SHORT, // without
    RK_NAME_MANGLED,
} RkNameStyle;

// The caller frees the result with g_free. A name that is not mangled comes back as it is; "@plt" is kept.
char *rk_demangle(const char *symbol, RkNameStyle style);
