#include "report/render/shorten.h"

#include "report/render/text.h"

#include <string.h>

#define ELLIPSIS "..."
enum { ELLIPSIS_WIDTH = sizeof ELLIPSIS - 1, DEEPEST_TEMPLATE_KEPT = 3 };

// The length of the token at `at`. The signs in "operator<<", "operator()" and "->" are not brackets.
static size_t token_length(const char *at)
{
    if (g_str_has_prefix(at, "->"))
        return 2;
    if (!g_str_has_prefix(at, "operator"))
        return 1;
    size_t word = strlen("operator");
    if (g_str_has_prefix(at + word, "()"))
        return word + 2;
    size_t signs = strspn(at + word, "<>=-");
    return word + signs + (at[word + signs] == ' ');
}

// Empties the brackets that are nested `level` deep. A bracket that opens the name is no argument list: it is
// Rust's "<Type as Trait>" or a made-up name.
static char *collapse(const char *name, char open, char close, int level)
{
    GString *result = g_string_new(NULL);
    int depth = name[0] == open ? -1 : 0;
    size_t content = 0;
    for (const char *at = name; *at; at += token_length(at)) {
        if (*at == close) {
            if (depth == level && result->len - content > ELLIPSIS_WIDTH)
                g_string_append(g_string_truncate(result, content), ELLIPSIS);
            depth = MAX(depth - 1, 0);
        }
        g_string_append_len(result, at, token_length(at));
        if (*at == open && ++depth == level)
            content = result->len;
    }
    return g_string_free(result, FALSE);
}

// The first `separator` outside all brackets and before the parameters, or NULL.
static const char *find_outside_brackets(const char *name, const char *separator)
{
    int depth = 0;
    for (const char *at = name; *at; at += token_length(at)) {
        if (depth == 0 && g_str_has_prefix(at, separator))
            return at;
        if (depth == 0 && *at == ')')
            return NULL;
        depth += (strchr("<([{", *at) != NULL) - (strchr(">)]}", *at) != NULL);
    }
    return NULL;
}

// Only an instance of a template has its return type in its name.
static const char *after_return_type(const char *name)
{
    const char *parameters = strstr(name, ">(");
    for (const char *blank; parameters && (blank = find_outside_brackets(name, " ")) && blank < parameters;)
        name = blank + 1;
    return name;
}

static char *cut_middle(const char *name, int width)
{
    if (width <= ELLIPSIS_WIDTH)
        return g_strndup(name, rk_text_head_end(name, width) - name);
    int tail = (width - ELLIPSIS_WIDTH) / 2, head = width - ELLIPSIS_WIDTH - tail;
    return g_strdup_printf("%.*s" ELLIPSIS "%s", (int)(rk_text_head_end(name, head) - name), name,
                           rk_text_tail_start(name, tail));
}

static char *drop_scopes(const char *name, int width)
{
    const char *rest = after_return_type(name);
    if (rk_text_width(rest) <= width)
        return g_strdup(rest);
    for (const char *colons; (colons = find_outside_brackets(rest, "::")) && colons[2];) {
        rest = colons + 2;
        if (ELLIPSIS_WIDTH + rk_text_width(rest) <= width)
            return g_strconcat(ELLIPSIS, rest, NULL);
    }
    return rk_text_width(rest) <= width ? g_strdup(rest) : cut_middle(rest, width);
}

static char *shorten_function(const char *name, int width)
{
    // In "<static>@0x1a40 (<libz.so.1>)" the address says most, and then the start of the object's name.
    if (g_str_has_prefix(name, "<static>@") && rk_text_width(name) > width && width > ELLIPSIS_WIDTH)
        return g_strdup_printf("%.*s" ELLIPSIS, (int)(rk_text_head_end(name, width - ELLIPSIS_WIDTH) - name), name);

    g_autofree char *current = g_strdup(name);
    for (int level = DEEPEST_TEMPLATE_KEPT; level >= 0 && rk_text_width(current) > width; level--) {
        g_autofree char *longer = current;
        current = level > 0 ? collapse(longer, '<', '>', level) : collapse(longer, '(', ')', 1);
    }
    return rk_text_width(current) <= width ? g_steal_pointer(&current) : drop_scopes(current, width);
}

// In the name of a line or an instruction, the location says at least as much as the function. NULL for other names.
static char *shorten_location(const char *name, int width)
{
    enum { FUNCTION = 1, OFFSET, LINE, FILE_NAME };
    static const char *const pattern =
        "^(?|(.+?)(?: \\+ 0x0*(\\w+))?, line (\\d+) in \"(.*)\"|<Function: (.+), instructions without line numbers>)$";
    g_auto(GStrv) parts = g_regex_split_simple(pattern, name, 0, 0);
    if (g_strv_length(parts) <= FUNCTION + 1)
        return NULL;
    g_autoptr(GString) location = g_string_new(NULL);
    if (*parts[OFFSET])
        g_string_printf(location, "+0x%s", parts[OFFSET]);
    if (g_strv_length(parts) > FILE_NAME && *parts[LINE]) {
        int room = width / 2 - (int)strlen(parts[LINE]);
        g_autofree char *file = rk_text_width(parts[FILE_NAME]) <= room ? g_strdup(parts[FILE_NAME])
                                                                        : cut_middle(parts[FILE_NAME], MAX(room, 1));
        g_string_append_printf(location, " %s:%s", file, parts[LINE]);
    } else {
        g_string_append(location, " <no line>");
    }
    int room = width - rk_text_width(location->str);
    g_autofree char *function = room > ELLIPSIS_WIDTH ? shorten_function(parts[FUNCTION], room) : NULL;
    return function ? g_strconcat(function, location->str, NULL) : NULL;
}

char *rk_shorten(const char *name, int width)
{
    char *location = rk_text_width(name) > width ? shorten_location(name, width) : NULL;
    return location ? location : shorten_function(name, width);
}
