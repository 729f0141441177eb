#include "experiment/group_file.h"

#include "experiment/base/error.h"

#include <string.h>

#define HEADING "#analyzer experiment group"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const char *without_mark(const char *text)
{
    return g_str_has_prefix(text, BYTE_ORDER_MARK) ? text + strlen(BYTE_ORDER_MARK) : text;
}

static bool has_heading(const RkImportFile *file)
{
    return g_regex_match_simple("^\\s*#[ \t]*analyzer[ \t]+experiment[ \t]+group", without_mark(file->head),
                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

bool rk_is_group_file(const RkImportFile *file)
{
    return g_str_has_suffix(file->path, ".erg") || has_heading(file);
}

// Not a device or a pipe, which somebody else's file could name to make us wait.
static bool is_readable_kind(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_DIR | G_FILE_TEST_IS_REGULAR);
}

// gprofng reads a line's first word, from the current folder. A name with blanks, or beside the file, is found too.
static char *find_member(const char *group, const char *line)
{
    g_autofree char *folder = g_path_get_dirname(group), *word = g_strndup(line, strcspn(line, " \t"));
    const char *names[] = {line, word};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (is_readable_kind(names[i]))
            return g_strdup(names[i]);
        g_autofree char *beside = g_build_filename(folder, names[i], NULL);
        if (!g_path_is_absolute(names[i]) && is_readable_kind(beside))
            return g_steal_pointer(&beside);
    }
    return NULL;
}

static bool check_form(const RkImportFile *file, GError **error)
{
    if (strlen(file->head) < file->head_size)
        return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "%s: a group file is text; save it as UTF-8", file->path);
    if (!has_heading(file))
        return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "%s:1: a group file starts with the line \"" HEADING "\"",
                       file->path);
    return getc(file->rest) == EOF ||
           rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "%s is longer than the limit for a group file, %zu KiB",
                   file->path, file->head_size / 1024);
}

GPtrArray *rk_group_file_members(const RkImportFile *file, GError **error)
{
    if (!check_form(file, error))
        return NULL;
    g_autoptr(GPtrArray) members = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) lines = g_regex_split_simple("\r\n|\r|\n", without_mark(file->head), G_REGEX_RAW, 0);
    for (size_t i = 0; lines[i]; i++) {
        const char *line = g_strstrip(lines[i]);
        if (!*line || *line == '#')
            continue;
        char *member = find_member(file->path, line);
        if (!member)
            return rk_fail_null(error, RK_EXPERIMENT_ERROR_REFUSED,
                                "%s:%zu: there is no experiment %s, in the current folder or beside the group file",
                                file->path, i + 1, line);
        g_ptr_array_add(members, member);
    }
    if (members->len > 0)
        return g_steal_pointer(&members);
    rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "%s names no experiment; put one on each line", file->path);
    return NULL;
}
