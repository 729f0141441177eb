#include "symbols/elf/elf_symbols.h"

#include <string.h>

enum { VERSION_HIDDEN = 0x8000 };

static bool names_code(const RkElfFile *file, const GElf_Sym *symbol, const char *name)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    bool is_label = type == STT_NOTYPE && name[0] != '$' && name[0] != '.'; // not AArch64's "$x", nor ".L1"
    return (type == STT_FUNC || type == STT_GNU_IFUNC || is_label) && name[0] && name[0] != '@' &&
           symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
           rk_range_map_find(file->code, symbol->st_value);
}

// Link-time optimisation makes up file names.
static bool is_source_name(const char *name)
{
    return name[0] && name[0] != '<' && !g_str_equal(name, "ld-temp.o");
}

void rk_elf_symbols_read(const RkElfFile *file, GElf_Word table_type, GStringChunk *strings, GArray *symbols)
{
    GElf_Shdr header;
    Elf_Scn *section = rk_elf_section_of_type(file->elf, table_type, &header);
    if (!section)
        return;
    bool exported = table_type == SHT_DYNSYM;
    Elf_Data *data = elf_getdata(section, NULL);
    Elf_Data *versions = exported ? elf_getdata(rk_elf_section_of_type(file->elf, SHT_GNU_versym, NULL), NULL) : NULL;

    const char *source = NULL;
    uint32_t unit = 0;
    GElf_Sym entry;
    for (int i = 1; gelf_getsym(data, i, &entry); i++) {
        const char *name = elf_strptr(file->elf, header.sh_link, entry.st_name);
        if (name && GELF_ST_TYPE(entry.st_info) == STT_FILE) {
            source = is_source_name(name) ? name : NULL;
            unit++;
        }
        if (!name || !names_code(file, &entry, name))
            continue;

        // Linkers make hidden symbols local, and may list them under a file that did not define them.
        bool file_local = GELF_ST_BIND(entry.st_info) == STB_LOCAL && GELF_ST_VISIBILITY(entry.st_other) == STV_DEFAULT;
        const char *at = strchr(name, '@');
        GElf_Versym version = 0;
        gelf_getversym(versions, i, &version);
        RkElfSymbol symbol = {
            .name = at ? g_string_chunk_insert_len(strings, name, at - name) : name,
            .file = file_local ? source : NULL,
            .unit = file_local && source ? unit : 0,
            .address = entry.st_value,
            .size = entry.st_size,
            .type = GELF_ST_TYPE(entry.st_info),
            .binding = GELF_ST_BIND(entry.st_info),
            .exported = exported,
            .old_version = (version & VERSION_HIDDEN) || (at && at[1] != '@'),
        };
        g_array_append_val(symbols, symbol);
    }
}
