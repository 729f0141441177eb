#include "experiment/import/perf/objects.h"

#include "experiment/base/files.h"
#include "experiment/base/out_of_memory.h"
#include "experiment/import/foreign_file.h"

#include <inttypes.h>
#include <xxhash.h>

static void free_object(void *data)
{
    RkPerfObject *object = data;
    g_clear_pointer(&object->symbols, rk_symbol_list_free);
    g_clear_pointer(&object->segments, g_array_unref);
    g_clear_pointer(&object->new_sites, g_array_unref);
    g_clear_pointer(&object->contents, g_mapped_file_unref);
    g_free(object);
}

void rk_perf_objects_init(RkPerfObjects *objects)
{
    objects->texts = g_string_chunk_new(1 << 12);
    objects->all = g_ptr_array_new_with_free_func(free_object);
    objects->by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    objects->by_walk_number = g_ptr_array_new();
    g_ptr_array_add(objects->by_walk_number, NULL);
    objects->kernel = rk_perf_objects_add(objects, RK_OBJECT_KERNEL,
                                          &(RkPerfFileIdentity){.path = RK_KERNEL_PATH, .build_id = ""}, 0);
    objects->kernel_reference = "";
}

void rk_perf_objects_clear(RkPerfObjects *objects)
{
    g_ptr_array_unref(objects->by_walk_number);
    g_hash_table_unref(objects->by_identity);
    g_ptr_array_unref(objects->all);
    g_string_chunk_free(objects->texts);
}

RkPerfObject *rk_perf_objects_add(RkPerfObjects *objects, RkPerfObjectKind kind, const RkPerfFileIdentity *identity,
                                  uint64_t base)
{
    g_autofree char *key =
        g_strdup_printf("%d %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %s %s", kind, base, identity->device,
                        identity->inode, identity->generation, identity->build_id, identity->path);
    RkPerfObject *object = g_hash_table_lookup(objects->by_identity, key);
    if (object)
        return object;
    object = RK_NEW((RkPerfObject){.kind = kind, .identity = *identity, .base = base});
    object->identity.path = g_string_chunk_insert_const(objects->texts, identity->path);
    object->identity.build_id = g_string_chunk_insert_const(objects->texts, identity->build_id);
    g_ptr_array_add(objects->all, object);
    g_hash_table_insert(objects->by_identity, g_steal_pointer(&key), object);
    return object;
}

RkElfFile *rk_perf_objects_open(const RkPerfObjects *objects, const RkPerfObject *object)
{
    if (object->stand_in)
        return rk_foreign_open_elf(object->stand_in);
    return object->kind == RK_OBJECT_FILE
               ? rk_perf_find_original(&object->identity, objects->header, objects->input->modified,
                                       rk_dataset_locator(objects->dataset))
               : NULL;
}

static void read_segments(RkPerfObject *object, const RkElfFile *file)
{
    object->segments = g_array_new(false, false, sizeof(GElf_Phdr));
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
            g_array_append_val(object->segments, segment);
}

// Two experiments share an object, and so its sites' names, only if its addresses must mean the same in both.
static char *version_of(const RkPerfObjects *objects, const RkPerfObject *object)
{
    const char *addresses = object->kind == RK_OBJECT_KERNEL ? objects->kernel_reference
                            : object->embedded               ? "own"
                                                             : "offsets";
    size_t experiment;
    rk_dataset_experiments(objects->dataset, &experiment);
    return *object->identity.build_id && *addresses ? g_strdup_printf("%s %s", object->identity.build_id, addresses)
                                                    : g_strdup_printf("%zu %s", experiment, addresses);
}

// The locator can then open it again, for names, source and disassembly.
static void add_found(RkPerfObjects *objects, RkPerfObject *object, const RkElfFile *file)
{
    read_segments(object, file);
    RkObjectIdentity found = {object->identity.path, file->build_id, file->opened.st_size,
                              rk_modified_time(&file->opened)};
    g_autofree char *key = rk_object_key(&found), *debug_file = rk_perf_cache_path(file->build_id, "debug");
    object->number = rk_catalog_add_object(rk_dataset_edit_catalog(objects->dataset), found.path, found.build_id, key);
    RkLocator *locator = rk_dataset_locator(objects->dataset);
    rk_locator_describe(locator, object->number, objects->input->path, &found);
    rk_locator_add_copy(locator, object->number, file->path, debug_file);
    if (!g_str_equal(found.path, RK_VDSO_PATH))
        rk_locator_read_ahead(locator, object->number);
}

// A debug file has lost its offsets, but a mapping of a segment's whole pages tells where that lies.
static bool fills_mapping(const GElf_Phdr *segment, const RkPerfMapping *mapping, uint64_t *first_page)
{
    for (uint64_t page = 4 << 10; page <= 64 << 10; page *= 4) {
        *first_page = segment->p_vaddr & -page;
        if (((segment->p_vaddr + segment->p_memsz + page - 1) & -page) - *first_page == mapping->end - mapping->start)
            return true;
    }
    return false;
}

// The loader's first mapping of a file may span all of it, and then tells nothing.
static bool may_be_mapped_so(const RkElfFile *file, const RkPerfMapping *mapping)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            (mapping->offset == 0 || fills_mapping(&segment, mapping, &(uint64_t){0})))
            return true;
    return false;
}

static RkElfFile *find_stand_in(RkPerfObjects *objects, const RkPerfMapping *mapping)
{
    RkPerfObject *object = mapping->object;
    g_autoptr(GPtrArray) files = rk_foreign_stand_ins(rk_dataset_locator(objects->dataset), object->identity.path);
    for (size_t i = 0; i < files->len; i++) {
        const RkElfFile *file = files->pdata[i];
        if (!may_be_mapped_so(file, mapping))
            continue;
        object->stand_in = g_string_chunk_insert(objects->texts, file->path);
        rk_foreign_warn_of_stand_in(objects->dataset, objects->input->path, object->identity.path, file);
        return g_ptr_array_steal_index(files, i);
    }
    return NULL;
}

static void activate(RkPerfObjects *objects, const RkPerfMapping *mapping)
{
    RkPerfObject *object = mapping->object;
    RkPerfFileIdentity *identity = &object->identity;
    object->embedded = g_hash_table_lookup(objects->embedded_files, identity->path);
    const char *listed = object->embedded && *object->embedded->build_id
                             ? object->embedded->build_id
                             : g_hash_table_lookup(objects->header->build_ids, identity->path);
    if (!*identity->build_id && listed)
        identity->build_id = listed;
    g_autoptr(RkElfFile) file = rk_perf_objects_open(objects, object);
    if (!file && object->kind == RK_OBJECT_FILE && !*identity->build_id)
        file = find_stand_in(objects, mapping);
    if (file) {
        add_found(objects, object, file);
    } else {
        // A module's sites are offsets into its memory, which its file would name wrongly.
        g_autofree char *version = version_of(objects, object);
        object->number = rk_catalog_add_object(rk_dataset_edit_catalog(objects->dataset), identity->path,
                                               object->kind == RK_OBJECT_MODULE ? "" : identity->build_id, version);
    }
    object->new_sites = g_array_new(false, false, sizeof(uint32_t));
}

uint64_t rk_perf_objects_address(RkPerfObjects *objects, const RkPerfMapping *mapping, uint64_t address)
{
    RkPerfObject *object = mapping->object;
    if (!object->number)
        activate(objects, mapping);
    if (object->kind != RK_OBJECT_FILE)
        return address - object->base;
    uint64_t offset = address - mapping->start + mapping->offset;
    for (size_t i = 0; object->segments && i < object->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(object->segments, GElf_Phdr, i);
        uint64_t first_page;
        if (segment->p_filesz < segment->p_memsz && fills_mapping(segment, mapping, &first_page))
            return address - mapping->start + first_page;
        if (offset - segment->p_offset < segment->p_filesz)
            return offset - segment->p_offset + segment->p_vaddr;
    }
    const RkEmbeddedFile *embedded = object->embedded;
    if (!embedded)
        return offset;
    return embedded->displacement + (embedded->origin == RK_EMBEDDED_IN_FILE      ? offset
                                     : embedded->origin == RK_EMBEDDED_IN_MAPPING ? address - mapping->start
                                                                                  : address);
}

uint32_t rk_perf_objects_site(RkPerfObjects *objects, RkPerfObject *object, uint64_t address)
{
    RkCatalog *catalog = rk_dataset_edit_catalog(objects->dataset);
    size_t count;
    rk_catalog_sites(catalog, &count);
    uint32_t site = rk_catalog_add_site(catalog, object->number, address);
    if (site == count)
        g_array_append_val(object->new_sites, site);
    return site;
}

// An object that is missing has an empty image: its frames still count, and the walk tries the frame pointer.
static void map_image(RkPerfObjects *objects, RkPerfObject *object)
{
    g_autoptr(RkElfFile) file = object->segments ? rk_perf_objects_open(objects, object) : NULL;
    g_autoptr(GError) problem = NULL;
    if (file && file->header.e_machine == RK_ELF_MACHINE)
        object->contents = g_mapped_file_new_from_fd(file->fd, false, &problem);
    if (g_error_matches(problem, G_FILE_ERROR, G_FILE_ERROR_NOMEM))
        rk_end_out_of_memory();
    if (object->contents)
        rk_image_from_file(&object->image, (const uint8_t *)g_mapped_file_get_contents(object->contents),
                           g_mapped_file_get_length(object->contents));
}

bool rk_perf_objects_load(RkPerfObjects *objects, const RkPerfMapping *mapping, uint64_t address,
                          RkLoadedObject *loaded)
{
    RkPerfObject *object = mapping->object;
    uint64_t bias = address - rk_perf_objects_address(objects, mapping, address);
    if (!object->walk_number) {
        if (objects->by_walk_number->len > UINT16_MAX)
            return false;
        object->walk_number = objects->by_walk_number->len;
        g_ptr_array_add(objects->by_walk_number, object);
        map_image(objects, object);
    }
    uint64_t identity = XXH3_64bits(&object->walk_number, sizeof object->walk_number);
    *loaded =
        (RkLoadedObject){&object->image, mapping->start, mapping->end, bias, identity, .number = object->walk_number};
    return true;
}
