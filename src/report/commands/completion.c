#include "report/commands/completion.h"

#include "experiment/base/order.h"
#include "report/commands/commands.h"
#include "report/render/text.h"
#include "report/session/index_objects.h"

#include <string.h>

#define BLANKS " \t"
#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

typedef struct {
    RkSession *session;
    const char *start; // of the word that is being typed
    GHashTable *found;
} Search;

static void offer(const Search *search, const char *word)
{
    g_autofree char *harmless = g_str_has_prefix(word, search->start) ? rk_text_harmless(word) : NULL;
    if (harmless && strcmp(harmless, word) == 0)
        g_hash_table_add(search->found, g_steal_pointer(&harmless));
}

static void offer_index_objects(const Search *search)
{
    g_autoptr(GPtrArray) objects = rk_index_objects(search->session);
    for (size_t i = 0; i < objects->len; i++)
        offer(search, ((const RkIndexObject *)objects->pdata[i])->name);
}

static void offer_commands(const Search *search)
{
    RK_EACH_OF (command, rk_commands)
        if (command->kind != RK_COMMAND_NO_RC && !(command->traits & RK_NOT_IN_SCRIPT))
            offer(search, command->name);
    offer_index_objects(search);
}

static void offer_metrics(const Search *search)
{
    RkMetrics *metrics = search->session->dataset ? rk_session_metrics(search->session, NULL) : NULL;
    size_t count = 0;
    const RkMetricNode *nodes = metrics ? rk_metrics_tree(metrics, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        if (nodes[i].metric)
            offer(search, nodes[i].name);
}

static void offer_functions(const Search *search)
{
    const RkCatalog *catalog = search->session->dataset ? rk_dataset_catalog(search->session->dataset) : NULL;
    size_t count = 0;
    const RkFunction *functions = catalog ? rk_catalog_functions(catalog, &count) : NULL;
    for (size_t i = 0; i < count; i++) {
        g_autofree char *name = rk_demangle(rk_catalog_text(catalog, functions[i].symbol), RK_NAME_SHORT);
        offer(search, name);
    }
}

static void offer_properties(const Search *search)
{
    RK_EACH_OF (property, rk_schema_properties) {
        offer(search, property->name);
        for (const RkCode *code = property->codes; code && code->name; code++)
            offer(search, code->name);
    }
    offer(search, "FNAME");
    offer(search, "STACK");
    offer(search, "LEAF");
}

static void offer_files(const Search *search)
{
    const char *slash = strrchr(search->start, '/');
    g_autofree char *folder = g_strndup(search->start, slash ? slash + 1 - search->start : 0);
    g_autoptr(GDir) entries = g_dir_open(*folder ? folder : ".", 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_strconcat(folder, name, NULL), *inside = g_strconcat(path, "/", NULL);
        offer(search, g_file_test(path, G_FILE_TEST_IS_DIR) ? inside : path);
    }
}

static void offer_choices(const Search *search, const char *usage)
{
    g_auto(GStrv) choices = g_strsplit_set(usage, "[|] ", -1);
    for (char **choice = choices; *choice; choice++)
        if (g_ascii_islower(**choice))
            offer(search, *choice);
}

static const char *last_name_in(const char *text)
{
    const char *start = text + strlen(text);
    while (start > text && strchr(NAME_CHARACTERS, start[-1]))
        start--;
    return start;
}

// The quote that `text` leaves open, or NULL.
static const char *open_quote(const char *text)
{
    const char *quote = NULL;
    for (; *text; text++)
        if (*text == '"')
            quote = quote ? NULL : text;
    return quote;
}

// What a command takes is told by its usage line.
static void offer_arguments(Search *search, const RkCommand *command, const char *text)
{
    const char *usage = command->argument, *quote = open_quote(text);
    bool is_expression = strstr(usage, "EXPR");
    bool reads_metrics = g_strv_contains((const char *[]){"check", "define", NULL}, command->name);
    search->start = text + (text[0] == '"' || text[0] == '\'');
    if (is_expression && quote && quote > text && quote[-1] == '(') {
        search->start = quote + 1;
        offer_functions(search);
    } else if (is_expression) {
        search->start = last_name_in(text);
        if (reads_metrics)
            offer_metrics(search);
        if (!reads_metrics || g_ascii_isupper(search->start[0]))
            offer_properties(search);
    } else if (strstr(usage, "METRIC") ||
               g_strv_contains((const char *[]){"metrics", "dmetrics", "dsort", NULL}, command->name)) {
        search->start = last_name_in(text);
        offer_metrics(search);
    } else if (strstr(usage, "FUNC")) {
        offer_functions(search);
    } else if (strstr(usage, "FILE") || strstr(usage, "DIR") || strstr(usage, "EXPERIMENT")) {
        offer_files(search);
    } else if (strstr(usage, "COMMAND")) {
        offer_commands(search);
    } else if (strcmp(command->name, "indxobj") == 0) {
        offer_index_objects(search);
    } else {
        offer_choices(search, usage);
    }
}

static char *common_part(const GPtrArray *words, size_t typed)
{
    if (words->len == 0)
        return g_strdup("");
    const char *first = words->pdata[0], *last = words->pdata[words->len - 1], *end = NULL;
    size_t length = 0;
    while (first[length] && first[length] == last[length])
        length++;
    g_utf8_validate(first, (gssize)length, &end);
    return g_strndup(first + typed, MAX(end - first - (ptrdiff_t)typed, 0));
}

GPtrArray *rk_complete(RkSession *session, const char *line, char **addition)
{
    g_autoptr(GHashTable) found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Search search = {session, line + strspn(line, BLANKS "-"), found};
    g_autofree char *word = g_strndup(search.start, strcspn(search.start, BLANKS));
    const char *rest = search.start + strlen(word);
    const RkCommand *command = *rest ? rk_command_find(word, RK_IN_SCRIPT, NULL) : NULL;
    if (!*rest)
        offer_commands(&search);
    else if (command && command->argument)
        offer_arguments(&search, command, rest + strspn(rest, BLANKS));

    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GList) keys = g_hash_table_get_keys(found);
    for (const GList *key = keys; key; key = key->next)
        g_ptr_array_add(words, g_strdup(key->data));
    g_ptr_array_sort(words, rk_compare_strings);
    g_autofree char *common = common_part(words, strlen(search.start));
    *addition = g_strconcat(common, !*rest && words->len == 1 ? " " : "", NULL);
    return words;
}
