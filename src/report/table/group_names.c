#include "report/table/group_names.h"

#include "report/session/stack_cells.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_WHOLE_COMMAND = 32 };

struct RkGroupNames {
    const RkIndexObject *object;
    const GPtrArray *keys;
    const RkCatalog *catalog;
    RkNameStyle style;
    bool on_terminal;
    RkStackCells *stacks;
    GHashTable *functions; // their names, by number
    GString *name;
};

RkGroupNames *rk_group_names_new(const RkSession *session, const RkIndexObject *object, const GPtrArray *keys)
{
    return RK_NEW((RkGroupNames){object, keys, rk_dataset_catalog(session->dataset), session->settings.name_style,
                                 rk_session_is_read_by_eye(session), rk_stack_cells_new(session),
                                 g_hash_table_new_full(NULL, NULL, NULL, g_free), g_string_new(NULL)});
}

void rk_group_names_free(RkGroupNames *names)
{
    rk_stack_cells_free(names->stacks);
    g_hash_table_unref(names->functions);
    g_string_free(names->name, TRUE);
    g_free(names);
}

static const char *function_name(RkGroupNames *names, int64_t function)
{
    char *name = g_hash_table_lookup(names->functions, GSIZE_TO_POINTER(function));
    if (!name) {
        name = rk_catalog_function_name(names->catalog, function, names->style);
        g_hash_table_insert(names->functions, GSIZE_TO_POINTER(function), name);
    }
    return name;
}

// NULL if the value is shown as a number.
static const char *text_of(RkGroupNames *names, const RkKey *key, int64_t value)
{
    switch (key->kind) {
    case RK_KEY_TEXT:
        return value ? rk_catalog_text(names->catalog, value) : "<none>";
    case RK_KEY_STACK:
        return rk_stack_name(names->stacks, value);
    case RK_KEY_FUNCTION:
        return value ? function_name(names, value - 1) : "<none>";
    default:
        for (size_t i = 0; i < key->names->len; i++)
            if (g_array_index(key->names, RkCode, i).value == value)
                return g_array_index(key->names, RkCode, i).name;
        return NULL;
    }
}

static void append_values(RkGroupNames *names, const RkRowId *id)
{
    for (size_t i = 0; i < names->keys->len; i++) {
        int64_t value = id->parts[i + 1];
        const char *text = id->parts[0] >> i & 1 ? "<undefined>" : text_of(names, names->keys->pdata[i], value);
        g_string_append(names->name, i > 0 ? ", " : "");
        char digits[sizeof "-9223372036854775808"];
        if (!text && names->object->naming == RK_NAME_BY_ADDRESS)
            g_snprintf(digits, sizeof digits, "0x%" PRIx64, (uint64_t)value);
        else if (!text)
            g_snprintf(digits, sizeof digits, "%" PRId64, value);
        g_string_append(names->name, text ? text : digits);
    }
}

// Not an option, a version such as glib-2.0, a plug-in or a compiler's scratch file.
static bool names_file(const char *word, const char *base)
{
    const char *dot = strrchr(base, '.');
    return word[0] != '-' && dot && dot != base && g_ascii_isalpha(dot[1]) && !g_str_equal(dot, ".so") &&
           !g_str_has_prefix(word, "/tmp/cc");
}

// The program and the files that it was given say most, and cutting the line anywhere would lose them.
static void append_brief_command(GString *name, const char *command)
{
    g_auto(GStrv) words = g_strsplit(command, " ", -1);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **word = words; *word; word++) {
        char *base = strrchr(*word, '/') ? strrchr(*word, '/') + 1 : *word;
        if (word == words)
            g_string_append_printf(name, "%s ...", base);
        else if (names_file(*word, base) && g_hash_table_add(seen, base))
            g_string_append_printf(name, " %s", base);
    }
    if (g_hash_table_size(seen) == 0)
        g_string_assign(name, command);
}

const char *rk_group_name(RkGroupNames *names, const RkRowId *id, const char *first_detail)
{
    const RkIndexObject *object = names->object;
    GString *name = g_string_truncate(names->name, 0);
    int64_t first = id->parts[1];
    bool is_one_number = names->keys->len == 1 && !id->parts[0] && !text_of(names, names->keys->pdata[0], first);
    if (object->naming == RK_NAME_COMMAND && names->on_terminal && strlen(first_detail) > LONGEST_WHOLE_COMMAND) {
        append_brief_command(name, first_detail);
    } else if (object->naming == RK_NAME_BY_DETAIL || object->naming == RK_NAME_COMMAND) {
        return *first_detail ? first_detail : "<unknown>";
    } else if (!is_one_number || object->naming == RK_NAME_BY_VALUES) {
        append_values(names, id);
    } else if (object->naming == RK_NAME_AS_GPROFNG) {
        g_string_printf(name, "%s 0x%016" PRIx64 " (%" PRId64 ")", object->name, (uint64_t)first, first);
    } else if (object->naming == RK_NAME_BY_PREFIX) {
        g_string_printf(name, first < 0 ? "<no %s>" : "%s %" PRId64, object->prefix, first);
    } else {
        g_autofree char *class =
            rk_class_name(object->naming == RK_NAME_SIZE_CLASS ? &rk_size_classes : &rk_time_classes, first);
        g_string_assign(name, class);
    }
    return name->str;
}

int rk_group_names_compare(RkGroupNames *names, const RkRowId *a, const RkRowId *b)
{
    for (size_t i = 0; i < names->keys->len; i++) {
        const RkKey *key = names->keys->pdata[i];
        int64_t first = a->parts[i + 1], second = b->parts[i + 1];
        int order = (int)(a->parts[0] >> i & 1) - (int)(b->parts[0] >> i & 1);
        if (order == 0 && first != second && key->kind != RK_KEY_NUMBER && key->kind != RK_KEY_NAMED)
            order = strcmp(text_of(names, key, first), text_of(names, key, second));
        if (order != 0 || first != second)
            return order != 0 ? order : first < second ? -1 : 1;
    }
    return 0;
}
