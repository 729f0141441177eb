#include "report/arguments.h"

#include <glib.h>
#include <string.h>

static GStrv placeholders(const char *usage)
{
    GStrv words = NULL;
    if (!usage || !g_shell_parse_argv(usage, NULL, &words, NULL))
        words = g_new0(char *, 1);
    g_assert(g_strv_length(words) <= RK_MOST_ARGUMENTS);
    return words;
}

static bool is_optional(const char *placeholder)
{
    return placeholder[0] == '[' && g_str_has_suffix(placeholder, "]");
}

size_t rk_arguments_least(const char *usage)
{
    g_auto(GStrv) words = placeholders(usage);
    size_t count = 0;
    while (words[count] && !is_optional(words[count]))
        count++;
    return count;
}

size_t rk_arguments_most(const char *usage)
{
    g_auto(GStrv) words = placeholders(usage);
    return g_strv_length(words);
}

bool rk_arguments_accept(const char *usage, size_t position, const char *word)
{
    if (!*word || word[0] == '-' || g_file_test(word, G_FILE_TEST_EXISTS))
        return false;
    g_auto(GStrv) words = placeholders(usage);
    if (strcmp(words[position], "[N]") == 0)
        return strcmp(word, "all") == 0 || !word[strspn(word, G_CSET_DIGITS)];
    if (!strchr(words[position], '|'))
        return true;
    g_auto(GStrv) choices = g_strsplit_set(words[position], "[|]", -1);
    g_autofree char *lower = g_ascii_strdown(word, -1);
    return g_strv_contains((const char *const *)choices, lower);
}
