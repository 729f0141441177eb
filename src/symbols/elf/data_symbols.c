#include "symbols/elf/data_symbols.h"

#include <string.h>

static void read_table(const RkElfFile *file, GElf_Word table_type, GStringChunk *strings, RkRangeMap *map)
{
    GElf_Shdr header;
    Elf_Scn *section = rk_elf_section_of_type(file->elf, table_type, &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Sym entry;
    for (int i = 1; data && gelf_getsym(data, i, &entry); i++) {
        if (GELF_ST_TYPE(entry.st_info) != STT_OBJECT || entry.st_shndx == SHN_UNDEF || entry.st_shndx == SHN_ABS)
            continue;
        const char *name = elf_strptr(file->elf, header.sh_link, entry.st_name);
        // What follows is a version, or the number that a compiler gives a function's static variable.
        size_t length = name ? strcspn(name, "@") : 0, stem = length;
        while (stem > 0 && g_ascii_isdigit(name[stem - 1]))
            stem--;
        if (stem > 1 && stem < length && name[stem - 1] == '.')
            length = stem - 1;
        if (length > 0)
            rk_range_map_add(map, entry.st_value, entry.st_value + entry.st_size,
                             g_string_chunk_insert_len(strings, name, (gssize)length));
    }
}

void rk_data_symbols_read(const RkElfFile *file, GStringChunk *strings, RkRangeMap *map)
{
    read_table(file, SHT_DYNSYM, strings, map);
    read_table(file, SHT_SYMTAB, strings, map);
}
