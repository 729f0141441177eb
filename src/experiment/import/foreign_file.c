#include "experiment/import/foreign_file.h"

#include "experiment/base/files.h"

enum { SEGMENT_LIMIT = 256, PAGE_BYTES = 4096, PADDED_DIGITS = 40 };

RkElfFile *rk_foreign_open_elf(const char *path)
{
    int fd = rk_open_regular(path, true, &(struct stat){0}, NULL);
    return fd < 0 ? NULL : rk_elf_file_new(fd, path, NULL);
}

// A file's date of change, unlike that of modification, is not kept by `cp -p` or by a package manager.
bool rk_foreign_is_older(const RkElfFile *elf, int64_t date)
{
    return elf->opened.st_ctim.tv_sec * INT64_C(1000000000) + elf->opened.st_ctim.tv_nsec <= date;
}

static RkElfFile *open_if_older(const RkForeignOrigin *origin)
{
    g_autoptr(RkElfFile) elf = g_path_is_absolute(origin->path) ? rk_foreign_open_elf(origin->path) : NULL;
    return elf && rk_foreign_is_older(elf, origin->date) ? g_steal_pointer(&elf) : NULL;
}

bool rk_foreign_build_id_matches(const char *recorded, const char *actual)
{
    size_t length = MIN(strlen(actual), MAX(strlen(recorded), PADDED_DIGITS));
    return length > 0 && g_ascii_strncasecmp(recorded, actual, length) == 0 &&
           !recorded[length + strspn(recorded + length, "0")];
}

GPtrArray *rk_foreign_candidates(const RkLocator *locator, const char *path, const char *build_id)
{
    // Those of MD5 or a UUID, and of lld's fast hash.
    static const size_t short_lengths[] = {32, 16};
    g_autofree char *digits = g_ascii_strdown(build_id, -1);
    GPtrArray *places = rk_locator_candidates(locator, path, digits);
    for (size_t i = 0; strlen(build_id) == PADDED_DIGITS && i < G_N_ELEMENTS(short_lengths); i++) {
        digits[short_lengths[i]] = '\0';
        if (rk_foreign_build_id_matches(build_id, digits))
            g_ptr_array_extend_and_steal(places, rk_locator_candidates(locator, path, digits));
    }
    return places;
}

GPtrArray *rk_foreign_stand_ins(const RkLocator *locator, const char *path)
{
    struct stat changed = {0};
    stat(path, &changed);
    g_autoptr(GPtrArray) places = rk_search_named_places(rk_locator_search(locator), path);
    GPtrArray *files = g_ptr_array_new_with_free_func((GDestroyNotify)rk_elf_file_free);
    for (size_t i = 0; i < places->len; i++) {
        g_autoptr(RkElfFile) elf = rk_foreign_open_elf(places->pdata[i]);
        if (elf && (elf->opened.st_dev != changed.st_dev || elf->opened.st_ino != changed.st_ino))
            g_ptr_array_add(files, g_steal_pointer(&elf));
    }
    return files;
}

void rk_foreign_warn_of_stand_in(RkDataset *dataset, const char *experiment, const char *path, const RkElfFile *file)
{
    rk_dataset_warn(dataset, "%s has no build id for %s, so its names are right only if %s is the same build",
                    experiment, path, file->path);
}

static RkElfFile *find_without_build_id(RkDataset *dataset, const RkForeignOrigin *origin)
{
    RkElfFile *elf = (origin->copy ? rk_foreign_open_elf(origin->copy) : NULL) ?: open_if_older(origin);
    if (elf)
        return elf;
    g_autoptr(GPtrArray) files = rk_foreign_stand_ins(rk_dataset_locator(dataset), origin->path);
    if (files->len == 0)
        return NULL;
    rk_foreign_warn_of_stand_in(dataset, origin->experiment, origin->path, files->pdata[0]);
    return g_ptr_array_steal_index(files, 0);
}

static RkElfFile *find_file(RkDataset *dataset, const RkForeignOrigin *origin)
{
    if (!*origin->build_id)
        return find_without_build_id(dataset, origin);
    g_autoptr(GPtrArray) places = rk_foreign_candidates(rk_dataset_locator(dataset), origin->path, origin->build_id);
    for (size_t i = 0; i < places->len; i++) {
        g_autoptr(RkElfFile) elf = rk_foreign_open_elf(places->pdata[i]);
        if (elf && rk_foreign_build_id_matches(origin->build_id, elf->build_id))
            return g_steal_pointer(&elf);
    }
    const char *fetched = rk_locator_fetch(rk_dataset_locator(dataset), origin->build_id);
    return fetched ? rk_foreign_open_elf(fetched) : NULL;
}

RkForeignFile *rk_foreign_file_new(RkDataset *dataset, const RkForeignOrigin *origin)
{
    RkForeignFile *file =
        RK_NEW((RkForeignFile){rk_dataset_locator(dataset), .segments = g_array_new(false, false, sizeof(GElf_Phdr))});
    g_autoptr(RkElfFile) elf = find_file(dataset, origin);
    RkObjectIdentity identity = {.path = origin->path, .build_id = origin->build_id};
    if (elf)
        identity = (RkObjectIdentity){origin->path, elf->build_id, elf->opened.st_size, rk_modified_time(&elf->opened)};
    g_autofree char *key = rk_object_key(&identity);
    file->object = rk_catalog_add_object(rk_dataset_edit_catalog(dataset), origin->path, identity.build_id, key);
    rk_locator_describe(file->locator, file->object, origin->experiment, &identity);
    if (!elf)
        return file;

    rk_locator_add_copy(file->locator, file->object, elf->path, NULL);
    GElf_Phdr segment;
    for (int i = 0; i < SEGMENT_LIMIT && gelf_getphdr(elf->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            g_array_append_val(file->segments, segment);
    if (!rk_elf_section_named(elf->elf, ".plt", &file->plt))
        file->plt.sh_size = 0;
    return file;
}

void rk_foreign_file_free(RkForeignFile *file)
{
    rk_binary_free(file->binary);
    g_array_unref(file->segments);
    g_free(file);
}

uint64_t rk_foreign_file_address(const RkForeignFile *file, uint64_t start, uint64_t offset, uint64_t address)
{
    const GElf_Phdr *segments = (const GElf_Phdr *)file->segments->data;
    uint64_t place = address - start + offset;
    for (size_t i = 0; i < file->segments->len; i++) {
        if (!(segments[i].p_flags & PF_X))
            continue;
        // A debug file has lost its offsets, but the mapping starts with the code, or else with the file.
        if (segments[i].p_filesz < segments[i].p_memsz)
            return address - start + (segments[offset ? i : 0].p_vaddr & -(uint64_t)PAGE_BYTES);
        if (place - segments[i].p_offset < segments[i].p_filesz)
            return place - segments[i].p_offset + segments[i].p_vaddr;
    }
    // Only a program that cannot be moved is loaded so low.
    return address <= INT32_MAX ? address : place;
}

RkBinary *rk_foreign_file_binary(RkForeignFile *file)
{
    if (!file->binary && file->segments->len > 0)
        file->binary = rk_locator_open(file->locator, file->object, NULL);
    return file->binary;
}
