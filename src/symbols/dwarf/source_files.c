#include "symbols/dwarf/source_files.h"

#include <dwarf.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Dwarf_Files *table;
    const char *folder;
    size_t first; // files are numbered from 0 since DWARF 5, and from 1 before
    size_t count;
    const char *paths[]; // each made on first use
} UnitFiles;

struct RkSourceFiles {
    GStringChunk *paths;
    GHashTable *units;     // UnitFiles, by Dwarf_CU
    GHashTable *skeletons; // Dwarf_CU, by split Dwarf_CU
};

RkSourceFiles *rk_source_files_new(void)
{
    RkSourceFiles *files = g_new0(RkSourceFiles, 1);
    files->paths = g_string_chunk_new(4096);
    files->units = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    files->skeletons = g_hash_table_new(NULL, NULL);
    return files;
}

void rk_source_files_free(RkSourceFiles *files)
{
    if (!files)
        return;
    g_hash_table_unref(files->skeletons);
    g_hash_table_unref(files->units);
    g_string_chunk_free(files->paths);
    g_free(files);
}

void rk_source_files_share(RkSourceFiles *files, Dwarf_CU *split, Dwarf_CU *skeleton)
{
    g_hash_table_insert(files->skeletons, split, skeleton);
}

// Reproducible builds record relative paths, which must stay relative.
static char *normalise_relative(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    for (char **part = parts; *part; part++) {
        if (g_str_equal(*part, "..") && kept->len && !g_str_equal(kept->pdata[kept->len - 1], ".."))
            g_ptr_array_set_size(kept, kept->len - 1);
        else if (**part && !g_str_equal(*part, "."))
            g_ptr_array_add(kept, *part);
    }
    g_ptr_array_add(kept, NULL);
    return g_strjoinv("/", (char **)kept->pdata);
}

static char *normalise(const char *path)
{
    if (!g_path_is_absolute(path))
        return normalise_relative(path);
    char *plain = g_canonicalize_filename(path, NULL);
    // ".." may follow a symbolic link, as in clang's "/bin/../lib/gcc/...".
    char *real = strstr(path, "/../") && !g_file_test(plain, G_FILE_TEST_EXISTS) ? realpath(path, NULL) : NULL;
    if (!real)
        return plain;
    g_free(plain);
    return real;
}

static char *full_path(const char *folder, const char *name)
{
    // libdw has already joined the files of the compiler's folder to it, but not those of other relative folders.
    bool joined =
        !folder || g_path_is_absolute(name) || (g_str_has_prefix(name, folder) && name[strlen(folder)] == '/');
    g_autofree char *path = joined ? g_strdup(name) : g_build_filename(folder, name, NULL);
    return normalise(path);
}

static UnitFiles *read_unit(Dwarf_CU *unit)
{
    Dwarf_Die root;
    Dwarf_Half version;
    Dwarf_Files *table;
    size_t count, folder_count;
    const char *const *folders;
    if (!dwarf_cu_die(unit, &root, &version, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&root, &table, &count) != 0 || dwarf_getsrcdirs(table, &folders, &folder_count) != 0)
        return g_new0(UnitFiles, 1);
    UnitFiles *files = g_malloc0(sizeof *files + count * sizeof *files->paths);
    files->table = table;
    files->folder = folder_count ? folders[0] : NULL;
    files->first = version < 5;
    files->count = count;
    return files;
}

const char *rk_source_files_numbered(RkSourceFiles *files, Dwarf_CU *unit, uint64_t number)
{
    Dwarf_CU *skeleton = g_hash_table_lookup(files->skeletons, unit);
    unit = skeleton ? skeleton : unit;
    UnitFiles *known = g_hash_table_lookup(files->units, unit);
    if (!known) {
        known = read_unit(unit);
        g_hash_table_insert(files->units, unit, known);
    }
    if (number < known->first || number >= known->count)
        return NULL;

    const char *name = known->paths[number] ? NULL : dwarf_filesrc(known->table, number, NULL, NULL);
    if (name && !g_str_equal(name, "???")) { // libdw's word for a file 0 that the table lacks
        g_autofree char *path = full_path(known->folder, name);
        known->paths[number] = g_string_chunk_insert_const(files->paths, path);
    }
    return known->paths[number];
}

const char *rk_source_files_of(RkSourceFiles *files, Dwarf_Die *die, unsigned attribute)
{
    // The attribute may be inherited from another unit, whose numbers then apply.
    Dwarf_Attribute value;
    Dwarf_Word number;
    if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), &number) != 0)
        return NULL;
    return rk_source_files_numbered(files, value.cu, number);
}
