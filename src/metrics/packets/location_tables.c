#include "metrics/packets/location_tables.h"

#include "experiment/base/intern.h"
#include "experiment/dataset/instruction_starts.h"
#include "symbols/elf/demangle.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    RkFrame frame;
    uint64_t address;
} Location;

typedef struct {
    const RkCatalog *catalog;
    uint64_t *starts; // of the sites' instructions; NULL for lines
    GHashTable *numbers;
    GArray *locations;
} Locations;

static uint32_t row_of(const RkSite *site, const RkFrame *frame, void *data)
{
    Locations *all = data;
    Location location = {*frame, all->starts ? all->starts[site - rk_catalog_sites(all->catalog, NULL)] : 0};
    uint32_t row = all->starts ? rk_intern_wide_pair(all->numbers, site->object, location.address, all->locations->len)
                               : rk_intern_wide_pair(all->numbers, frame->file, frame->line, all->locations->len);
    if (row == all->locations->len)
        g_array_append_val(all->locations, location);
    return row;
}

static void name_line(const void *data, size_t row, G_GNUC_UNUSED RkNameKind kind, char *names[RK_ROW_NAMES])
{
    const Locations *all = data;
    const RkFrame *frame = &g_array_index(all->locations, Location, row).frame;
    if (frame->file == 0 || frame->line == 0)
        return;
    const char *path = rk_catalog_text(all->catalog, frame->file), *slash = strrchr(path, '/');
    names[0] = g_strdup_printf("%s:%u", slash ? slash + 1 : path, frame->line);
    names[1] = g_strdup_printf("%s:%u", path, frame->line);
}

static void name_instruction(const void *data, size_t row, G_GNUC_UNUSED RkNameKind kind, char *names[RK_ROW_NAMES])
{
    const Locations *all = data;
    const Location *location = &g_array_index(all->locations, Location, row);
    const RkFunction *function = &rk_catalog_functions(all->catalog, NULL)[location->frame.function];
    if (location->address == 0)
        return;
    g_autofree char *name = rk_demangle(rk_catalog_text(all->catalog, function->symbol), RK_NAME_SHORT);
    names[0] = g_strdup_printf("0x%" PRIx64, location->address);
    names[1] = g_strdup_printf("%s%c0x%" PRIx64, name, location->address < function->address ? '-' : '+',
                               MAX(location->address, function->address) - MIN(location->address, function->address));
}

uint32_t *rk_lookup_table_fill_locations(const RkLookupTable *table, const RkDataset *dataset, bool fold_inlined,
                                         GPtrArray *warnings, GError **error)
{
    bool is_by_line = table->members == RK_MEMBERS_LINES;
    g_autofree uint64_t *starts = is_by_line ? NULL : rk_instruction_starts(dataset);
    g_autoptr(GHashTable) numbers = rk_wide_pairs_new();
    g_autoptr(GArray) locations = g_array_new(FALSE, FALSE, sizeof(Location));
    Locations all = {rk_dataset_catalog(dataset), starts, numbers, locations};
    g_autoptr(RkCallTree) tree = rk_call_tree_new(
        all.catalog, (RkRowRules){.fold_inlined = fold_inlined || !is_by_line, .row_of = row_of, .data = &all});
    return rk_lookup_table_fill_named(table, tree, is_by_line ? name_line : name_instruction, &all, warnings, error);
}
