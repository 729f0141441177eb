#include "experiment/import/gprofng/map_log.h"

#include "experiment/import/foreign_file.h"
#include "experiment/import/gprofng/xml.h"
#include "symbols/base/address_map.h"

#define MAP_FILE "map.xml"

enum { READ_AND_EXECUTE = 5, MAPPING_LIMIT = 1 << 14 };

// A mapping may be logged long after it was made, so it counts as made when the one before it at that address ended.
typedef struct {
    uint64_t start, size, offset;
    int64_t last; // the last time at which it is mapped
    const char *path;
    const char *function; // for code that has no file; else NULL
    bool has_file;
} Mapping;

typedef struct {
    RK_ADDRESS_RANGE;
    Mapping *mapping;
} Live;

struct RkGpMaps {
    RkGpExperiment *experiment;
    int64_t start;
    GStringChunk *texts;
    GPtrArray *all; // in the order logged
    RkAddressMap *live;
    bool has_too_many;
    GHashTable *codes; // by address
};

static void end_mapping(RkGpMaps *maps, const Live *live, int64_t time)
{
    live->mapping->last = time;
    rk_address_map_remove(maps->live, live->start);
}

// Returns false if the mapping is there already.
static bool make_room(RkGpMaps *maps, const Mapping *new, int64_t time)
{
    for (const Live *live; (live = rk_address_map_first(maps->live, new->start, new->start + new->size));) {
        const Mapping *old = live->mapping;
        if (old->start == new->start && old->size == new->size && old->offset == new->offset && old->path == new->path)
            return false;
        end_mapping(maps, live, time);
    }
    return true;
}

static void read_element(void *context, const RkXmlElement *element)
{
    RkGpMaps *maps = context;
    int64_t time = maps->start + rk_xml_time(element);
    Mapping mapping = {.start = rk_xml_number(element, "vaddr"),
                       .size = rk_xml_number(element, "size"),
                       .offset = rk_xml_number(element, "foffset"),
                       .last = INT64_MAX,
                       .path = g_string_chunk_insert_const(maps->texts, rk_xml_text(element, "name")),
                       .has_file = rk_xml_is(element, "object", "segment")};
    const Live *live = rk_address_map_find(maps->live, mapping.start);
    if (rk_xml_is(element, "kind", "unmap") && live && live->start == mapping.start)
        end_mapping(maps, live, time);
    if (!rk_xml_is(element, "kind", "map") || !*mapping.path)
        return;
    if (mapping.has_file && (!make_room(maps, &mapping, time) || rk_xml_number(element, "modes") != READ_AND_EXECUTE))
        return;
    if (*rk_xml_text(element, "funcname"))
        mapping.function = g_string_chunk_insert_const(maps->texts, rk_xml_text(element, "funcname"));
    maps->has_too_many = maps->all->len == MAPPING_LIMIT;
    if (maps->has_too_many)
        return;
    Mapping *kept = g_memdup2(&mapping, sizeof mapping);
    g_ptr_array_add(maps->all, kept);
    if (mapping.has_file)
        rk_address_map_add(maps->live, &(Live){kept->start, kept->start + kept->size, 0, kept});
}

RkGpMaps *rk_gp_maps_read(const RkGpProcess *process)
{
    RkGpExperiment *experiment = process->experiment;
    RkGpMaps *maps = RK_NEW((RkGpMaps){.experiment = experiment,
                                       .start = process->log->start,
                                       .texts = g_string_chunk_new(1 << 10),
                                       .all = g_ptr_array_new_with_free_func(g_free),
                                       .live = rk_address_map_new(sizeof(Live)),
                                       .codes = g_hash_table_new_full(NULL, NULL, NULL, g_free)});
    RkXmlReader xml = {.element = read_element, .context = maps};
    g_autofree char *path = g_build_filename(process->folder, MAP_FILE, NULL);
    g_autoptr(GError) error = NULL;
    if (!rk_xml_read(&xml, path, &error))
        rk_dataset_warn(experiment->dataset, "%s; that process's functions are <Unknown>", error->message);
    if (maps->has_too_many)
        rk_dataset_warn(experiment->dataset, "%s: code was mapped more than %d times; the rest is <Unknown>", path,
                        MAPPING_LIMIT);
    experiment->is_partial |= error || maps->has_too_many;
    rk_gp_check_xml(experiment, process->folder, MAP_FILE, xml.first_bad_line);
    return maps;
}

void rk_gp_maps_free(RkGpMaps *maps)
{
    g_hash_table_unref(maps->codes);
    rk_address_map_free(maps->live);
    g_ptr_array_unref(maps->all);
    g_string_chunk_free(maps->texts);
    g_free(maps);
}

// The file's own name, and a CRC of its folder's.
static char *archived_path(const char *archive, const char *path)
{
    static const char digits[] = G_CSET_DIGITS G_CSET_a_2_z G_CSET_A_2_Z "-_";
    const char *slash = strrchr(path, '/');
    g_autofree char *folder = slash ? g_strndup(path, slash + 1 - path) : g_strdup("./");
    uint64_t crc = 0;
    for (const char *letter = folder; *letter; letter++) {
        crc ^= (uint64_t)(uint8_t)*letter << 56;
        for (int bit = 0; bit < 8; bit++)
            crc = crc << 1 ^ (crc >> 63 ? 0x807 : 0);
    }
    char code[12] = {0};
    for (size_t i = 0; i + 1 < sizeof code; i++, crc >>= 6)
        code[i] = digits[crc % 64];
    return g_strdup_printf("%s/%s_%s", archive, slash ? slash + 1 : path, code);
}

static RkForeignFile *file_of(RkGpExperiment *experiment, const Mapping *mapping)
{
    RkForeignFile *file = g_hash_table_lookup(experiment->files, mapping->path);
    if (!file) {
        g_autofree char *copy = archived_path(experiment->archive, mapping->path);
        file = rk_foreign_file_new(experiment->dataset,
                                   &(RkForeignOrigin){experiment->path, mapping->path, "", copy, experiment->date});
        g_hash_table_insert(experiment->files, g_strdup(mapping->path), file);
        rk_locator_read_ahead(rk_dataset_locator(experiment->dataset), file->object);
    }
    return file;
}

// Of those at the address, the first to end that has not ended yet. A function is logged before the range around it.
static const Mapping *find_mapping(const RkGpMaps *maps, uint64_t address, int64_t time, RkGpPeriod *period)
{
    const Mapping *found = NULL;
    *period = (RkGpPeriod){INT64_MIN, INT64_MAX};
    for (size_t i = 0; i < maps->all->len; i++) {
        const Mapping *mapping = maps->all->pdata[i];
        if (address - mapping->start >= mapping->size)
            continue;
        if (mapping->last < time) {
            period->first = MAX(period->first, mapping->last + 1);
        } else if (!found || mapping->last < found->last) {
            found = mapping;
            period->last = mapping->last;
        }
    }
    return found;
}

static uint64_t own_address(const RkForeignFile *file, const Mapping *mapping, uint64_t address)
{
    return rk_foreign_file_address(file, mapping->start, mapping->offset, address);
}

const RkGpCode *rk_gp_maps_find(RkGpMaps *maps, uint64_t address, int64_t time)
{
    RkGpCode *code = g_hash_table_lookup(maps->codes, GSIZE_TO_POINTER(address));
    if (code && rk_gp_period_holds(code->period, time))
        return code;
    code = g_new0(RkGpCode, 1);
    g_hash_table_insert(maps->codes, GSIZE_TO_POINTER(address), code);

    RkCatalog *catalog = rk_dataset_edit_catalog(maps->experiment->dataset);
    const Mapping *mapping = find_mapping(maps, address, time, &code->period);
    if (!mapping) {
        code->site = rk_catalog_add_named_site(catalog, "<Unknown>");
    } else if (!mapping->has_file) {
        code->site =
            rk_catalog_add_described_site(catalog, rk_catalog_add_object(catalog, mapping->path, "", ""),
                                          address - mapping->start, &(RkSourceFrame){.symbol = mapping->function}, 1);
    } else {
        const RkForeignFile *file = file_of(maps->experiment, mapping);
        uint64_t own = own_address(file, mapping, address);
        code->site = rk_catalog_add_site(catalog, file->object, own);
        code->is_plt = own - file->plt.sh_addr < file->plt.sh_size;
    }
    return code;
}

RkGpFileAddress rk_gp_maps_file_address(RkGpMaps *maps, uint64_t address, int64_t time)
{
    const Mapping *mapping = find_mapping(maps, address, time, &(RkGpPeriod){0});
    if (!mapping || !mapping->has_file)
        return (RkGpFileAddress){.path = mapping ? mapping->path : ""};
    RkForeignFile *file = file_of(maps->experiment, mapping);
    return (RkGpFileAddress){mapping->path, rk_foreign_file_binary(file), own_address(file, mapping, address)};
}
