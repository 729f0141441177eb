#include "symbols/dwarf/debug_info.h"

#include "symbols/dwarf/aranges.h"
#include "symbols/dwarf/dies.h"
#include "symbols/dwarf/line_table.h"
#include "symbols/dwarf/package.h"

#include <elfutils/libdwelf.h>

// Addresses mostly come in order, so only the latest few units keep their indexes. A unit that is needed again keeps
// them for good, so that none is indexed more than twice.
enum { PASSING_UNITS = 16 };

// A function's code, out of line or inlined.
typedef struct {
    Dwarf_Die die;
    RkRangeMap *calls; // the scopes inlined directly in it; made on first use, as are the rest
    const RkSourceFunction *function;
    const char *call_file;
    uint32_t call_line;
    uint32_t call_column;
} Scope;

typedef struct {
    Dwarf_Die die;
    RkRangeMap *functions; // of Scope; made on first use, as are the lines
    RkLineTable *lines;
    GPtrArray *scopes; // NULL unless it is in use
    bool is_kept;
} Unit;

struct RkDebugInfo {
    const RkElfFile *file;
    RkDwarfFile *own;
    RkElfFile *shared_file; // dwz's, or NULL
    RkDwarfFile *shared;
    RkDwarfPackages *packages;
    RkBytes debug_line;
    RkRangeMap *code;
    RkRangeMap *unwind_entries;
    GHashTable *units;            // by their offsets, plus 1
    RkRangeMap *aranges;          // of those keys
    GPtrArray *listed_units;      // all of them; NULL until one is needed that `aranges` lacks
    RkRangeMap *units_by_address; // likewise
    GQueue passing_units;
    RkSourceFiles *files;
    RkSourceFunctions *functions;
    GArray *frames;
};

static void free_scope(void *data)
{
    Scope *scope = data;
    rk_range_map_free(scope->calls);
    g_free(scope);
}

static void drop_indexes(Unit *unit)
{
    g_clear_pointer(&unit->functions, rk_range_map_free);
    g_clear_pointer(&unit->lines, rk_line_table_free);
    g_clear_pointer(&unit->scopes, g_ptr_array_unref);
}

static void free_unit(void *unit)
{
    drop_indexes(unit);
    g_free(unit);
}

// Linkers move discarded code to 0, to -1, or (gold) to its offset in the discarded section, which may fall in the
// middle of a live function.
static bool is_live(RkDebugInfo *info, Dwarf_Die *die, uint64_t start)
{
    if (start == 0 || !rk_range_map_find(info->code, start))
        return false;
    const RkRange *entry = dwarf_tag(die) == DW_TAG_subprogram ? rk_range_map_find(info->unwind_entries, start) : NULL;
    return !entry || entry->start == start;
}

// Returns the start of the first live range, or 0.
static uint64_t add_ranges(RkDebugInfo *info, RkRangeMap *map, Dwarf_Die *die, void *value)
{
    uint64_t first = 0;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = rk_dwarf_packages_ranges(info->packages, die, next, &base, &start, &end)) > 0;) {
        if (start < end && is_live(info, die, start)) {
            rk_range_map_add(map, start, end, value);
            first = first ? first : start;
        }
    }
    return first;
}

static uint64_t add_scope(RkDebugInfo *info, Unit *unit, RkRangeMap *map, Dwarf_Die *die)
{
    if (!rk_die_has_code(die))
        return 0;
    Scope *scope = g_new0(Scope, 1);
    scope->die = *die;
    g_ptr_array_add(unit->scopes, scope);
    return add_ranges(info, map, die, scope);
}

static void index_functions(RkDebugInfo *info, Unit *unit, Dwarf_Die *parent, bool is_c, int depth)
{
    Dwarf_Die child;
    for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        uint64_t address = tag == DW_TAG_subprogram ? add_scope(info, unit, unit->functions, &child) : 0;
        if (address)
            rk_source_functions_note_copy(info->functions, &child, address);
        if (rk_tag_may_hold_functions(tag) && !(is_c && rk_tag_is_class(tag)) && depth < RK_DIE_MAX_DEPTH)
            index_functions(info, unit, &child, is_c, depth + 1);
    }
}

static void index_calls(RkDebugInfo *info, Unit *unit, RkRangeMap *map, Dwarf_Die *parent, int depth)
{
    Dwarf_Die child;
    for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        bool is_block = tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
        if (tag == DW_TAG_inlined_subroutine)
            add_scope(info, unit, map, &child);
        else if (is_block && depth < RK_DIE_MAX_DEPTH)
            index_calls(info, unit, map, &child, depth + 1);
    }
}

static const char *string_of(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    return dwarf_formstring(dwarf_attr(die, attribute, &value));
}

// libdw would open whatever has a split unit's name, and wait for ever on a FIFO.
static bool may_open_split_unit(RkDebugInfo *info, Dwarf_Die *skeleton)
{
    const char *name = string_of(skeleton, DW_AT_dwo_name);
    name = name ? name : string_of(skeleton, DW_AT_GNU_dwo_name);
    return !name || rk_split_files_are_regular(info->file, string_of(skeleton, DW_AT_comp_dir), name);
}

static bool find_split_unit(RkDebugInfo *info, Dwarf_Die *skeleton, Dwarf_Die *split)
{
    uint8_t type;
    return rk_dwarf_packages_find(info->packages, skeleton, split) ||
           (may_open_split_unit(info, skeleton) &&
            dwarf_cu_info(skeleton->cu, NULL, &type, NULL, split, NULL, NULL, NULL) == 0 && type == DW_UT_skeleton &&
            split->addr);
}

static bool is_link_time_unit(Unit *unit)
{
    return g_strcmp0(dwarf_diename(&unit->die), "<artificial>") == 0;
}

static Unit *intern_unit(RkDebugInfo *info, void *key, const Dwarf_Die *root)
{
    Unit *unit = g_hash_table_lookup(info->units, key);
    if (!unit) {
        unit = g_new0(Unit, 1);
        unit->die = *root;
        g_hash_table_insert(info->units, key, unit);
    }
    return unit;
}

static void list_units(RkDebugInfo *info)
{
    if (info->listed_units)
        return;
    info->listed_units = g_ptr_array_new();
    Dwarf_Die root;
    uint8_t type;
    Dwarf *dwarf = rk_dwarf_file_read(info->own);
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, &type, &root, NULL) == 0;) {
        if (!root.addr || (type != DW_UT_compile && type != DW_UT_skeleton))
            continue;
        Unit *unit = intern_unit(info, GSIZE_TO_POINTER(dwarf_dieoffset(&root) - dwarf_cuoffset(&root) + 1), &root);
        g_ptr_array_add(info->listed_units, unit);
        add_ranges(info, info->units_by_address, &root, unit);
    }
}

static Unit *use_unit(RkDebugInfo *info, Unit *unit)
{
    if (!unit || unit->scopes)
        return unit;
    unit->scopes = g_ptr_array_new_with_free_func(free_scope);
    if (!unit->is_kept && !is_link_time_unit(unit))
        g_queue_push_tail(&info->passing_units, unit);
    unit->is_kept = true;
    if (info->passing_units.length > PASSING_UNITS)
        drop_indexes(g_queue_pop_head(&info->passing_units));
    return unit;
}

// The indexes of units that were found earlier may be gone.
static Unit *find_unit(RkDebugInfo *info, uint64_t address)
{
    void *key = rk_range_map_value(info->aranges, address);
    Unit *unit = g_hash_table_lookup(info->units, key);
    Dwarf_Die root;
    if (!unit && key && rk_dwarf_file_read_unit(info->own, GPOINTER_TO_SIZE(key) - 1, &root))
        unit = intern_unit(info, key, &root);
    if (!unit)
        list_units(info);
    return use_unit(info, unit ?: rk_range_map_value(info->units_by_address, address));
}

static void index_unit(RkDebugInfo *info, Unit *unit)
{
    Dwarf_Die root = unit->die, split = {0};
    if (find_split_unit(info, &root, &split)) {
        rk_source_files_share(info->files, split.cu, root.cu);
        root = split;
    }
    unit->functions = rk_range_map_new();
    index_functions(info, unit, &root, rk_die_is_of_c(&root), 0);
}

// GCC's link-time optimiser may inline a function in one of its units, and keep the copy that names it in another.
static void index_link_time_units(RkDebugInfo *info)
{
    list_units(info);
    for (guint i = 0; i < info->listed_units->len; i++) {
        Unit *unit = info->listed_units->pdata[i];
        if (!unit->functions && is_link_time_unit(unit))
            index_unit(info, use_unit(info, unit));
    }
}

static const RkRange *find_function(RkDebugInfo *info, Unit *unit, uint64_t address)
{
    if (!unit)
        return NULL;
    if (!unit->functions && is_link_time_unit(unit))
        index_link_time_units(info);
    if (!unit->functions)
        index_unit(info, unit);
    return rk_range_map_find(unit->functions, address);
}

static Scope *described(RkDebugInfo *info, Scope *scope)
{
    if (scope && !scope->function) {
        scope->function = rk_source_functions_get(info->functions, &scope->die);
        scope->call_file = rk_source_files_of(info->files, &scope->die, DW_AT_call_file);
        scope->call_line = rk_die_number(&scope->die, DW_AT_call_line);
        scope->call_column = rk_die_number(&scope->die, DW_AT_call_column);
    }
    return scope;
}

static Scope *find_call(RkDebugInfo *info, Unit *unit, Scope *scope, uint64_t address)
{
    if (!scope->calls) {
        scope->calls = rk_range_map_new();
        index_calls(info, unit, scope->calls, &scope->die, 0);
    }
    return described(info, rk_range_map_value(scope->calls, address));
}

// When GCC splits a function and inlines the part back, it records a call from the function's own heading, or from
// nowhere. Real recursion calls from the body.
static bool is_own_part(const RkSourceFunction *caller, const Scope *call)
{
    const RkSourceFunction *callee = call->function;
    bool same = caller && caller->file == callee->file && g_strcmp0(caller->name, callee->name) == 0;
    return same && (call->call_line == 0 || (call->call_line == callee->line && call->call_column == callee->column));
}

const RkSourceFunction *rk_debug_info_function(RkDebugInfo *info, uint64_t address, RkRange *code)
{
    const RkRange *range = find_function(info, find_unit(info, address), address);
    if (range && code)
        *code = *range;
    return range ? described(info, range->value)->function : NULL;
}

RkDebugFrame rk_debug_info_line(RkDebugInfo *info, uint64_t address)
{
    Unit *unit = find_unit(info, address);
    if (!unit || !dwarf_hasattr(&unit->die, DW_AT_stmt_list))
        return (RkDebugFrame){0};
    if (!unit->lines)
        unit->lines = rk_line_table_read(info->debug_line, rk_die_number(&unit->die, DW_AT_stmt_list), info->code);
    const RkLine *row = rk_line_table_find(unit->lines, address);
    if (!row)
        return (RkDebugFrame){0};
    return (RkDebugFrame){.file = rk_source_files_numbered(info->files, unit->die.cu, row->file), .line = row->line};
}

const uint8_t *rk_debug_info_md5(RkDebugInfo *info, uint64_t address, const char *path)
{
    Unit *unit = find_unit(info, address);
    return unit ? rk_source_files_md5(info->files, unit->die.cu, path) : NULL;
}

const GArray *rk_debug_info_frames(RkDebugInfo *info, uint64_t address)
{
    g_array_set_size(info->frames, 0);
    Unit *unit = find_unit(info, address);
    const RkRange *range = find_function(info, unit, address);
    Scope *scope = range ? described(info, range->value) : NULL;
    const RkSourceFunction *function = scope ? scope->function : NULL;
    while (scope && (scope = find_call(info, unit, scope, address))) {
        if (is_own_part(function, scope) || !scope->function->name)
            continue;
        RkDebugFrame caller = {function, scope->call_file, scope->call_line};
        g_array_append_val(info->frames, caller);
        function = scope->function;
    }
    RkDebugFrame innermost = rk_debug_info_line(info, address);
    innermost.function = function;
    g_array_append_val(info->frames, innermost);
    return info->frames;
}

// Left to itself, libdw would take whatever file has the name, and read another build's strings.
static bool attach_shared_dwarf(RkDebugInfo *info, const RkElfFile *file, const RkDebugSearch *search)
{
    const char *name;
    const void *id;
    ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(rk_dwarf_file_begin(info->own), &name, &id);
    if (id_size <= 0)
        return id_size == 0;
    g_autofree char *build_id = rk_build_id_text(id, id_size);
    info->shared_file = rk_shared_debug_file_find(file, name, build_id, search);
    info->shared = info->shared_file ? rk_dwarf_file_open(info->shared_file) : NULL;
    Dwarf *shared = info->shared ? rk_dwarf_file_read(info->shared) : NULL;
    if (shared)
        dwarf_setalt(rk_dwarf_file_begin(info->own), shared);
    return shared != NULL;
}

RkDebugInfo *rk_debug_info_open(const RkElfFile *file, RkDwarfFile *own, RkRangeMap *unwind_entries,
                                const RkDebugSearch *search)
{
    Dwarf *dwarf = rk_has_dwarf(file) ? rk_dwarf_file_begin(own) : NULL;
    if (!dwarf) {
        rk_dwarf_file_free(own);
        return NULL;
    }
    RkDebugInfo *info = g_new0(RkDebugInfo, 1);
    info->file = file;
    info->own = own;
    info->packages = rk_dwarf_packages_new(file, search);
    info->debug_line = rk_dwarf_bytes(dwarf, "line");
    info->code = file->code;
    info->unwind_entries = unwind_entries;
    info->units = g_hash_table_new_full(NULL, NULL, NULL, free_unit);
    info->aranges = rk_aranges_read(rk_dwarf_bytes(dwarf, "aranges"), file->code);
    info->units_by_address = rk_range_map_new();
    info->files = rk_source_files_new();
    info->functions = rk_source_functions_new(info->files);
    info->frames = g_array_new(false, false, sizeof(RkDebugFrame));
    if (!attach_shared_dwarf(info, file, search)) {
        rk_debug_info_free(info);
        return NULL;
    }
    return info;
}

void rk_debug_info_free(RkDebugInfo *info)
{
    if (!info)
        return;
    g_array_unref(info->frames);
    rk_source_functions_free(info->functions);
    rk_source_files_free(info->files);
    g_queue_clear(&info->passing_units);
    rk_range_map_free(info->units_by_address);
    g_clear_pointer(&info->listed_units, g_ptr_array_unref);
    rk_range_map_free(info->aranges);
    g_hash_table_unref(info->units);
    rk_dwarf_packages_free(info->packages);
    rk_dwarf_file_free(info->own);
    rk_dwarf_file_free(info->shared);
    rk_elf_file_free(info->shared_file);
    g_free(info);
}
