#include "experiment/import/json/document.h"

#include "experiment/base/error.h"
#include "experiment/import/lines.h"

#include <math.h>

// json-c takes about 1 KB for an object, and 100 bytes for any other value.
enum { SIZE_LIMIT_MIB = 512, OBJECT_LIMIT = 4000000, VALUE_LIMIT = 40000000, DEPTH_LIMIT = 64, BLOCK_SIZE = 1 << 16 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_tokener, json_tokener_free)

// What has been read so far.
typedef struct {
    size_t size, lines, objects, values;
    bool is_in_text, is_escaped;
} Census;

bool rk_json_head_matches(const RkImportFile *file, const char *pattern)
{
    const char *text = file->head + rk_byte_order_mark_size(file->head);
    return g_regex_match_simple("^\\s*\\{\\s*\"", text, G_REGEX_RAW, 0) &&
           g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

static void count(Census *census, const char *bytes, size_t size)
{
    census->size += size;
    for (const char *at = bytes; at < bytes + size; at++) {
        census->lines += *at == '\n';
        census->is_in_text ^= *at == '"' && !census->is_escaped;
        census->is_escaped = *at == '\\' && !census->is_escaped;
        census->objects += !census->is_in_text && *at == '{';
        census->values += !census->is_in_text && (*at == ',' || *at == '[');
    }
}

static bool check_limits(const Census *census, const char *path, GError **error)
{
    if (census->size > (size_t)SIZE_LIMIT_MIB << 20)
        return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "%s is larger than the limit of %d MiB for JSON", path,
                       SIZE_LIMIT_MIB);
    if (census->objects > OBJECT_LIMIT)
        return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "%s has more JSON objects than the limit of %d", path,
                       OBJECT_LIMIT);
    return census->values <= VALUE_LIMIT || rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED,
                                                    "%s has more JSON values than the limit of %d", path, VALUE_LIMIT);
}

// Sets `document` once it is whole. Only white space may follow it.
static bool parse_block(json_tokener *tokener, Census *census, const char *block, size_t size, const char *path,
                        RkJson **document, GError **error)
{
    Census before = *census;
    count(census, block, size);
    if (!check_limits(census, path, error))
        return false;
    size_t end = 0;
    const char *cause = "more follows the end of the profile";
    if (!*document) {
        *document = json_tokener_parse_ex(tokener, block, (int)size);
        end = json_tokener_get_parse_end(tokener);
        if (json_tokener_get_error(tokener) == json_tokener_continue)
            return true;
        if (!*document)
            cause = json_tokener_error_desc(json_tokener_get_error(tokener));
    }
    while (*document && end < size && g_ascii_isspace(block[end]))
        end++;
    if (*document && end == size)
        return true;
    count(&before, block, MIN(end, size));
    return rk_fail(error, RK_EXPERIMENT_ERROR_DAMAGED, "%s:%zu: the JSON is faulty at offset %zu: %s", path,
                   before.lines + 1, before.size, cause);
}

RkJson *rk_json_read(const RkImportFile *file, GError **error)
{
    g_autoptr(json_tokener) tokener = json_tokener_new_ex(DEPTH_LIMIT);
    g_autoptr(RkJson) document = NULL;
    size_t mark = rk_byte_order_mark_size(file->head);
    Census census = {.size = mark};
    if (!parse_block(tokener, &census, file->head + mark, file->head_size - mark, file->path, &document, error))
        return NULL;
    g_autofree char *block = g_malloc(BLOCK_SIZE);
    for (size_t size; (size = fread(block, 1, BLOCK_SIZE, file->rest)) > 0;)
        if (!parse_block(tokener, &census, block, size, file->path, &document, error))
            return NULL;
    if (ferror(file->rest))
        return rk_fail_errno_null(error, "read", file->path);
    if (!document)
        rk_fail(error, RK_EXPERIMENT_ERROR_CUT, "%s is cut short: its JSON breaks off at offset %zu", file->path,
                census.size);
    return g_steal_pointer(&document);
}

RkJson *rk_json_member(RkJson *object, const char *name, json_type type)
{
    RkJson *member = json_object_object_get(object, name);
    return json_object_is_type(member, type) ? member : NULL;
}

const char *rk_json_get_text(RkJson *object, const char *name)
{
    return json_object_get_string(rk_json_member(object, name, json_type_string)) ?: "";
}

size_t rk_json_length(RkJson *array)
{
    return array ? json_object_array_length(array) : 0;
}

double rk_json_get_number(RkJson *value)
{
    bool is_number = json_object_is_type(value, json_type_int) || json_object_is_type(value, json_type_double);
    return is_number ? json_object_get_double(value) : NAN;
}

bool rk_json_index(RkJson *value, size_t count, size_t *index)
{
    double number = rk_json_get_number(value);
    bool fits = number >= 0 && number < (double)count && number == floor(number);
    *index = fits ? (size_t)number : 0;
    return fits;
}

bool rk_json_fail(const char *path, GError **error, const char *format, ...)
{
    g_autofree char *cause = RK_FORMATTED(format);
    return rk_fail(error, RK_EXPERIMENT_ERROR_DAMAGED, "%s is damaged: %s", path, cause);
}
