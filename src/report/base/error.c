#include "report/base/error.h"

bool rk_refuse(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(g_quark_from_static_string("rk-report-error"), 0, format, arguments));
    va_end(arguments);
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
