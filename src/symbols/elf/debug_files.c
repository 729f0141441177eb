#include "symbols/elf/debug_files.h"

#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

#define ADD_PATH(paths, ...) g_ptr_array_add(paths, g_build_filename(__VA_ARGS__, NULL))

bool rk_has_dwarf(const RkElfFile *file)
{
    return rk_elf_section_named(file->elf, ".debug_info", NULL) ||
           rk_elf_section_named(file->elf, ".zdebug_info", NULL);
}

static bool has_checksum(const RkElfFile *file, GElf_Word expected)
{
    uint8_t block[1 << 16];
    uLong checksum = 0;
    ssize_t size;
    for (off_t offset = 0; (size = pread(file->fd, block, sizeof block, offset)) > 0; offset += size)
        checksum = crc32(checksum, block, size);
    return checksum == expected;
}

static void add_build_id_path(GPtrArray *paths, const char *dir, const char *build_id)
{
    if (strlen(build_id) > 2)
        g_ptr_array_add(paths, g_strdup_printf("%s/.build-id/%.2s/%s.debug", dir, build_id, build_id + 2));
}

// The folder that holds the file itself, rather than a symbolic link to it.
static char *real_folder(const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    return g_path_get_dirname(real ? real : path);
}

static char *debug_file_name(const char *path, const char *link)
{
    g_autofree char *name = g_path_get_basename(path);
    return link ? g_strdup(link) : g_strconcat(name, ".debug", NULL);
}

void rk_debug_dirs_add_paths(GPtrArray *paths, const char *const *debug_dirs, const char *path, const char *build_id,
                             const char *link)
{
    g_autofree char *name = g_path_get_basename(path), *folder = g_path_get_dirname(path);
    g_autofree char *debug_name = debug_file_name(path, link);
    for (const char *const *dir = debug_dirs; *dir; dir++) {
        g_autofree char *package = g_build_filename(*dir, SYSTEM_DEBUG_DIR, NULL);
        ADD_PATH(paths, *dir); // it may be the file itself
        add_build_id_path(paths, *dir, build_id);
        add_build_id_path(paths, package, build_id);
        ADD_PATH(paths, *dir, debug_name);
        ADD_PATH(paths, *dir, folder, debug_name);

        // Copies that were never stripped: plain, in another machine's root, and in perf's cache.
        ADD_PATH(paths, *dir, name);
        ADD_PATH(paths, *dir, path);
        if (strlen(build_id) > 2) {
            g_ptr_array_add(paths, g_strdup_printf("%s/.build-id/%.2s/%s", *dir, build_id, build_id + 2));
            g_ptr_array_add(paths, g_strdup_printf("%s/.build-id/%.2s/%s/elf", *dir, build_id, build_id + 2));
        }
    }
}

static GPtrArray *debug_file_paths(const RkElfFile *file, const char *link, const char *const *debug_dirs)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *debug_name = debug_file_name(file->path, link);
    g_autofree char *given = g_path_get_dirname(file->path);
    g_autofree char *real = real_folder(file->path);
    rk_debug_dirs_add_paths(paths, debug_dirs, file->path, file->build_id, link);
    add_build_id_path(paths, SYSTEM_DEBUG_DIR, file->build_id);
    const char *folders[] = {given, g_str_equal(given, real) ? NULL : real, NULL};
    for (const char **folder = folders; *folder; folder++) {
        ADD_PATH(paths, *folder, debug_name);
        ADD_PATH(paths, *folder, ".debug", debug_name);
        ADD_PATH(paths, SYSTEM_DEBUG_DIR, *folder, debug_name);
    }
    return paths;
}

RkElfFile *rk_debug_file_find(const RkElfFile *file, const RkDebugSearch *search)
{
    GElf_Word checksum = 0;
    const char *link = dwelf_elf_gnu_debuglink(file->elf, &checksum);
    g_autoptr(GPtrArray) paths = debug_file_paths(file, link, search->debug_dirs);
    g_autoptr(RkElfFile) symbols_only = NULL;
    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(RkElfFile) candidate = rk_elf_file_try(paths->pdata[i]);
        if (!candidate)
            continue;
        bool matches = *file->build_id && *candidate->build_id ? g_str_equal(file->build_id, candidate->build_id)
                                                               : link && has_checksum(candidate, checksum);
        if (matches && rk_has_dwarf(candidate))
            return g_steal_pointer(&candidate);
        if (matches && !symbols_only && rk_elf_section_of_type(candidate->elf, SHT_SYMTAB, NULL))
            symbols_only = g_steal_pointer(&candidate);
    }
    const char *fetched = rk_debuginfod_debug_file(search->servers, file->build_id);
    return fetched ? rk_elf_file_try(fetched) : g_steal_pointer(&symbols_only);
}

RkElfFile *rk_shared_debug_file_find(const RkElfFile *debug, const char *name, const char *build_id,
                                     const RkDebugSearch *search)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *base = g_path_get_basename(name);
    g_autofree char *folder = real_folder(debug->path);
    for (const char *const *dir = search->debug_dirs; *dir; dir++) {
        add_build_id_path(paths, *dir, build_id);
        ADD_PATH(paths, *dir, base);
        ADD_PATH(paths, *dir, name);
        if (g_str_has_prefix(name, SYSTEM_DEBUG_DIR "/")) // a debug package, unpacked elsewhere
            ADD_PATH(paths, *dir, name + strlen(SYSTEM_DEBUG_DIR));
    }
    add_build_id_path(paths, SYSTEM_DEBUG_DIR, build_id);
    ADD_PATH(paths, g_path_is_absolute(name) ? "/" : folder, name);
    ADD_PATH(paths, folder, base);

    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(RkElfFile) candidate = rk_elf_file_try(paths->pdata[i]);
        if (candidate && g_str_equal(candidate->build_id, build_id))
            return g_steal_pointer(&candidate);
    }
    const char *fetched = rk_debuginfod_debug_file(search->servers, build_id);
    return fetched ? rk_elf_file_try(fetched) : NULL;
}

GPtrArray *rk_package_paths(const RkElfFile *debug, const RkDebugSearch *search)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *package = g_strconcat(search->path, ".dwp", NULL), *name = g_path_get_basename(package);
    g_autofree char *real = realpath(search->path, NULL), *beside_debug = real_folder(debug->path);
    for (const char *const *dir = search->debug_dirs; *dir; dir++) {
        ADD_PATH(paths, *dir); // it may be the file itself
        ADD_PATH(paths, *dir, name);
        ADD_PATH(paths, *dir, package);
    }
    ADD_PATH(paths, package);
    if (real && !g_str_equal(real, search->path))
        g_ptr_array_add(paths, g_strconcat(real, ".dwp", NULL));
    if (!g_str_equal(debug->path, search->path)) {
        ADD_PATH(paths, beside_debug, name);
        g_ptr_array_add(paths, g_strconcat(debug->path, ".dwp", NULL));
    }
    ADD_PATH(paths, SYSTEM_DEBUG_DIR, package);
    return paths;
}

static char *joined_unless_absolute(const char *folder, const char *name)
{
    return g_build_filename(g_path_is_absolute(name) ? "/" : folder, name, NULL);
}

bool rk_split_files_are_regular(const RkElfFile *debug, const char *compiler_folder, const char *name)
{
    g_autofree char *descriptor = g_strdup_printf("/proc/self/fd/%d", debug->fd);
    g_autofree char *real = realpath(descriptor, NULL), *home = real_folder(descriptor);
    g_autofree char *folder = joined_unless_absolute(home, compiler_folder ? compiler_folder : "");
    g_autofree char *beside = joined_unless_absolute(home, name), *compiled = joined_unless_absolute(folder, name);
    g_autofree char *package = g_strconcat(real ? real : descriptor, ".dwp", NULL);
    const char *paths[] = {beside, compiled, package};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        if (g_file_test(paths[i], G_FILE_TEST_EXISTS) && !g_file_test(paths[i], G_FILE_TEST_IS_REGULAR))
            return false;
    return true;
}
