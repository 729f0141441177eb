#include "report/commands/arguments.h"

#include <string.h>

#define BLANKS " \t"

// A part of a line, with its quotes.
typedef struct {
    const char *start;
    const char *end;
} Word;

static GStrv placeholders(const char *usage)
{
    GStrv words = NULL;
    return usage && g_shell_parse_argv(usage, NULL, &words, NULL) ? words : g_new0(char *, 1);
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

static bool has_form(const char *usage, size_t position, const char *word)
{
    g_auto(GStrv) words = placeholders(usage);
    g_assert(words[position]);
    if (strcmp(words[position], "[N]") == 0)
        return strcmp(word, "all") == 0 || !word[strspn(word, G_CSET_DIGITS)];
    if (!strchr(words[position], '|'))
        return true;
    g_auto(GStrv) choices = g_strsplit_set(words[position], "[|]", -1);
    g_autofree char *lower = g_ascii_strdown(word, -1);
    return g_strv_contains((const char *const *)choices, lower);
}

bool rk_arguments_accept(const char *usage, size_t position, const char *word)
{
    return *word && word[0] != '-' && !g_file_test(word, G_FILE_TEST_EXISTS) && has_form(usage, position, word);
}

// Just past the quote that closes the one at `at`; NULL if there is none.
static const char *closing_quote(const char *at)
{
    if (*at != '"' && *at != '\'')
        return NULL;
    const char *end = at + 1;
    while (*end && *end != *at)
        end += end[0] == '\\' && end[1] ? 2 : 1;
    return *end ? end + 1 : NULL;
}

static GArray *find_words(const char *text)
{
    GArray *words = g_array_new(FALSE, FALSE, sizeof(Word));
    for (text += strspn(text, BLANKS); *text; text += strspn(text, BLANKS)) {
        Word word = {.start = text};
        while (*text && !strchr(BLANKS, *text))
            text = closing_quote(text) ? closing_quote(text) : text + 1;
        word.end = text;
        g_array_append_val(words, word);
    }
    return words;
}

// Other backslashes stay, since they belong to the patterns of an expression.
static char *unquoted(Word word)
{
    if (closing_quote(word.start) != word.end)
        return g_strndup(word.start, word.end - word.start);
    GString *text = g_string_new_len(word.start + 1, word.end - word.start - 2);
    char escaped[] = {'\\', word.start[0], '\0'};
    g_string_replace(text, escaped, escaped + 1, 0);
    return g_string_free(text, FALSE);
}

// How many words at the end of a line are optional arguments.
static size_t count_optional(const char *usage, const Word *words, size_t count, size_t required)
{
    for (size_t taken = MIN(rk_arguments_most(usage), count) - required; taken > 0; taken--) {
        bool all_fit = true;
        for (size_t i = 0; all_fit && i < taken; i++) {
            g_autofree char *word = unquoted(words[count - taken + i]);
            all_fit = has_form(usage, required + i, word);
        }
        if (all_fit)
            return taken;
    }
    return 0;
}

GStrv rk_arguments_split(const char *usage, const char *text)
{
    g_autoptr(GArray) found = find_words(text);
    Word *words = (Word *)found->data;
    size_t required = MAX(rk_arguments_least(usage), 1);
    if (usage && found->len > required) {
        size_t surplus = found->len - required - count_optional(usage, words, found->len, required);
        words[required - 1].end = words[required - 1 + surplus].end;
        g_array_remove_range(found, required, surplus);
    }
    GStrv arguments = g_new0(char *, found->len + 1);
    for (size_t i = 0; usage && i < found->len; i++)
        arguments[i] = unquoted(words[i]);
    return arguments;
}
