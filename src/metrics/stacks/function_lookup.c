#include "metrics/stacks/function_lookup.h"

#include "base/idioms.h"
#include "expr/source.h"
#include "symbols/elf/demangle.h"

#include <string.h>

enum { MAX_LISTED = 20 };

G_DEFINE_QUARK(rk_lookup_error_quark, rk_lookup_error)

static const RkFunction *function_at(const RkCatalog *catalog, uint32_t function)
{
    return &rk_catalog_functions(catalog, NULL)[function];
}

static const RkObject *object_of(const RkCatalog *catalog, const RkFunction *function)
{
    return &rk_catalog_objects(catalog, NULL)[function->object];
}

static bool equal_but_for_spaces(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " \t");
        b += strspn(b, " \t");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

static bool is_called(const char *symbol, const char *name)
{
    if (equal_but_for_spaces(symbol, name))
        return true;
    g_autofree char *short_name = rk_demangle(symbol, RK_NAME_SHORT);
    if (equal_but_for_spaces(short_name, name))
        return true;
    g_autofree char *long_name = strchr(name, '(') ? rk_demangle(symbol, RK_NAME_LONG) : NULL;
    return long_name && equal_but_for_spaces(long_name, name);
}

// "sort" for "sort<int>", and "<static>@0x10" for "<static>@0x10 (<libz.so>)".
static bool is_called_loosely(const char *symbol, const char *name)
{
    g_autofree char *short_name = rk_demangle(symbol, RK_NAME_SHORT);
    if (!*name || !g_str_has_prefix(short_name, name))
        return false;
    const char *rest = short_name + strlen(name);
    int depth = 0;
    size_t length = 0;
    while (rest[length] && (depth += (rest[length] == '<') - (rest[length] == '>')) > 0)
        length++;
    return g_str_has_prefix(rest, " (<") || (length > 0 && g_str_equal(rest + length, ">"));
}

bool rk_path_ends_with(const char *path, const char *end)
{
    size_t length = strlen(path), end_length = strlen(end);
    return g_str_has_suffix(path, end) && (length == end_length || path[length - end_length - 1] == '/');
}

static bool is_in(const RkCatalog *catalog, const RkFunction *function, const char *place)
{
    return rk_path_ends_with(rk_catalog_text(catalog, function->file), place) ||
           rk_path_ends_with(rk_catalog_text(catalog, object_of(catalog, function)->path), place);
}

static int compare_functions(const void *left, const void *right, void *catalog)
{
    const RkFunction *a = function_at(catalog, *(const uint32_t *)left);
    const RkFunction *b = function_at(catalog, *(const uint32_t *)right);
    RkText texts[][2] = {
        {object_of(catalog, a)->path, object_of(catalog, b)->path}, {a->file, b->file}, {a->symbol, b->symbol}};
    int order = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(texts) && order == 0; i++)
        order = strcmp(rk_catalog_text(catalog, texts[i][0]), rk_catalog_text(catalog, texts[i][1]));
    return order;
}

static void find(const RkCatalog *catalog, const char *name, const char *place, GArray *found)
{
    size_t count;
    const RkFunction *functions = rk_catalog_functions(catalog, &count);
    for (uint32_t i = 0; i < count; i++) {
        if ((!place || is_in(catalog, &functions[i], place)) &&
            is_called(rk_catalog_text(catalog, functions[i].symbol), name))
            g_array_append_val(found, i);
    }
}

GArray *rk_functions_named(const RkCatalog *catalog, const char *name)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    find(catalog, name, NULL, found);
    if (found->len == 0 && strchr(name, '`')) {
        g_auto(GStrv) parts = g_strsplit(name, "`", 3);
        find(catalog, parts[0], parts[1], found);
    }
    size_t count;
    const RkFunction *functions = rk_catalog_functions(catalog, &count);
    for (uint32_t i = 0, exact = found->len; exact == 0 && i < count; i++)
        if (is_called_loosely(rk_catalog_text(catalog, functions[i].symbol), name))
            g_array_append_val(found, i);
    g_array_sort_with_data(found, compare_functions, rk_unconst(catalog));
    return found;
}

static void list(GString *message, const RkCatalog *catalog, const GArray *functions, bool numbered)
{
    for (size_t i = 0; i < MIN(functions->len, MAX_LISTED); i++) {
        const RkFunction *function = function_at(catalog, g_array_index(functions, uint32_t, i));
        g_autofree char *name = rk_demangle(rk_catalog_text(catalog, function->symbol), RK_NAME_LONG);
        g_string_append(message, "\n  ");
        if (numbered)
            g_string_append_printf(message, "%zu  ", i + 1);
        g_string_append(message, name);
        if (function->object)
            g_string_append_printf(message, "  <%s>", rk_catalog_text(catalog, object_of(catalog, function)->name));
        if (function->file)
            g_string_append_printf(message, "  %s", rk_catalog_text(catalog, function->file));
    }
    if (functions->len > MAX_LISTED)
        g_string_append_printf(message, "\n  and %u more", functions->len - MAX_LISTED);
}

// Those whose names hold the text; failing that, the one that is spelled most like it.
static GArray *find_similar(const RkCatalog *catalog, const char *name)
{
    size_t count;
    const RkFunction *functions = rk_catalog_functions(catalog, &count);
    g_autofree char *part = g_strstrip(g_strndup(name, MAX(strcspn(name, "(`"), 1)));
    GArray *found = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    RkSuggestion suggestion = {.wanted = part};
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t i = 0; i < count; i++) {
        g_ptr_array_add(names, rk_demangle(rk_catalog_text(catalog, functions[i].symbol), RK_NAME_SHORT));
        if (strcasestr(names->pdata[i], part))
            g_array_append_val(found, i);
    }
    for (size_t i = 0; found->len == 0 && i < count; i++)
        rk_suggestion_offer(&suggestion, names->pdata[i]);
    if (suggestion.best)
        find(catalog, suggestion.best, NULL, found);
    g_array_sort_with_data(found, compare_functions, rk_unconst(catalog));
    return found;
}

static bool refuse(GError **error, RkLookupError code, const GString *message)
{
    g_set_error_literal(error, RK_LOOKUP_ERROR, (int)code, message->str);
    return false;
}

bool rk_function_choose(const RkCatalog *catalog, const GArray *functions, const char *name, const char *choice,
                        uint32_t *function, GError **error)
{
    g_autoptr(GString) message = g_string_new(NULL);
    if (functions->len == 0) {
        g_autoptr(GArray) similar = find_similar(catalog, name);
        g_string_printf(message, "no recorded function is called `%s`%s", name,
                        similar->len ? "; did you mean" : ": -functions lists them");
        list(message, catalog, similar, false);
        return refuse(error, RK_LOOKUP_UNKNOWN, message);
    }
    guint64 number = 1;
    if (choice ? g_ascii_string_to_unsigned(choice, 10, 1, functions->len, &number, NULL) : functions->len == 1) {
        *function = g_array_index(functions, uint32_t, number - 1);
        return true;
    }
    if (choice)
        g_string_printf(message, "`%s` is not the number of a function called `%s`:", choice, name);
    else
        g_string_printf(message, "%u functions are called `%s`; add its number, or write NAME`FILE` or NAME`OBJECT`:",
                        functions->len, name);
    list(message, catalog, functions, true);
    return refuse(error, choice ? RK_LOOKUP_BAD_CHOICE : RK_LOOKUP_AMBIGUOUS, message);
}

bool rk_function_look_up(const RkCatalog *catalog, const char *name, const char *choice, uint32_t *function,
                         GError **error)
{
    g_autoptr(GArray) functions = rk_functions_named(catalog, name);
    return rk_function_choose(catalog, functions, name, choice, function, error);
}
