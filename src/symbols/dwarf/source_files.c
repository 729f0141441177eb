#include "symbols/dwarf/source_files.h"

#include "base/idioms.h"
#include "symbols/dwarf/dies.h"
#include "symbols/dwarf/dwarf_file.h"
#include "symbols/dwarf/line_table.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    GArray *table;       // of RkLineFile
    const char *folder;  // the compiler's
    const char *paths[]; // each made on first use
} UnitFiles;

struct RkSourceFiles {
    GStringChunk *paths;
    GHashTable *units;     // UnitFiles, by Dwarf_CU
    GHashTable *skeletons; // Dwarf_CU, by split Dwarf_CU
    Dwarf *dwarf;          // of the last unit read
    RkLineSections sections;
};

static void free_unit(void *unit)
{
    g_array_unref(((UnitFiles *)unit)->table);
    g_free(unit);
}

RkSourceFiles *rk_source_files_new(void)
{
    RkSourceFiles *files = g_new0(RkSourceFiles, 1);
    files->paths = g_string_chunk_new(4096);
    files->units = g_hash_table_new_full(NULL, NULL, NULL, free_unit);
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

static char *full_path(const char *compilers_folder, const RkLineFile *file)
{
    g_autofree char *name = file->folder && !g_path_is_absolute(file->name)
                                ? g_strconcat(file->folder, "/", file->name, NULL)
                                : g_strdup(file->name);
    // The compiler's folder may be relative, and is then not joined to itself.
    bool is_joined = !compilers_folder || g_path_is_absolute(name) ||
                     (g_str_has_prefix(name, compilers_folder) && name[strlen(compilers_folder)] == '/');
    g_autofree char *path = is_joined ? g_strdup(name) : g_build_filename(compilers_folder, name, NULL);
    return normalise(path);
}

static UnitFiles *read_unit(RkSourceFiles *files, Dwarf_CU *unit)
{
    Dwarf *dwarf = dwarf_cu_getdwarf(unit);
    if (dwarf != files->dwarf)
        files->sections = (RkLineSections){rk_dwarf_bytes(dwarf, "line"), rk_dwarf_bytes(dwarf, "line_str"),
                                           rk_dwarf_bytes(dwarf, "str")};
    files->dwarf = dwarf;
    Dwarf_Die root;
    bool has_table =
        dwarf_cu_die(unit, &root, NULL, NULL, NULL, NULL, NULL, NULL) && dwarf_hasattr(&root, DW_AT_stmt_list);
    const char *folder = has_table ? rk_die_string(&root, DW_AT_comp_dir) : NULL;
    GArray *table =
        rk_line_table_files(&files->sections, has_table ? rk_die_number(&root, DW_AT_stmt_list) : UINT64_MAX, &folder);
    UnitFiles *own = g_malloc0(sizeof *own + table->len * sizeof *own->paths);
    own->table = table;
    own->folder = folder;
    return own;
}

static UnitFiles *files_of_unit(RkSourceFiles *files, Dwarf_CU *unit)
{
    unit = g_hash_table_lookup(files->skeletons, unit) ?: unit;
    UnitFiles *known = g_hash_table_lookup(files->units, unit);
    if (!known) {
        known = read_unit(files, unit);
        g_hash_table_insert(files->units, unit, known);
    }
    return known;
}

const char *rk_source_files_numbered(RkSourceFiles *files, Dwarf_CU *unit, uint64_t number)
{
    UnitFiles *known = files_of_unit(files, unit);
    if (number >= known->table->len)
        return NULL;
    const RkLineFile *file = &g_array_index(known->table, RkLineFile, number);
    if (!known->paths[number] && file->name) {
        g_autofree char *path = full_path(known->folder, file);
        known->paths[number] = g_string_chunk_insert_const(files->paths, path);
    }
    return known->paths[number];
}

const uint8_t *rk_source_files_md5(RkSourceFiles *files, Dwarf_CU *unit, const char *path)
{
    const GArray *table = files_of_unit(files, unit)->table;
    for (guint i = 0; i < table->len; i++) {
        const uint8_t *md5 = g_array_index(table, RkLineFile, i).md5;
        if (md5 && g_strcmp0(rk_source_files_numbered(files, unit, i), path) == 0)
            return md5;
    }
    return NULL;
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
