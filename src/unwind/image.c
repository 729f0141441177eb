#include "unwind/image.h"

#include "unwind/go_table.h"

RkBytes rk_image_bytes(const RkImage *image, uint64_t address)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const RkSegment *segment = &image->segments[i];
        uint64_t offset = address - segment->address;
        if (offset < segment->size)
            return (RkBytes){segment->bytes + offset, segment->bytes + segment->size, address, false};
    }
    return (RkBytes){.failed = true};
}

static void find_build_id(RkImage *image, const Elf64_Phdr *header)
{
    enum { OWNER_GNU = 0x554e47 };
    uint64_t alignment = header->p_align == 8 ? 8 : 4;
    RkBytes segment = rk_image_bytes(image, header->p_vaddr);
    RkBytes notes = rk_bytes_take(&segment, header->p_filesz);
    while (rk_bytes_remain(&notes)) {
        uint64_t owner_size = rk_bytes_unsigned(&notes, 4);
        uint64_t size = rk_bytes_unsigned(&notes, 4);
        uint64_t type = rk_bytes_unsigned(&notes, 4);
        RkBytes owner = rk_bytes_take(&notes, owner_size);
        rk_bytes_take(&notes, -notes.address & (alignment - 1));
        RkBytes content = rk_bytes_take(&notes, size);
        rk_bytes_take(&notes, -notes.address & (alignment - 1));
        if (type == NT_GNU_BUILD_ID && rk_bytes_unsigned(&owner, 4) == OWNER_GNU && !content.failed &&
            size <= RK_BUILD_ID_MAX) {
            image->build_id = content.at;
            image->build_id_size = size;
        }
    }
}

// With no `file`, the segments are loaded at `bias`.
static void describe(RkImage *image, const Elf64_Phdr *headers, size_t count, uint64_t bias, const uint8_t *file,
                     size_t file_size)
{
    *image = (RkImage){.bias = bias};
    for (const Elf64_Phdr *header = headers; header < headers + count; header++) {
        if (header->p_type == PT_GNU_EH_FRAME)
            image->unwind_index = header->p_vaddr;
        if (header->p_type == PT_DYNAMIC)
            image->dynamic = header->p_vaddr;
        if (header->p_type != PT_LOAD || !(header->p_flags & PF_R) || image->segment_count == RK_IMAGE_SEGMENTS)
            continue;
        if (file && (header->p_offset > file_size || header->p_filesz > file_size - header->p_offset))
            continue;
        const uint8_t *bytes = file ? file + header->p_offset : (const uint8_t *)(bias + header->p_vaddr);
        image->segments[image->segment_count++] = (RkSegment){bytes, header->p_vaddr, header->p_filesz};
    }
    for (const Elf64_Phdr *header = headers; header < headers + count; header++)
        if (header->p_type == PT_NOTE)
            find_build_id(image, header);
}

void rk_image_from_memory(RkImage *image, const Elf64_Phdr *headers, size_t header_count, uint64_t bias)
{
    describe(image, headers, header_count, bias, NULL, 0);
}

const Elf64_Phdr *rk_image_program_headers(const uint8_t *start, size_t size, size_t *count)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)start;
    if (size < sizeof *header || start[EI_MAG0] != ELFMAG0 || start[EI_MAG1] != ELFMAG1 || start[EI_MAG2] != ELFMAG2 ||
        start[EI_MAG3] != ELFMAG3 || start[EI_CLASS] != ELFCLASS64)
        return NULL;
    if (header->e_phoff > size || header->e_phoff % _Alignof(Elf64_Phdr) != 0 ||
        header->e_phnum > (size - header->e_phoff) / sizeof(Elf64_Phdr))
        return NULL;
    *count = header->e_phnum;
    return (const Elf64_Phdr *)(start + header->e_phoff);
}

static bool has_text_at(const uint8_t *file, size_t size, uint64_t offset, const char *text)
{
    for (; offset < size && file[offset] == (uint8_t)*text; offset++, text++)
        if (!*text)
            return true;
    return false;
}

// gcc links a static program without an index, and no segment tells that a file has Go's code.
static void find_sections(RkImage *image, const uint8_t *file, size_t size)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)file;
    if (header->e_shoff > size || header->e_shoff % _Alignof(Elf64_Shdr) != 0 ||
        header->e_shnum > (size - header->e_shoff) / sizeof(Elf64_Shdr) || header->e_shstrndx >= header->e_shnum)
        return;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(file + header->e_shoff);
    for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++) {
        uint64_t name = sections[header->e_shstrndx].sh_offset + section->sh_name;
        if (!image->unwind_index && has_text_at(file, size, name, ".eh_frame")) {
            image->unwind_section = section->sh_addr;
            image->unwind_section_size = section->sh_size;
        } else if (has_text_at(file, size, name, RK_GO_SECTION) && !image->go_table) {
            rk_go_locate(image);
        }
    }
}

bool rk_image_from_file(RkImage *image, const uint8_t *file, size_t size)
{
    size_t count = 0;
    const Elf64_Phdr *headers = rk_image_program_headers(file, size, &count);
    if (headers)
        describe(image, headers, count, 0, file, size);
    if (headers)
        find_sections(image, file, size);
    return headers != NULL;
}
