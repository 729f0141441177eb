#include "symbols/elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

char *rk_build_id_text(const void *bytes, ssize_t size)
{
    GString *text = g_string_new("");
    for (ssize_t i = 0; i < size; i++)
        g_string_append_printf(text, "%02x", ((const uint8_t *)bytes)[i]);
    return g_string_free(text, false);
}

static char *read_build_id(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    return rk_build_id_text(bytes, size);
}

static char *section_name(Elf *elf, const GElf_Shdr *header)
{
    size_t names;
    char *name = elf_getshdrstrndx(elf, &names) == 0 ? elf_strptr(elf, names, header->sh_name) : NULL;
    return name ? name : "";
}

static RkRangeMap *find_code(Elf *elf)
{
    RkRangeMap *code = rk_range_map_new();
    GElf_Shdr section;
    for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn));)
        if (gelf_getshdr(scn, &section) && (section.sh_flags & SHF_EXECINSTR))
            rk_range_map_add(code, section.sh_addr, section.sh_addr + section.sh_size, section_name(elf, &section));
    if (elf_nextscn(elf, NULL))
        return code;

    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
            rk_range_map_add(code, segment.p_vaddr, segment.p_vaddr + segment.p_memsz, "");
    return code;
}

RkElfFile *rk_elf_file_new(int fd, const char *path, GError **error)
{
    g_autoptr(RkElfFile) file = g_new0(RkElfFile, 1);
    file->fd = fd;
    file->path = g_strdup(path);
    if (fstat(fd, &file->opened) != 0 || !S_ISREG(file->opened.st_mode)) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s: not a regular file", path);
        return NULL;
    }
    elf_version(EV_CURRENT);
    file->elf = elf_begin(fd, ELF_C_READ, NULL);
    if (!file->elf || !gelf_getehdr(file->elf, &file->header)) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s: not an ELF file, or a damaged one", path);
        return NULL;
    }
    file->build_id = read_build_id(file->elf);
    file->code = find_code(file->elf);
    return g_steal_pointer(&file);
}

RkElfFile *rk_elf_file_try(const char *path)
{
    // Merely opening a device may set it going.
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return fd < 0 ? NULL : rk_elf_file_new(fd, path, NULL);
}

void rk_elf_file_free(RkElfFile *file)
{
    if (!file)
        return;
    rk_range_map_free(file->code);
    elf_end(file->elf);
    if (file->fd >= 0)
        close(file->fd);
    g_free(file->build_id);
    g_free(file->path);
    g_free(file);
}

static bool was_overwritten(const RkElfFile *file)
{
    struct stat now;
    if (fstat(file->fd, &now) != 0 || now.st_size != file->opened.st_size)
        return true;
    if (now.st_mtim.tv_sec == file->opened.st_mtim.tv_sec && now.st_mtim.tv_nsec == file->opened.st_mtim.tv_nsec)
        return false;
    Elf *elf = elf_begin(file->fd, ELF_C_READ, NULL);
    g_autofree char *build_id = read_build_id(elf);
    elf_end(elf);
    return !*build_id || strcmp(build_id, file->build_id) != 0;
}

bool rk_elf_file_verify(RkElfFile *file)
{
    if (!was_overwritten(file))
        return true;
    elf_cntl(file->elf, ELF_C_FDDONE);
    return false;
}

Elf_Scn *rk_elf_section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
    GElf_Shdr unwanted;
    header = header ? header : &unwanted;
    for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn));)
        if (gelf_getshdr(scn, header) && header->sh_type != SHT_NOBITS && g_str_equal(section_name(elf, header), name))
            return scn;
    return NULL;
}

Elf_Scn *rk_elf_section_of_type(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
    GElf_Shdr unwanted;
    header = header ? header : &unwanted;
    for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn));)
        if (gelf_getshdr(scn, header) && header->sh_type == type)
            return scn;
    return NULL;
}

// Cuts `size` to what the segment holds.
static bool locate(const RkElfFile *file, uint64_t address, uint64_t *offset, uint64_t *size)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        uint64_t inside = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && inside < segment.p_filesz) {
            *offset = segment.p_offset + inside;
            *size = MIN(*size, segment.p_filesz - inside);
            return true;
        }
    }
    return false;
}

Elf_Data *rk_elf_file_bytes(const RkElfFile *file, uint64_t address, uint64_t size)
{
    uint64_t offset;
    return locate(file, address, &offset, &size) ? elf_getdata_rawchunk(file->elf, offset, size, ELF_T_BYTE) : NULL;
}

GBytes *rk_elf_file_copy(const RkElfFile *file, uint64_t address, uint64_t size)
{
    uint64_t offset;
    if (!locate(file, address, &offset, &size) || size > (uint64_t)file->opened.st_size)
        return NULL;
    g_autofree void *bytes = g_malloc(size);
    if (pread(file->fd, bytes, size, offset) != (ssize_t)size)
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

bool rk_elf_file_has_code(const RkElfFile *file)
{
    GElf_Shdr section;
    for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));)
        if (gelf_getshdr(scn, &section) && (section.sh_flags & SHF_EXECINSTR) && section.sh_type == SHT_NOBITS)
            return false;
    return true;
}
