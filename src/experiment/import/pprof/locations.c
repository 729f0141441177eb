#include "experiment/import/pprof/locations.h"

#include "experiment/import/foreign_file.h"

enum { NO_SITE = UINT32_MAX };

typedef struct {
    const RkPprof__Mapping *given;
    RkForeignFile *file; // NULL until it is needed
} Mapping;

typedef struct {
    const RkPprof__Location *given;
    bool is_read;
    bool is_dropped; // it is, or has inlined, a function that `drop_frames` names
    uint32_t site;
    uint32_t kept_site; // of a dropped one: with the frames outside that function, or NO_SITE
} Location;

struct RkPprofStacks {
    RkDataset *dataset;
    RkCatalog *catalog;
    const RkPprofReader *reader;
    Location *in_order;
    bool has_other_ids;                           // than their places there, counted from 1
    GHashTable *mappings, *locations, *functions; // by id
    GRegex *drop, *keep;                          // or NULL
    uint64_t dangling;
};

static void free_mapping(void *data)
{
    g_clear_pointer(&((Mapping *)data)->file, rk_foreign_file_free);
    g_free(data);
}

static GRegex *compile_pattern(const RkPprofStacks *stacks, int64_t text)
{
    const char *pattern = rk_pprof_text(stacks->reader, text);
    if (!*pattern)
        return NULL;
    g_autofree char *whole = g_strdup_printf("(*LIMIT_MATCH=10000)^(%s)$", pattern);
    GRegex *regex = g_regex_new(whole, G_REGEX_RAW, 0, NULL);
    if (!regex)
        rk_dataset_warn(stacks->dataset, "%s: its pattern of frames to drop or keep is faulty, and is ignored",
                        stacks->reader->path);
    return regex;
}

RkPprofStacks *rk_pprof_stacks_new(RkDataset *dataset, const RkPprofReader *reader)
{
    const RkPprof__Profile *tables = reader->tables;
    RkPprofStacks *stacks = RK_NEW((RkPprofStacks){
        .dataset = dataset,
        .catalog = rk_dataset_edit_catalog(dataset),
        .reader = reader,
        .mappings = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_mapping),
        .in_order = g_new0(Location, tables->n_locations),
        .locations = g_hash_table_new(g_int64_hash, g_int64_equal),
        .functions = g_hash_table_new(g_int64_hash, g_int64_equal),
    });
    stacks->drop = compile_pattern(stacks, tables->drop_frames_text);
    stacks->keep = compile_pattern(stacks, tables->keep_frames_text);
    for (size_t i = 0; i < tables->n_mappings; i++)
        g_hash_table_insert(stacks->mappings, &tables->mappings[i]->id,
                            RK_NEW((Mapping){.given = tables->mappings[i]}));
    for (size_t i = 0; i < tables->n_locations; i++) {
        stacks->in_order[i].given = tables->locations[i];
        stacks->has_other_ids |= tables->locations[i]->id != i + 1;
        g_hash_table_insert(stacks->locations, &tables->locations[i]->id, &stacks->in_order[i]);
    }
    for (size_t i = 0; i < tables->n_functions; i++)
        g_hash_table_insert(stacks->functions, &tables->functions[i]->id, tables->functions[i]);
    return stacks;
}

void rk_pprof_stacks_free(RkPprofStacks *stacks)
{
    g_clear_pointer(&stacks->drop, g_regex_unref);
    g_clear_pointer(&stacks->keep, g_regex_unref);
    g_hash_table_unref(stacks->mappings);
    g_hash_table_unref(stacks->locations);
    g_free(stacks->in_order);
    g_hash_table_unref(stacks->functions);
    g_free(stacks);
}

static void *look_up(RkPprofStacks *stacks, GHashTable *table, uint64_t id)
{
    void *found = g_hash_table_lookup(table, &id);
    stacks->dangling += !found && id != 0;
    return found;
}

static Location *find_location(RkPprofStacks *stacks, uint64_t id)
{
    bool is_place = !stacks->has_other_ids && id - 1 < stacks->reader->tables->n_locations;
    return is_place ? &stacks->in_order[id - 1] : look_up(stacks, stacks->locations, id);
}

// NULL if the mapping names no file.
static RkForeignFile *file_of(const RkPprofStacks *stacks, Mapping *mapping)
{
    const char *path = mapping ? rk_pprof_text(stacks->reader, mapping->given->path_text) : "";
    if (!*path)
        return NULL;
    if (!mapping->file) {
        RkForeignOrigin origin = {.experiment = stacks->reader->path,
                                  .path = path,
                                  .build_id = rk_pprof_text(stacks->reader, mapping->given->build_id_text),
                                  .date = stacks->reader->tables->time_nanos};
        mapping->file = rk_foreign_file_new(stacks->dataset, &origin);
    }
    return mapping->file;
}

// Only a mangled name can be shown in every style of -name. Any other symbol may say less than the name does.
static const char *symbol_of(const RkPprofReader *reader, const RkPprof__Function *function)
{
    const char *name = rk_pprof_text(reader, function->name_text);
    const char *symbol = rk_pprof_text(reader, function->symbol_text);
    return !*name || g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R") ? symbol : name;
}

// pprof matches a name without its parameters.
static bool is_dropped(const RkPprofStacks *stacks, const RkPprof__Function *function)
{
    if (!stacks->drop)
        return false;
    g_autofree char *name = g_strdup(rk_pprof_text(stacks->reader, function->name_text));
    for (char *open = name; (open = strchr(open, '(')); open++) {
        if (!g_str_has_prefix(open, "(anonymous namespace)") &&
            !(open - name >= 8 && g_str_has_prefix(open - 8, "operator()"))) {
            *open = '\0';
            break;
        }
    }
    return *name && g_regex_match(stacks->drop, name, 0, NULL) &&
           !(stacks->keep && g_regex_match(stacks->keep, name, 0, NULL));
}

// Such a mapping says that its addresses are already the file's own.
static bool spans_all(const RkPprof__Mapping *mapping)
{
    return mapping->start == 0 && mapping->file_offset == 0 && mapping->limit == UINT64_MAX;
}

static void read_location(RkPprofStacks *stacks, Location *location)
{
    const RkPprof__Location *given = location->given;
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(RkSourceFrame));
    size_t kept = SIZE_MAX;
    for (size_t i = given->n_lines; i-- > 0;) {
        const RkPprof__Function *function = look_up(stacks, stacks->functions, given->lines[i]->function_id);
        if (!function || !*symbol_of(stacks->reader, function))
            continue;
        if (kept == SIZE_MAX && is_dropped(stacks, function))
            kept = frames->len;
        const char *file = rk_pprof_text(stacks->reader, function->file_text);
        RkSourceFrame frame = {.symbol = symbol_of(stacks->reader, function),
                               .file = file,
                               .line_file = file,
                               .line = CLAMP(given->lines[i]->line, 0, UINT32_MAX)};
        g_array_append_val(frames, frame);
    }

    Mapping *mapping = look_up(stacks, stacks->mappings, given->mapping_id);
    RkForeignFile *file = file_of(stacks, mapping);
    uint32_t object = file ? file->object : 0;
    uint64_t address = given->address;
    if (file && address >= mapping->given->start && address != 0 && !spans_all(mapping->given))
        address = rk_foreign_file_address(file, mapping->given->start, mapping->given->file_offset, address);

    const RkSourceFrame *chain = (const RkSourceFrame *)frames->data;
    location->is_read = true;
    location->is_dropped = kept != SIZE_MAX;
    location->site = frames->len ? rk_catalog_add_described_site(stacks->catalog, object, address, chain, frames->len)
                     : file      ? rk_catalog_add_site(stacks->catalog, object, address)
                                 : rk_catalog_add_named_site(stacks->catalog, "<Unknown>");
    if (location->is_dropped)
        location->kept_site =
            kept ? rk_catalog_add_described_site(stacks->catalog, object, address, chain, kept) : NO_SITE;
}

uint32_t rk_pprof_stacks_add(RkPprofStacks *stacks, const RkPprof__Sample *sample)
{
    uint32_t stack = 0;
    bool has_kept_frame = false; // dropping starts only below one, so that no stack is emptied
    for (size_t i = sample->n_location_ids; i-- > 0;) {
        Location *location = find_location(stacks, sample->location_ids[i]);
        if (location && !location->is_read)
            read_location(stacks, location);
        if (location && location->is_dropped && has_kept_frame)
            return location->kept_site == NO_SITE ? stack
                                                  : rk_catalog_add_stack(stacks->catalog, stack, location->kept_site);
        has_kept_frame |= !location || !location->is_dropped;
        stack =
            rk_catalog_add_stack(stacks->catalog, stack,
                                 location ? location->site : rk_catalog_add_named_site(stacks->catalog, "<Unknown>"));
    }
    return stack ?: rk_catalog_add_stack(stacks->catalog, 0, rk_catalog_add_named_site(stacks->catalog, "<Unknown>"));
}

uint64_t rk_pprof_stacks_dangling(const RkPprofStacks *stacks)
{
    return stacks->dangling;
}
