#include "symbols/elf/unwind_entries.h"

#include "unwind/bytes.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

// Reads a number in the format that the low half of a DW_EH_PE encoding gives.
static uint64_t read_encoded(const RkElfFile *file, RkBytes *bytes, uint8_t encoding)
{
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
        return rk_bytes_unsigned(bytes, file->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8);
    case DW_EH_PE_uleb128:
        return rk_bytes_uleb(bytes);
    case DW_EH_PE_sleb128:
        return rk_bytes_sleb(bytes);
    case DW_EH_PE_udata2:
        return rk_bytes_unsigned(bytes, 2);
    case DW_EH_PE_sdata2:
        return (int16_t)rk_bytes_unsigned(bytes, 2);
    case DW_EH_PE_udata4:
        return rk_bytes_unsigned(bytes, 4);
    case DW_EH_PE_sdata4:
        return (int32_t)rk_bytes_unsigned(bytes, 4);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return rk_bytes_unsigned(bytes, 8);
    default:
        bytes->failed = true;
        return 0;
    }
}

// `place` is the address of the pointer itself.
static uint64_t read_pointer(const RkElfFile *file, RkBytes *bytes, uint8_t encoding, uint64_t place)
{
    uint8_t base = encoding & 0xf0;
    if (base != DW_EH_PE_pcrel && base != DW_EH_PE_absptr)
        bytes->failed = true;
    return read_encoded(file, bytes, encoding) + (base == DW_EH_PE_pcrel ? place : 0);
}

// How the entries that belong to `cie` write their addresses.
static uint8_t address_encoding(const RkElfFile *file, const Dwarf_CIE *cie)
{
    if (cie->augmentation[0] != 'z')
        return DW_EH_PE_absptr;
    RkBytes data = rk_bytes(cie->augmentation_data, cie->augmentation_data_size);
    for (const char *letter = cie->augmentation + 1; *letter; letter++) {
        if (*letter == 'R')
            return rk_bytes_unsigned(&data, 1);
        if (*letter == 'L')
            rk_bytes_take(&data, 1);
        else if (*letter == 'P')
            read_encoded(file, &data, rk_bytes_unsigned(&data, 1));
    }
    return DW_EH_PE_absptr;
}

// Without section headers, .eh_frame is found as the unwinder finds it: through .eh_frame_hdr.
static Elf_Data *find_by_segment(const RkElfFile *file, uint64_t *address)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        Elf_Data *data = segment.p_type == PT_GNU_EH_FRAME ? rk_elf_file_bytes(file, segment.p_vaddr, 12) : NULL;
        if (!data)
            continue;
        RkBytes header = rk_bytes(data->d_buf, data->d_size);
        uint8_t encoding = rk_bytes_unsigned(&header, 4) >> 8;
        *address = read_pointer(file, &header, encoding, segment.p_vaddr + 4);
        return header.failed ? NULL : rk_elf_file_bytes(file, *address, UINT64_MAX);
    }
    return NULL;
}

static Elf_Data *find_eh_frame(const RkElfFile *file, uint64_t *address)
{
    GElf_Shdr header;
    Elf_Scn *section = rk_elf_section_named(file->elf, ".eh_frame", &header);
    if (!section)
        return find_by_segment(file, address);
    *address = header.sh_addr;
    return elf_rawdata(section, NULL);
}

RkRangeMap *rk_unwind_entries_read(const RkElfFile *file)
{
    RkRangeMap *entries = rk_range_map_new();
    uint64_t address = 0;
    Elf_Data *data = find_eh_frame(file, &address);
    if (!data || !data->d_buf)
        return entries;

    g_autoptr(GHashTable) encodings = g_hash_table_new(NULL, NULL); // by the offset of a CIE
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next; dwarf_next_cfi(file->header.e_ident, data, true, offset, &next, &entry) == 0;
         offset = next) {
        void *encoding;
        if (dwarf_cfi_cie_p(&entry)) {
            encoding = GUINT_TO_POINTER(address_encoding(file, &entry.cie));
            g_hash_table_insert(encodings, GSIZE_TO_POINTER(offset), encoding);
        } else if (g_hash_table_lookup_extended(encodings, GSIZE_TO_POINTER(entry.fde.CIE_pointer), NULL, &encoding)) {
            RkBytes fde = {entry.fde.start, entry.fde.end, 0, false};
            uint64_t place = address + (fde.at - (const uint8_t *)data->d_buf);
            uint64_t start = read_pointer(file, &fde, GPOINTER_TO_UINT(encoding), place);
            uint64_t size = read_encoded(file, &fde, GPOINTER_TO_UINT(encoding));
            if (!fde.failed && rk_range_map_find(file->code, start))
                rk_range_map_add(entries, start, start + size, NULL);
        }
    }
    return entries;
}
