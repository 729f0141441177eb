#include "experiment/import/perf/originals.h"

#include "experiment/base/files.h"
#include "experiment/import/foreign_file.h"

#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/utsname.h>

bool rk_perf_is_from_here(const RkPerfHeader *header)
{
    struct utsname here;
    return uname(&here) == 0 && g_str_equal(here.nodename, header->host) && g_str_equal(here.release, header->release);
}

char *rk_perf_cache_path(const char *build_id, const char *name)
{
    const char *chosen = g_getenv("PERF_BUILDID_DIR");
    g_autofree char *cache = chosen ? g_strdup(chosen) : g_build_filename(g_get_home_dir(), ".debug", NULL);
    g_autofree char *start = g_strndup(build_id, 2);
    return g_build_filename(cache, ".build-id", start, build_id + strlen(start), name, NULL);
}

static RkElfFile *copy_own_vdso(void)
{
    const Elf64_Ehdr *start = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    g_auto(RkFd) fd = start ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (fd < 0 || !rk_write_at(fd, 0, start, start->e_shoff + (size_t)start->e_shnum * start->e_shentsize))
        return NULL;
    return rk_elf_file_new(g_steal_fd(&fd), RK_VDSO_PATH, NULL);
}

// A new file often gets the inode of the one that it replaces, but not its generation.
static bool has_other_generation(const RkElfFile *file, uint64_t generation)
{
    long now = 0;
    return generation && ioctl(file->fd, FS_IOC_GETVERSION, &now) == 0 && (uint32_t)now != generation;
}

static bool is_unchanged(const RkElfFile *file, const RkPerfFileIdentity *identity, const RkPerfHeader *header,
                         int64_t recorded)
{
    const struct stat *status = &file->opened;
    if (status->st_dev == identity->device)
        return status->st_ino == identity->inode && rk_modified_time(status) <= recorded &&
               !has_other_generation(file, identity->generation) && (!*header->host || rk_perf_is_from_here(header));
    // Under an overlay, or in an old recording, the numbers prove nothing.
    return rk_perf_is_from_here(header) && rk_foreign_is_older(file, recorded);
}

static bool has_code(const RkElfFile *file)
{
    return !elf_nextscn(file->elf, NULL) || rk_elf_section_named(file->elf, ".text", NULL);
}

static RkElfFile *find_by_build_id(const RkPerfFileIdentity *identity, const RkLocator *locator)
{
    // Old versions of perf keep the file in place of a folder.
    static const char *const cached[] = {"elf", "vdso", NULL, "debug"};
    g_autoptr(GPtrArray) places = rk_foreign_candidates(locator, identity->path, identity->build_id);
    for (size_t i = 0; i < G_N_ELEMENTS(cached); i++)
        g_ptr_array_add(places, rk_perf_cache_path(identity->build_id, cached[i]));
    g_autoptr(RkElfFile) without_code = NULL;
    for (size_t i = 0; i < places->len; i++) {
        g_autoptr(RkElfFile) file = rk_foreign_open_elf(places->pdata[i]);
        if (!file || !rk_foreign_build_id_matches(identity->build_id, file->build_id))
            continue;
        if (has_code(file))
            return g_steal_pointer(&file);
        if (!without_code)
            without_code = g_steal_pointer(&file);
    }
    return g_steal_pointer(&without_code);
}

RkElfFile *rk_perf_find_original(const RkPerfFileIdentity *identity, const RkPerfHeader *header, int64_t recorded,
                                 const RkLocator *locator)
{
    bool has_build_id = *identity->build_id;
    if (g_str_equal(identity->path, RK_VDSO_PATH)) {
        g_autoptr(RkElfFile) own = copy_own_vdso();
        if (own && (has_build_id ? rk_foreign_build_id_matches(identity->build_id, own->build_id)
                                 : rk_perf_is_from_here(header)))
            return g_steal_pointer(&own);
    }
    if (has_build_id) {
        RkElfFile *found = find_by_build_id(identity, locator);
        const char *fetched = found ? NULL : rk_locator_fetch(locator, identity->build_id);
        return fetched ? rk_foreign_open_elf(fetched) : found;
    }
    g_autoptr(RkElfFile) file = g_path_is_absolute(identity->path) ? rk_foreign_open_elf(identity->path) : NULL;
    return file && is_unchanged(file, identity, header, recorded) ? g_steal_pointer(&file) : NULL;
}

// Anybody can write to /tmp, or link another's file there. On another machine the process id was another program's.
FILE *rk_perf_open_jit_map(const char *path, const RkPerfHeader *header)
{
    struct stat status;
    g_auto(RkFd) fd = rk_perf_is_from_here(header) ? rk_open_regular(path, false, &status, NULL) : -1;
    FILE *file =
        fd >= 0 && status.st_nlink == 1 && (status.st_uid == 0 || status.st_uid == geteuid()) ? fdopen(fd, "r") : NULL;
    if (file)
        g_steal_fd(&fd);
    return file;
}
