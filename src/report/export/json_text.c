#include "report/export/json_text.h"

#include "report/render/text.h"

#include <json.h>

char *rk_json_string(const char *text)
{
    g_autofree char *valid = rk_text_valid(text);
    json_object *string = json_object_new_string(valid);
    char *quoted = rk_text_harmless_json(json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(string);
    return quoted;
}

void rk_json_print_string(const char *text, FILE *out)
{
    g_autofree char *quoted = rk_json_string(text);
    fputs(quoted, out);
}
