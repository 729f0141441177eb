#include "symbols/fixtures.h"

#include "symbols/elf/demangle.h"

#include <dlfcn.h>
#include <fcntl.h>

Suite *test_suite(void)
{
    Suite *suite = suite_create("symbols");
    add_demangle_tests(suite);
    add_name_tests(suite);
    add_plt_tests(suite);
    add_inline_tests(suite);
    add_shortcut_tests(suite);
    add_debug_file_tests(suite);
    add_damage_tests(suite);
    return suite;
}

bool have_tools(const char *tools)
{
    g_auto(GStrv) names = g_strsplit(tools, " ", -1);
    for (char **name = names; *name; name++)
        if (!has_program(*name))
            return false;
    return true;
}

char **split_lines(char *owned_text)
{
    g_autofree char *text = owned_text;
    return g_strsplit(g_strchomp(text), "\n", -1);
}

RkBinary *open_binary(const char *path, const char *debug_dir)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    const char *dirs[] = {debug_dir, NULL};
    RkBinary *binary = rk_binary_open(open(path, O_RDONLY), absolute, dirs, &error);
    ck_assert_msg(binary, "%s", error->message);
    return binary;
}

const char *libc_path(void)
{
    Dl_info info;
    ck_assert(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &info));
    return info.dli_fname;
}

static Extent parse_extent(char *owned_text, const char *what)
{
    g_autofree char *text = owned_text;
    char *rest;
    ck_assert_msg(*text, "%s is missing", what);
    uint64_t start = g_ascii_strtoull(text, &rest, 16);
    return (Extent){start, g_ascii_strtoull(rest, NULL, 16)};
}

Extent nm_symbol(const char *path, const char *pattern)
{
    return parse_extent(test_output("{ nm -Pn --defined-only %s; nm -PD --defined-only %s; true; } | "
                                    "awk '$1 ~ /^(%s)$/ { print $3, (NF > 3 ? $4 : 0) }'",
                                    path, path, pattern),
                        pattern);
}

Extent section_extent(const char *path, const char *name)
{
    return parse_extent(
        test_output("readelf -SW %s | sed 's/.*\\]//' | awk '$1 == \"%s\" { print $3, $5 }'", path, name), name);
}

GArray *resolve(RkBinary *binary, uint64_t address)
{
    GArray *frames = g_array_new(false, false, sizeof(RkSourceFrame));
    rk_binary_resolve(binary, address, frames);
    if (frames->len == 0)
        ck_abort_msg("no frame at %#" PRIx64, address);
    return frames;
}

RkSourceFrame holder(RkBinary *binary, uint64_t address)
{
    g_autoptr(GArray) frames = resolve(binary, address);
    return *frame_at(frames, 0);
}

char *all_chains(const char *path, RkBinary *binary)
{
    Extent text = section_extent(path, ".text");
    GString *chains = g_string_new("\n");
    for (uint64_t address = text.start; address < text.start + text.size; address++) {
        g_autoptr(GArray) frames = resolve(binary, address);
        g_autoptr(GString) chain = g_string_new("\n");
        for (guint i = 0; i < frames->len; i++) {
            const char *symbol = frame_at(frames, i)->symbol;
            g_autofree char *name = rk_demangle(symbol ? symbol : "?", RK_NAME_SHORT);
            g_string_append_printf(chain, "%s%s", name, i + 1 < frames->len ? " > " : "\n");
        }
        if (!strstr(chains->str, chain->str))
            g_string_append(chains, chain->str + 1);
    }
    return g_string_free(chains, false);
}
