#include "report/base/names.h"

#include <inttypes.h>
#include <string.h>

struct RkNames {
    const RkCatalog *catalog;
    const RkFunction *functions;
    const RkObject *objects;
    bool with_object;
    size_t count;
    char **names;
    char **qualifiers;
};

// In the order in which they are tried.
typedef enum { BY_OBJECT, BY_FILE_NAME, BY_OBJECT_AND_FILE, BY_FILE, BY_SYMBOL, BY_PATH, BY_EVERYTHING } Distinction;

static char *joined(const char *first, const char *second)
{
    return g_strconcat(first, *first && *second ? ", " : "", second, NULL);
}

static char *distinguish(const RkNames *names, size_t index, Distinction distinction)
{
    const RkFunction *function = &names->functions[index];
    const RkObject *object = &names->objects[function->object];
    const char *object_name = rk_catalog_text(names->catalog, object->name);
    const char *object_path = rk_catalog_text(names->catalog, object->path);
    const char *file = rk_catalog_text(names->catalog, function->file);
    const char *file_name = strrchr(file, '/') ? strrchr(file, '/') + 1 : file;
    g_autofree char *shown_object = *object_name ? g_strdup_printf("<%s>", object_name) : g_strdup("");
    const char *asked_for = names->with_object ? shown_object : "";

    switch (distinction) {
    case BY_OBJECT:
        return g_strdup(shown_object);
    case BY_FILE_NAME:
        return joined(asked_for, file_name);
    case BY_OBJECT_AND_FILE:
        return joined(shown_object, file_name);
    case BY_FILE:
        return joined(asked_for, file);
    case BY_SYMBOL:
        return joined(asked_for, rk_catalog_text(names->catalog, function->symbol));
    case BY_PATH:
        return g_strdup_printf("<%s>", object_path);
    default:
        return g_strdup_printf("<%s> %.8s 0x%" PRIx64 " %s", object_name,
                               rk_catalog_text(names->catalog, object->build_id), function->address, file_name);
    }
}

// Returns whether that tells them all apart.
static bool qualify(RkNames *names, const GArray *namesakes, Distinction distinction)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < namesakes->len; i++) {
        size_t function = g_array_index(namesakes, size_t, i);
        g_free(names->qualifiers[function]);
        names->qualifiers[function] = g_strchomp(distinguish(names, function, distinction));
        g_hash_table_add(seen, names->qualifiers[function]);
    }
    return g_hash_table_size(seen) == namesakes->len;
}

static int compare_names(const void *a, const void *b, void *names)
{
    return strcmp(rk_names_name(names, *(const size_t *)a), rk_names_name(names, *(const size_t *)b));
}

static void qualify_namesakes(RkNames *names, const GArray *functions)
{
    g_autoptr(GArray) sorted = g_array_copy(rk_unconst(functions));
    g_array_sort_with_data(sorted, compare_names, names);
    g_autoptr(GArray) namesakes = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t i = 0; i < sorted->len; i++) {
        const size_t *function = &g_array_index(sorted, size_t, i);
        g_array_append_vals(namesakes, function, 1);
        if (i + 1 < sorted->len && compare_names(function, function + 1, names) == 0)
            continue;
        bool done = namesakes->len == 1 && !names->with_object;
        for (Distinction distinction = BY_OBJECT; !done && distinction <= BY_EVERYTHING; distinction++)
            done = qualify(names, namesakes, distinction);
        g_array_set_size(namesakes, 0);
    }
}

RkNames *rk_names_new(const RkCatalog *catalog, const GArray *functions, RkNameStyle style, bool with_object)
{
    RkNames *names = g_new0(RkNames, 1);
    size_t object_count = 0;
    names->catalog = catalog;
    names->functions = rk_catalog_functions(catalog, &names->count);
    names->objects = rk_catalog_objects(catalog, &object_count);
    names->with_object = with_object;
    names->names = g_new0(char *, names->count);
    names->qualifiers = g_new0(char *, names->count);
    for (size_t i = 0; i < functions->len; i++) {
        size_t function = g_array_index(functions, size_t, i);
        names->names[function] = rk_catalog_function_name(catalog, function, style);
    }
    qualify_namesakes(names, functions);
    return names;
}

void rk_names_free(RkNames *names)
{
    for (size_t i = 0; i < names->count; i++) {
        g_free(names->names[i]);
        g_free(names->qualifiers[i]);
    }
    g_free(names->names);
    g_free(names->qualifiers);
    g_free(names);
}

const char *rk_names_name(const RkNames *names, size_t function)
{
    return names->names[function];
}

const char *rk_names_qualifier(const RkNames *names, size_t function)
{
    const char *qualifier = names->qualifiers[function];
    return qualifier && *qualifier ? qualifier : NULL;
}
