#include "symbols/dwarf/source_functions.h"

#include "base/idioms.h"
#include "symbols/base/suffixes.h"
#include "symbols/dwarf/dies.h"
#include "symbols/elf/demangle.h"

#include <glib.h>

// Entries are told apart by where their bytes lie, which holds across units and files.
struct RkSourceFunctions {
    RkSourceFiles *files;
    GStringChunk *names;
    GHashTable *by_origin;
    GHashTable *copies;       // addresses, by origin
    GHashTable *parents;      // the enclosing namespace, class or function, which libdw can only search a unit for
    GHashTable *walked_units; // those whose entries are in `parents`
    GPtrArray *parent_dies;
};

RkSourceFunctions *rk_source_functions_new(RkSourceFiles *files)
{
    return RK_NEW((RkSourceFunctions){.files = files,
                                      .names = g_string_chunk_new(4096),
                                      .by_origin = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                      .copies = g_hash_table_new(NULL, NULL),
                                      .parents = g_hash_table_new(NULL, NULL),
                                      .walked_units = g_hash_table_new(NULL, NULL),
                                      .parent_dies = g_ptr_array_new_with_free_func(g_free)});
}

void rk_source_functions_free(RkSourceFunctions *functions)
{
    if (!functions)
        return;
    g_ptr_array_unref(functions->parent_dies);
    g_hash_table_unref(functions->walked_units);
    g_hash_table_unref(functions->parents);
    g_hash_table_unref(functions->copies);
    g_hash_table_unref(functions->by_origin);
    g_string_chunk_free(functions->names);
    g_free(functions);
}

// Mangled names say where a function lies, so declarations that have one are left out: they are most of a C++ unit.
static bool needs_parent(Dwarf_Die *die, int tag)
{
    return tag != DW_TAG_subprogram || !dwarf_hasattr(die, DW_AT_linkage_name) || !dwarf_hasattr(die, DW_AT_decl_file);
}

static void note_parents(RkSourceFunctions *functions, Dwarf_Die *die, Dwarf_Die *parent, int depth)
{
    Dwarf_Die child;
    for (int end = dwarf_child(die, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (!rk_tag_may_hold_functions(tag))
            continue;
        if (parent && needs_parent(&child, tag))
            g_hash_table_insert(functions->parents, child.addr, parent);
        if (depth == RK_DIE_MAX_DEPTH || dwarf_haschildren(&child) <= 0 ||
            (tag == DW_TAG_subprogram && dwarf_hasattr(&child, DW_AT_declaration) && !needs_parent(&child, tag)))
            continue;
        Dwarf_Die *scope = parent;
        if (tag != DW_TAG_lexical_block) {
            scope = g_memdup2(&child, sizeof child);
            g_ptr_array_add(functions->parent_dies, scope);
        }
        note_parents(functions, &child, scope, depth + 1);
    }
}

static Dwarf_Die declaration_of(Dwarf_Die *die)
{
    return rk_die_follow(rk_die_follow(*die, DW_AT_abstract_origin), DW_AT_specification);
}

// The namespace, class or function in which `die` was declared, or NULL.
static Dwarf_Die *parent_of(RkSourceFunctions *functions, Dwarf_Die *die)
{
    Dwarf_Die declaration = declaration_of(die), root;
    if (g_hash_table_add(functions->walked_units, declaration.cu) && dwarf_diecu(&declaration, &root, NULL, NULL))
        note_parents(functions, &root, NULL, 0);
    return g_hash_table_lookup(functions->parents, declaration.addr);
}

static const char *linkage_name(Dwarf_Die *die)
{
    const char *name = rk_die_string(die, DW_AT_linkage_name);
    return name ? name : rk_die_string(die, DW_AT_MIPS_linkage_name);
}

static char *scope_name(Dwarf_Die *scope)
{
    int tag = dwarf_tag(scope);
    const char *mangled = tag == DW_TAG_subprogram ? linkage_name(scope) : NULL;
    const char *name = rk_die_string(scope, DW_AT_name);
    if (mangled)
        return rk_demangle(mangled, RK_NAME_SHORT);
    if (name)
        return g_strdup(name);
    if (tag == DW_TAG_namespace)
        return g_strdup("(anonymous namespace)");
    // Mostly a lambda. Its place keeps it apart from others in the same function.
    return g_strdup_printf("{unnamed@%u:%u}", (unsigned)rk_die_number(scope, DW_AT_decl_line),
                           (unsigned)rk_die_number(scope, DW_AT_decl_column));
}

static const char *qualified_name(RkSourceFunctions *functions, Dwarf_Die *die, const char *name)
{
    Dwarf_Die declaration = declaration_of(die);
    Dwarf_Die *scope = rk_die_is_of_c(&declaration) ? NULL : parent_of(functions, die);
    int tag = scope ? dwarf_tag(scope) : 0;
    // An external function with no linkage name is extern "C".
    bool in_namespace = tag == DW_TAG_namespace && !dwarf_hasattr_integrate(die, DW_AT_external);
    if (!in_namespace && !rk_tag_is_class(tag))
        return name;

    g_autoptr(GString) text = g_string_new(name);
    for (int depth = 0; scope && depth < RK_DIE_MAX_DEPTH; depth++) {
        g_autofree char *part = scope_name(scope);
        g_string_prepend(g_string_prepend(text, "::"), part);
        bool is_complete = dwarf_tag(scope) == DW_TAG_subprogram && linkage_name(scope);
        scope = is_complete ? NULL : parent_of(functions, scope);
    }
    return g_string_chunk_insert(functions->names, text->str);
}

static const char *function_name(RkSourceFunctions *functions, Dwarf_Die *die)
{
    const char *name = linkage_name(die);
    if (!name) {
        name = rk_die_string(die, DW_AT_name);
        return name && *name ? qualified_name(functions, die, name) : NULL;
    }
    size_t length = rk_plain_name_length(name);
    if (name[length])
        name = g_string_chunk_insert_len(functions->names, name, length);
    g_autofree char *variant = rk_base_variant(name);
    return variant ? g_string_chunk_insert(functions->names, variant) : name;
}

// What the compiler wrote itself, such as an implicit constructor, lies where its class does.
static const char *defining_file(RkSourceFunctions *functions, Dwarf_Die *die)
{
    for (int depth = 0; die && dwarf_tag(die) != DW_TAG_namespace && depth < RK_DIE_MAX_DEPTH; depth++) {
        const char *file = rk_source_files_of(functions->files, die, DW_AT_decl_file);
        if (file)
            return file;
        die = parent_of(functions, die);
    }
    return NULL;
}

// The entry that all of a function's copies refer to. An abstract one with a linkage name of its own ends the chain,
// as GCC may lead on from both a destructor and its deleting variant to a single entry.
static Dwarf_Die origin_of(Dwarf_Die die)
{
    Dwarf_Attribute link;
    for (int i = 0; i < RK_DIE_MAX_DEPTH; i++) {
        Dwarf_Die next;
        if ((dwarf_hasattr(&die, DW_AT_linkage_name) && !rk_die_has_code(&die)) ||
            !dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &link), &next))
            break;
        die = next;
    }
    return die;
}

void rk_source_functions_note_copy(RkSourceFunctions *functions, Dwarf_Die *die, uint64_t address)
{
    Dwarf_Die origin = origin_of(*die);
    if (origin.addr != die->addr)
        g_hash_table_insert(functions->copies, origin.addr, GSIZE_TO_POINTER(address));
}

const RkSourceFunction *rk_source_functions_get(RkSourceFunctions *functions, Dwarf_Die *die)
{
    Dwarf_Die origin = origin_of(*die);
    RkSourceFunction *function = g_hash_table_lookup(functions->by_origin, origin.addr);
    if (function)
        return function;
    function = RK_NEW((RkSourceFunction){
        .name = function_name(functions, &origin),
        .file = defining_file(functions, &origin),
        .line = rk_die_number(&origin, DW_AT_decl_line),
        .column = rk_die_number(&origin, DW_AT_decl_column),
        .copy = GPOINTER_TO_SIZE(g_hash_table_lookup(functions->copies, origin.addr)),
    });
    g_hash_table_insert(functions->by_origin, origin.addr, function);
    return function;
}
