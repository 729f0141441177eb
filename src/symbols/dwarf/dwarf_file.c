#include "symbols/dwarf/dwarf_file.h"

#include "symbols/base/pool.h"

#include <libdeflate.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

// Deflate cannot shrink anything further, and zstd shrinks no real DWARF as far, so a larger size is false.
enum { LARGEST_RATIO = 1032, HUGE_PAGE = 2 << 20, NAME_SIZE = 24 };

// ELFCOMPRESS_ZSTD, which elf.h has only from glibc 2.37 on.
enum { COMPRESSED_BY_ZSTD = 2 };

// Left out are locations, macros, indexes and frames. The first two are an ELF file's null section and its names.
static const char wanted[][NAME_SIZE] = {"",
                                         ".shstrtab",
                                         ".debug_info",
                                         ".debug_types",
                                         ".debug_abbrev",
                                         ".debug_line",
                                         ".debug_str",
                                         ".debug_line_str",
                                         ".debug_addr",
                                         ".debug_str_offsets",
                                         ".debug_ranges",
                                         ".debug_rnglists",
                                         ".gnu_debugaltlink"};
enum { NAMES = 1, FIRST_COPIED, SECTIONS = G_N_ELEMENTS(wanted) };

typedef struct {
    Elf64_Ehdr file;
    Elf64_Shdr sections[SECTIONS];
    char names[sizeof wanted];
} Headers;

typedef struct {
    uint64_t offset; // in the file, after any header of compression
    uint64_t stored_size;
    uint64_t size;
    uint8_t *to;
    bool is_compressed;
    bool is_zstd;
    bool is_copied;
} Part;

struct RkDwarfFile {
    const RkElfFile *file;
    Part parts[SECTIONS];
    GThreadPool *copier; // while the image is being made
    void *mapping;
    Headers *image; // within the mapping
    size_t size;
    Elf *elf; // of the image, or NULL where libdw reads the file itself
    Dwarf *dwarf;
};

static bool read_exactly(int fd, uint64_t offset, void *to, size_t size)
{
    for (ssize_t got; size > 0; size -= got, offset += got, to = (char *)to + got)
        if ((got = pread(fd, to, size, offset)) <= 0)
            return false;
    return true;
}

// False for what is better left to libdw.
static bool find_part(const RkElfFile *file, const char *name, Part *part)
{
    GElf_Shdr section;
    if (!rk_elf_section_named(file->elf, name, &section))
        return true;
    *part =
        (Part){section.sh_offset, section.sh_size, section.sh_size, .is_compressed = section.sh_flags & SHF_COMPRESSED};
    Elf64_Chdr header;
    if (section.sh_size > (uint64_t)file->opened.st_size)
        return false;
    if (!part->is_compressed)
        return true;
    if (section.sh_size < sizeof header || !read_exactly(file->fd, part->offset, &header, sizeof header))
        return false;
    part->offset += sizeof header;
    part->stored_size -= sizeof header;
    part->size = header.ch_size;
    part->is_zstd = header.ch_type == COMPRESSED_BY_ZSTD;
    return (part->is_zstd || header.ch_type == ELFCOMPRESS_ZLIB) && part->size / LARGEST_RATIO <= part->stored_size;
}

static void copy_part(void *task, void *context)
{
    Part *part = task;
    const RkElfFile *file = context;
    if (!part->is_compressed) {
        part->is_copied = read_exactly(file->fd, part->offset, part->to, part->size);
        return;
    }
    g_autofree void *stored = g_try_malloc(part->stored_size);
    if (!stored || !read_exactly(file->fd, part->offset, stored, part->stored_size))
        return;
    if (part->is_zstd) {
        part->is_copied = ZSTD_decompress(part->to, part->size, stored, part->stored_size) == part->size;
        return;
    }
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    part->is_copied = inflater && libdeflate_zlib_decompress(inflater, stored, part->stored_size, part->to, part->size,
                                                             NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
}

GBytes *rk_dwarf_section_read(const RkElfFile *file, const char *name)
{
    Part part = {0};
    g_autofree uint8_t *bytes = find_part(file, name, &part) ? g_try_malloc(part.size) : NULL;
    part.to = bytes;
    if (bytes)
        copy_part(&part, (void *)file);
    return part.is_copied ? g_bytes_new_take(g_steal_pointer(&bytes), part.size) : g_bytes_new(NULL, 0);
}

static void lay_out(Headers *headers, const RkElfFile *file, Part parts[SECTIONS])
{
    headers->file = file->header;
    headers->file.e_phoff = headers->file.e_phnum = 0;
    headers->file.e_shoff = offsetof(Headers, sections);
    headers->file.e_shnum = SECTIONS;
    headers->file.e_shstrndx = NAMES;
    memcpy(headers->names, wanted, sizeof wanted);
    headers->sections[NAMES] =
        (Elf64_Shdr){NAMES * NAME_SIZE, SHT_STRTAB, .sh_offset = offsetof(Headers, names), .sh_size = sizeof wanted};
    size_t offset = sizeof *headers;
    for (size_t i = FIRST_COPIED; i < SECTIONS; offset += parts[i++].size) {
        headers->sections[i] = (Elf64_Shdr){i * NAME_SIZE, parts[i].size ? SHT_PROGBITS : SHT_NOBITS,
                                            .sh_offset = offset, .sh_size = parts[i].size};
        parts[i].to = (uint8_t *)headers + offset;
    }
}

static void start_copying(RkDwarfFile *opened)
{
    const RkElfFile *file = opened->file;
    Part *parts = opened->parts;
    size_t size = sizeof(Headers);
    if (file->header.e_ident[EI_CLASS] != ELFCLASS64 || file->header.e_ident[EI_DATA] != ELFDATA2LSB)
        return;
    bool has_zstd = false; // which older versions of libdw cannot read
    for (size_t i = FIRST_COPIED; i < SECTIONS; size += parts[i++].size) {
        if (!find_part(file, wanted[i], &parts[i]))
            return;
        has_zstd |= parts[i].is_zstd;
    }
    if (!parts[FIRST_COPIED].is_compressed && !has_zstd)
        return;
    void *mapping = mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return;
    opened->mapping = mapping;
    opened->size = size;

    // Faulting in small pages would take as long as inflating.
    opened->image = (Headers *)((char *)mapping + -(uintptr_t)mapping % HUGE_PAGE);
    madvise(opened->image, size, MADV_HUGEPAGE);
    lay_out(opened->image, file, parts);
    opened->copier = rk_pool_new(copy_part, (void *)file, 1);
    for (size_t i = FIRST_COPIED; opened->copier && i < SECTIONS; i++)
        g_thread_pool_push(opened->copier, &parts[i], NULL);
}

// The first part is by far the largest, so one more thread is enough for the rest.
static bool finish_copying(RkDwarfFile *opened)
{
    g_thread_pool_set_max_threads(opened->copier, 2, NULL);
    g_thread_pool_free(g_steal_pointer(&opened->copier), false, true);
    for (size_t i = FIRST_COPIED; i < SECTIONS; i++)
        if (!opened->parts[i].is_copied)
            return false;
    return true;
}

RkDwarfFile *rk_dwarf_file_open(const RkElfFile *file)
{
    RkDwarfFile *opened = g_new0(RkDwarfFile, 1);
    opened->file = file;
    start_copying(opened);
    return opened;
}

Dwarf *rk_dwarf_file_read(RkDwarfFile *opened)
{
    if (opened->copier && finish_copying(opened))
        opened->elf = elf_memory((char *)opened->image, opened->size);
    if (!opened->dwarf)
        opened->dwarf = opened->elf ? dwarf_begin_elf(opened->elf, DWARF_C_READ, NULL)
                                    : dwarf_begin(opened->file->fd, DWARF_C_READ);
    return opened->dwarf;
}

void rk_dwarf_file_free(RkDwarfFile *file)
{
    if (!file)
        return;
    if (file->copier)
        g_thread_pool_free(file->copier, true, true);
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    if (file->mapping)
        munmap(file->mapping, file->size + HUGE_PAGE);
    g_free(file);
}
