#include "symbols/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

// NULL if `name` is not a C++ or Rust name.
static char *demangle(const char *name, int options)
{
    if (!g_str_has_prefix(name, "_Z") && !g_str_has_prefix(name, "_R"))
        return NULL;
    // Rust goes first: its legacy names are also well-formed C++ names.
    char *text = rust_demangle(name, options);
    if (text)
        return text;
    text = cplus_demangle_v3(name, options);

    // libiberty drops a suffix with the parameters, which would give an OpenMP body the name of its parent.
    const char *suffix = strchr(name, '.');
    if (text && suffix && !(options & DMGL_PARAMS)) {
        g_autofree char *bare = text;
        return g_strdup_printf("%s [clone %s]", bare, suffix);
    }
    return text;
}

char *rk_demangle(const char *symbol, RkNameStyle style)
{
    if (style == RK_NAME_MANGLED)
        return g_strdup(symbol);
    size_t length = strcspn(symbol, "@");
    g_autofree char *name = g_strndup(symbol, length);
    g_autofree char *text = demangle(name, style == RK_NAME_LONG ? DMGL_ANSI | DMGL_PARAMS : DMGL_ANSI);
    return text ? g_strconcat(text, symbol + length, NULL) : g_strdup(symbol);
}
