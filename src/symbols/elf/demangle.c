#include "symbols/elf/demangle.h"

#include "symbols/elf/outlined.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

// libiberty's stack grows with the mangled name, and back-references let a short one stand for gigabytes.
enum { MAX_MANGLED = 4096, MAX_DEMANGLED = 1 << 16 };

typedef int Demangler(const char *name, int options, demangle_callbackref append, void *output);

typedef struct {
    GString *text;
    jmp_buf too_long;
} Output;

static void append(const char *piece, size_t size, void *data)
{
    Output *output = data;
    if (output->text->len + size > MAX_DEMANGLED)
        longjmp(output->too_long, 1);
    g_string_append_len(output->text, piece, size);
}

static bool run(Demangler *demangler, const char *name, int options, GString *text)
{
    Output output = {.text = g_string_truncate(text, 0)};
    if (setjmp(output.too_long))
        return false;
    return demangler(name, options, append, &output);
}

static bool demangle(const char *name, RkNameStyle style, GString *text)
{
    if ((!g_str_has_prefix(name, "_Z") && !g_str_has_prefix(name, "_R")) || strlen(name) > MAX_MANGLED)
        return false;
    // Rust goes first: its legacy names are also well-formed C++ names.
    if (run(rust_demangle_callback, name, 0, text))
        return true;
    int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT | (style == RK_NAME_LONG ? DMGL_PARAMS : 0);
    if (!run(cplus_demangle_v3_callback, name, options, text))
        return false;

    // libiberty drops a suffix with the parameters, which would give a part of a function the name of the whole.
    const char *suffix = strchr(name, '.');
    if (suffix && style == RK_NAME_SHORT)
        g_string_append_printf(text, " [clone %s]", suffix);
    return true;
}

char *rk_demangle(const char *symbol, RkNameStyle style)
{
    if (style == RK_NAME_MANGLED)
        return g_strdup(symbol);
    const char *outlined = rk_outlined_suffix(symbol);
    size_t length = outlined ? (size_t)(outlined - symbol) : strcspn(symbol, "@");
    g_autofree char *name = g_strndup(symbol, length);
    g_autoptr(GString) text = g_string_new(NULL);
    if (outlined) {
        g_autofree char *label = rk_outlined_label(outlined);
        return g_strconcat(demangle(name, style, text) ? text->str : name, length ? " " : "", label, NULL);
    }
    return demangle(name, style, text) ? g_strconcat(text->str, symbol + length, NULL) : g_strdup(symbol);
}

static bool is_base_variant(const char *symbol)
{
    return is_gnu_v3_mangled_ctor(symbol) == gnu_v3_base_object_ctor ||
           is_gnu_v3_mangled_dtor(symbol) == gnu_v3_base_object_dtor;
}

char *rk_base_variant(const char *symbol)
{
    if (!g_str_has_prefix(symbol, "_Z") || strlen(symbol) > MAX_MANGLED)
        return NULL;
    // Only a parser can tell which "C1" is the variant, so each is tried.
    for (const char *at = symbol; (at = strpbrk(at + 1, "CD"));) {
        if (!at[1] || !strchr("1245", at[1]) || !at[2] || !strchr("EIB", at[2]))
            continue;
        g_autofree char *variant = g_strdup(symbol);
        variant[at + 1 - symbol] = '2';
        if (is_base_variant(variant))
            return is_base_variant(symbol) ? g_strdup(symbol) : g_steal_pointer(&variant);
    }
    return NULL;
}
