#include "report/base/error.h"

bool rk_refuse(GError **error, const char *format, ...)
{
    g_autofree char *message = RK_FORMATTED(format);
    g_set_error_literal(error, g_quark_from_static_string("rk-report-error"), 0, message);
    return false;
}

void rk_add_once(GPtrArray *sentences, char *sentence)
{
    if (sentence && !g_ptr_array_find_with_equal_func(sentences, sentence, g_str_equal, NULL))
        g_ptr_array_add(sentences, sentence);
    else
        g_free(sentence);
}

int rk_choice_of(const char *word, const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        if (g_ascii_strcasecmp(word, choices[i]) == 0)
            return i;
    return -1;
}

int rk_choose(const char *command, const char *word, const char *const *choices, GError **error)
{
    int chosen = word ? rk_choice_of(word, choices) : 0;
    g_autoptr(GString) list = g_string_new(choices[0]);
    for (size_t i = 1; choices[i]; i++)
        g_string_append_printf(list, "%s%s", choices[i + 1] ? ", " : " or ", choices[i]);
    if (chosen < 0)
        rk_refuse(error, "%s takes %s, not '%s'", command, list->str, word);
    return chosen;
}
