#include "experiment/catalog/search.h"

#include "experiment/base/files.h"
#include "symbols/elf/debug_files.h"

#include <string.h>

struct RkSearch {
    GPtrArray *debug_dirs;   // ends with NULL
    GHashTable *debug_files; // paths by build id; made on first use
    GPtrArray *prefixes;     // old and new in turn, without a final slash
    GPtrArray *folders;
    RkDebuginfod *servers;
};

RkSearch *rk_search_new(void)
{
    RkSearch *search = g_new0(RkSearch, 1);
    search->debug_dirs = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(search->debug_dirs, NULL);
    search->prefixes = g_ptr_array_new_with_free_func(g_free);
    search->folders = g_ptr_array_new_with_free_func(g_free);
    rk_search_set_path(search, RK_EXPERIMENTS_WORD ":.", true);
    return search;
}

void rk_search_free(RkSearch *search)
{
    g_ptr_array_unref(search->debug_dirs);
    g_clear_pointer(&search->debug_files, g_hash_table_unref);
    g_ptr_array_unref(search->prefixes);
    g_ptr_array_unref(search->folders);
    rk_debuginfod_free(search->servers);
    g_free(search);
}

bool rk_search_add_debug_dir(RkSearch *search, const char *path)
{
    if (g_strv_contains(rk_search_debug_dirs(search), path))
        return false;
    g_ptr_array_insert(search->debug_dirs, search->debug_dirs->len - 1, g_strdup(path));
    g_clear_pointer(&search->debug_files, g_hash_table_unref);
    return true;
}

bool rk_search_add_servers(RkSearch *search, GError **error)
{
    return search->servers || (search->servers = rk_debuginfod_new(error));
}

RkDebuginfod *rk_search_servers(const RkSearch *search)
{
    return search->servers;
}

static char *without_final_slashes(const char *path)
{
    size_t length = strlen(path);
    while (length > 0 && path[length - 1] == '/')
        length--;
    return g_strndup(path, length);
}

void rk_search_add_map(RkSearch *search, const char *old_prefix, const char *new_prefix)
{
    g_ptr_array_add(search->prefixes, without_final_slashes(old_prefix));
    g_ptr_array_add(search->prefixes, without_final_slashes(*new_prefix ? new_prefix : "."));
}

void rk_search_set_path(RkSearch *search, const char *folders, bool replace)
{
    if (replace)
        g_ptr_array_set_size(search->folders, 0);
    g_auto(GStrv) parts = g_strsplit(folders, ":", -1);
    for (char **part = parts; *part; part++)
        if (**part)
            g_ptr_array_add(search->folders, g_strdup(*part));
}

const char *const *rk_search_debug_dirs(const RkSearch *search)
{
    return (const char *const *)search->debug_dirs->pdata;
}

// A stripped copy has the build id too, but no symbol table.
static void index_debug_file(RkSearch *search, const char *path)
{
    g_autoptr(RkElfFile) file = rk_elf_file_try(path);
    if (!file || !*file->build_id)
        return;
    bool is_first = !g_hash_table_contains(search->debug_files, file->build_id);
    if (rk_has_dwarf(file) || (is_first && rk_elf_section_of_type(file->elf, SHT_SYMTAB, NULL)))
        g_hash_table_replace(search->debug_files, g_strdup(file->build_id), g_strdup(path));
}

static void index_debug_dirs(RkSearch *search)
{
    search->debug_files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (const char *const *dir = rk_search_debug_dirs(search); *dir; dir++) {
        g_autoptr(GPtrArray) names = rk_list_folder(*dir, NULL);
        if (!names)
            index_debug_file(search, *dir);
        for (size_t i = 0; names && i < names->len; i++) {
            g_autofree char *path = g_build_filename(*dir, names->pdata[i], NULL);
            index_debug_file(search, path);
        }
    }
}

const char *rk_search_debug_file(RkSearch *search, const char *build_id)
{
    if (!search->debug_files)
        index_debug_dirs(search);
    return g_hash_table_lookup(search->debug_files, build_id);
}

// A prefix ends where a folder's name does. Recorded paths that are relative have lost their "./".
static char *mapped(const char *path, const char *old_prefix, const char *new_prefix)
{
    if (!g_path_is_absolute(path) && g_str_equal(old_prefix, "."))
        return g_strconcat(new_prefix, "/", path, NULL);
    if (g_str_has_prefix(old_prefix, "./"))
        old_prefix += strlen("./");
    if (!g_str_has_prefix(path, old_prefix))
        return NULL;
    const char *rest = path + strlen(old_prefix);
    return *rest == '/' || *rest == '\0' ? g_strconcat(new_prefix, rest, NULL) : NULL;
}

// Longer endings of the path come first, since they tell namesakes apart.
static void add_endings(GPtrArray *places, const char *folder, const char *path)
{
    const char *end = path + strlen(path);
    for (const char *at = end - MIN(end - path, PATH_MAX); at < end; at++)
        if (*at != '/' && (at == path || at[-1] == '/'))
            g_ptr_array_add(places, g_build_filename(folder, at, NULL));
}

static GPtrArray *mapped_places(const RkSearch *search, const char *path)
{
    GPtrArray *places = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < search->prefixes->len; i += 2) {
        char *place = mapped(path, search->prefixes->pdata[i], search->prefixes->pdata[i + 1]);
        if (place)
            g_ptr_array_add(places, place);
    }
    return places;
}

GPtrArray *rk_search_named_places(const RkSearch *search, const char *path)
{
    GPtrArray *places = mapped_places(search, path);
    g_autofree char *name = g_path_get_basename(path), *debug_name = g_strconcat(name, ".debug", NULL);
    for (const char *const *dir = rk_search_debug_dirs(search); *dir; dir++) {
        g_autofree char *own_name = g_path_get_basename(*dir);
        if (g_str_equal(own_name, name) || g_str_equal(own_name, debug_name))
            g_ptr_array_add(places, g_strdup(*dir));
        add_endings(places, *dir, path);
        g_ptr_array_add(places, g_build_filename(*dir, debug_name, NULL));
    }
    return places;
}

bool rk_search_is_directed(const RkSearch *search)
{
    return search->prefixes->len > 0 || *rk_search_debug_dirs(search);
}

GPtrArray *rk_search_places(const RkSearch *search, const char *path, const GPtrArray *experiment_folders)
{
    GPtrArray *places = mapped_places(search, path);
    if (g_path_is_absolute(path))
        g_ptr_array_add(places, g_strdup(path));
    for (size_t i = 0; i < search->folders->len; i++) {
        if (!g_str_equal(search->folders->pdata[i], RK_EXPERIMENTS_WORD))
            add_endings(places, search->folders->pdata[i], path);
        else
            for (size_t folder = 0; folder < experiment_folders->len; folder++)
                add_endings(places, experiment_folders->pdata[folder], path);
    }
    return places;
}
