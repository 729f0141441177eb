#include "metrics/define/includes.h"

#include "experiment/base/order.h"
#include "metrics/define/rcfile.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static char *shipped_folder(void)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program ?: "/");
    return g_canonicalize_filename(RK_DATA_FROM_BINDIR "/metrics", folder);
}

static char *find_shipped(const RkSourceText *line, RkTextRange span, const char *name, GError **error)
{
    g_autofree char *folder = shipped_folder();
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const char *file; files && (file = g_dir_read_name(files));)
        if (g_str_has_suffix(file, ".rc"))
            g_ptr_array_add(names, g_strndup(file, strlen(file) - strlen(".rc")));
    if (g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
        return g_strdup_printf("%s/%s.rc", folder, name);
    g_ptr_array_sort(names, rk_compare_strings);
    g_ptr_array_add(names, NULL);
    g_autofree char *known = g_strjoinv(", ", (char **)names->pdata);
    return rk_source_fail_null(line, span, error, "no shipped file is named `%.60s`: %s has %s", name, folder,
                               *known ? known : "none");
}

static char *find_beside(const char *including, const char *name)
{
    g_autofree char *folder = g_path_get_dirname(including);
    if (g_str_has_prefix(name, "~/"))
        return g_build_filename(g_get_home_dir(), name + 1, NULL);
    return g_path_is_absolute(name) || g_str_equal(folder, ".") ? g_strdup(name) : g_build_filename(folder, name, NULL);
}

static char *find(const RkSourceText *line, RkTextRange span, GError **error)
{
    const char *text = line->text + span.start;
    size_t length = span.end - span.start;
    bool is_shipped = text[0] == '<';
    if (length < 3 || (!is_shipped && text[0] != '"') || strchr(text + 1, is_shipped ? '>' : '"') != text + length - 1)
        return rk_source_fail_null(
            line, span, error, "write include \"FILE\" for a file of your own, or include <NAME> for a shipped one");
    g_autofree char *name = g_strndup(text + 1, length - 2);
    return is_shipped ? find_shipped(line, span, name, error) : find_beside(line->origin, name);
}

// NULL if the file may be read.
static char *objection(RkIncludes *includes, const char *path, struct stat *status)
{
    if (stat(path, status) != 0)
        return g_strdup(g_strerror(errno));
    if (!S_ISREG(status->st_mode))
        return g_strdup("it is not a regular file");
    for (int i = 0; i <= includes->depth; i++) {
        struct stat open;
        if (stat(includes->open[i], &open) == 0 && open.st_dev == status->st_dev && open.st_ino == status->st_ino)
            return g_strdup("it is being read already, so the includes form a cycle");
    }
    if (includes->depth == RK_MAX_INCLUDE_DEPTH)
        return g_strdup_printf("includes are nested deeper than the limit of %d", RK_MAX_INCLUDE_DEPTH);
    includes->bytes += status->st_size;
    if (++includes->count > RK_MAX_INCLUDES || includes->bytes > RK_MAX_RC_BYTES)
        return g_strdup_printf("the includes come to more than the limit of %d files or 4 MiB", RK_MAX_INCLUDES);
    return NULL;
}

char *rk_include_read(RkIncludes *includes, const RkSourceText *line, char **path, GError **error)
{
    RkTextRange span = {strlen("include"), strlen(line->text)};
    span.start += strspn(line->text + span.start, " \t");
    if (!(*path = find(line, span, error)))
        return NULL;
    struct stat status;
    g_autofree char *cause = objection(includes, *path, &status);
    if (cause)
        return rk_source_fail_null(line, span, error, "cannot include %s: %s", *path, cause);
    // The kernel's files have no size, and reading one may never end.
    return status.st_size > 0 ? rk_rc_read_file(*path, error) : g_strdup("");
}
