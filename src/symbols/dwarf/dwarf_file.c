#include "symbols/dwarf/dwarf_file.h"

#include "symbols/base/pool.h"
#include "symbols/dwarf/dies.h"
#include "symbols/dwarf/section.h"

#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, NAME_SIZE = 24, LONGEST_UNIT_HEADER = 64 };

// A larger .debug_info is inflated at once, since reading so many symbols meanwhile takes as long.
enum { LARGEST_LEFT_FOR_LATER = 16 << 20 };

// Left out are locations, macros, indexes of names, and frames. The first two are an ELF file's null section and its
// names. Those that may never be filled come last, so that their pages stay untouched.
static const char wanted[][NAME_SIZE] = {"",
                                         ".shstrtab",
                                         ".debug_types",
                                         ".debug_abbrev",
                                         ".debug_aranges",
                                         ".debug_str",
                                         ".debug_line_str",
                                         ".debug_addr",
                                         ".debug_str_offsets",
                                         ".debug_ranges",
                                         ".debug_rnglists",
                                         ".gnu_debugaltlink",
                                         ".debug_line",
                                         ".debug_info"};
enum { NAMES = 1, FIRST_COPIED, SECTIONS = G_N_ELEMENTS(wanted), INFO = SECTIONS - 1, LINES = INFO - 1 };

typedef struct {
    Elf64_Ehdr file;
    Elf64_Shdr sections[SECTIONS];
    char names[sizeof wanted];
} Headers;

struct RkDwarfFile {
    const RkElfFile *file;
    RkDwarfSection parts[SECTIONS];
    GThreadPool *copier; // while the image is being made
    void *mapping;
    Headers *image; // within the mapping
    size_t size;
    Elf *elf; // of the image, or NULL where libdw reads the file itself
    Dwarf *dwarf;
};

static void copy_part(void *part, G_GNUC_UNUSED void *unused)
{
    rk_dwarf_section_fill(part, UINT64_MAX);
}

static void lay_out(Headers *headers, const RkElfFile *file, RkDwarfSection parts[SECTIONS])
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
        parts[i].bytes = (uint8_t *)headers + offset;
    }
}

static void start_copying(RkDwarfFile *opened)
{
    const RkElfFile *file = opened->file;
    RkDwarfSection *parts = opened->parts;
    size_t size = sizeof(Headers);
    if (file->header.e_ident[EI_CLASS] != ELFCLASS64 || file->header.e_ident[EI_DATA] != ELFDATA2LSB)
        return;
    bool has_zstd = false; // which older versions of libdw cannot read
    for (size_t i = FIRST_COPIED; i < SECTIONS; size += parts[i++].size) {
        if (!rk_dwarf_section_find(&parts[i], file, wanted[i]))
            return;
        has_zstd |= parts[i].is_zstd;
    }
    if (!parts[INFO].is_compressed && !has_zstd)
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
    opened->copier = rk_pool_new(copy_part, NULL, 1);
    bool leaves_units = !has_zstd && parts[INFO].size <= LARGEST_LEFT_FOR_LATER;
    for (size_t i = leaves_units ? LINES : SECTIONS; opened->copier && i-- > FIRST_COPIED;)
        if (parts[i].size > 0)
            g_thread_pool_push(opened->copier, &parts[i], NULL);
}

// .debug_info is by far the largest, so one more thread is enough for the rest.
static bool finish_copying(RkDwarfFile *opened)
{
    if (g_thread_pool_unprocessed(opened->copier) > 0)
        g_thread_pool_set_max_threads(opened->copier, 2, NULL);
    g_thread_pool_free(g_steal_pointer(&opened->copier), false, true);
    for (size_t i = FIRST_COPIED; i < SECTIONS; i++)
        if (opened->parts[i].is_damaged)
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

Dwarf *rk_dwarf_file_begin(RkDwarfFile *opened)
{
    if (opened->copier && finish_copying(opened))
        opened->elf = elf_memory((char *)opened->image, opened->size);
    if (!opened->dwarf)
        opened->dwarf = opened->elf ? dwarf_begin_elf(opened->elf, DWARF_C_READ, NULL)
                                    : dwarf_begin(opened->file->fd, DWARF_C_READ);
    return opened->dwarf;
}

static bool fill(RkDwarfFile *opened, size_t section, uint64_t end)
{
    return !opened->elf || rk_dwarf_section_fill(&opened->parts[section], end);
}

Dwarf *rk_dwarf_file_read(RkDwarfFile *opened)
{
    rk_dwarf_file_begin(opened);
    fill(opened, LINES, UINT64_MAX);
    return fill(opened, INFO, UINT64_MAX) ? opened->dwarf : NULL;
}

// A unit's abbreviations list every form that its entries use.
static bool may_refer_to_other_units(Dwarf_Die *root)
{
    size_t length;
    for (Dwarf_Off offset = 0;; offset += length) {
        Dwarf_Abbrev *abbreviation = dwarf_getabbrev(root, offset, &length);
        if (!abbreviation || abbreviation == DWARF_END_ABBREV) // NOLINT(performance-no-int-to-ptr)
            return !abbreviation;
        unsigned form;
        for (size_t i = 0; dwarf_getabbrevattr(abbreviation, i, NULL, &form, NULL) == 0; i++)
            if (form == DW_FORM_ref_addr || form == DW_FORM_ref_sig8 || form == DW_FORM_indirect)
                return true;
    }
}

static void fill_line_program(RkDwarfFile *opened, uint64_t offset)
{
    RkDwarfSection *lines = &opened->parts[LINES];
    rk_dwarf_section_fill(lines, offset + sizeof(uint32_t));
    RkBytes program = rk_bytes(lines->bytes, lines->filled);
    rk_bytes_take(&program, offset);
    uint64_t length = rk_bytes_u32(&program);
    rk_dwarf_section_fill(lines, length == UINT32_MAX ? UINT64_MAX : offset + sizeof(uint32_t) + length);
}

bool rk_dwarf_file_read_unit(RkDwarfFile *opened, uint64_t offset, Dwarf_Die *root)
{
    Dwarf_Off end;
    size_t header_size;
    if (!fill(opened, INFO, offset + LONGEST_UNIT_HEADER) ||
        dwarf_next_unit(opened->dwarf, offset, &end, &header_size, NULL, NULL, NULL, NULL, NULL, NULL) != 0 ||
        !fill(opened, INFO, end) || !dwarf_offdie(opened->dwarf, offset + header_size, root))
        return false;
    if (!opened->elf)
        return true;
    if (opened->parts[INFO].filled == opened->parts[INFO].size || may_refer_to_other_units(root))
        return rk_dwarf_file_read(opened) != NULL;
    fill_line_program(opened, rk_die_number(root, DW_AT_stmt_list));
    return true;
}

void rk_dwarf_file_free(RkDwarfFile *file)
{
    if (!file)
        return;
    if (file->copier)
        g_thread_pool_free(file->copier, true, true);
    rk_dwarf_section_clear(&file->parts[INFO]);
    rk_dwarf_section_clear(&file->parts[LINES]);
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    if (file->mapping)
        munmap(file->mapping, file->size + HUGE_PAGE);
    g_free(file);
}

// libdw has inflated them in place.
RkBytes rk_dwarf_bytes(Dwarf *dwarf, const char *name)
{
    static const char *const spellings[][2] = {{".debug_", ""}, {".zdebug_", ""}, {".debug_", ".dwo"}};
    Elf_Scn *section = NULL;
    for (size_t i = 0; !section && i < G_N_ELEMENTS(spellings); i++) {
        g_autofree char *spelt = g_strconcat(spellings[i][0], name, spellings[i][1], NULL);
        section = rk_elf_section_named(dwarf_getelf(dwarf), spelt, NULL);
    }
    Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? rk_bytes(data->d_buf, data->d_size) : rk_bytes("", 0);
}
