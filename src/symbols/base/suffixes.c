#include "symbols/base/suffixes.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

static const struct {
    const char *word;
    RkSuffix kind;
    bool needs_number;
} suffixes[] = {
    {".cold", RK_SUFFIX_CLONE, false},   {".part", RK_SUFFIX_CLONE, true},
    {".isra", RK_SUFFIX_CLONE, true},    {".constprop", RK_SUFFIX_CLONE, true},
    {".clone", RK_SUFFIX_CLONE, true},   {".specialized", RK_SUFFIX_CLONE, true},
    {".__part", RK_SUFFIX_CLONE, true},  {".localalias", RK_SUFFIX_RENAME, false},
    {".llvm", RK_SUFFIX_RENAME, true},   {".lto_priv", RK_SUFFIX_RENAME, true},
    {".__uniq", RK_SUFFIX_RENAME, true},
};

static size_t length_without_number(const char *name, size_t length)
{
    size_t digits = length;
    while (digits > 0 && g_ascii_isdigit(name[digits - 1]))
        digits--;
    return digits < length && digits > 1 && name[digits - 1] == '.' ? digits - 1 : length;
}

RkSuffix rk_suffix_remove(const char *name, size_t *length)
{
    if (!memchr(name, '.', *length))
        return RK_SUFFIX_NONE;
    size_t stem = length_without_number(name, *length);
    bool numbered = stem < *length;
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        size_t size = strlen(suffixes[i].word);
        if (stem > size && memcmp(name + stem - size, suffixes[i].word, size) == 0 &&
            (numbered || !suffixes[i].needs_number)) {
            *length = stem - size;
            return suffixes[i].kind;
        }
    }
    // "f.1" is a nested function, or a static one that met a namesake in link-time optimisation.
    if (numbered && !memchr(name, '.', stem)) {
        *length = stem;
        return RK_SUFFIX_RENAME;
    }
    return RK_SUFFIX_NONE;
}

size_t rk_plain_name_length(const char *name)
{
    size_t length = strcspn(name, "@");
    while (rk_suffix_remove(name, &length) != RK_SUFFIX_NONE)
        continue;
    return length;
}
