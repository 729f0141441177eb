#include "symbols/elf/plt.h"

#include "symbols/elf/stubs.h"

static const char *const plt_sections[] = {".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt", NULL};

bool rk_plt_holds(const RkElfFile *file, uint64_t address)
{
    const char *section = rk_range_map_value(file->code, address);
    return section && g_strv_contains(plt_sections, section);
}

// Adds the GOT slots that one relocation section fills with functions, each with the function's name or NULL.
static void read_slots(const RkElfFile *file, Elf_Scn *section, GElf_Word symbol_section, RkSymbolTable *symbols,
                       bool with_own, GHashTable *slots)
{
    Elf_Scn *dynsym = elf_getscn(file->elf, symbol_section);
    GElf_Shdr dynsym_header = {0};
    gelf_getshdr(dynsym, &dynsym_header);
    Elf_Data *imports = elf_getdata(dynsym, NULL), *relocations = elf_getdata(section, NULL);
    bool x86 = file->header.e_machine == EM_X86_64;

    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        void *slot = GSIZE_TO_POINTER(relocation.r_offset);
        GElf_Word type = GELF_R_TYPE(relocation.r_info);
        GElf_Sym import;
        if (type == (x86 ? R_X86_64_IRELATIVE : R_AARCH64_IRELATIVE) ||
            (x86 && type == R_X86_64_RELATIVE && with_own)) {
            // The addend is the function, or its resolver, where the symbol of an indirect function points too.
            const RkSymbol *resolver = rk_symbol_table_find(symbols, relocation.r_addend);
            bool named = resolver && resolver->start == (uint64_t)relocation.r_addend;
            g_hash_table_insert(slots, slot, named ? (void *)resolver->name : NULL);
        } else if ((type == (x86 ? R_X86_64_JUMP_SLOT : R_AARCH64_JUMP_SLOT) ||
                    type == (x86 ? R_X86_64_GLOB_DAT : R_AARCH64_GLOB_DAT)) &&
                   gelf_getsym(imports, GELF_R_SYM(relocation.r_info), &import)) {
            g_hash_table_insert(slots, slot, elf_strptr(file->elf, dynsym_header.sh_link, import.st_name));
        }
    }
}

static void read_stubs(const RkElfFile *file, const char *section_name, GHashTable *slots, GStringChunk *strings,
                       RkRangeMap *plt)
{
    GElf_Shdr header;
    Elf_Data *code = elf_rawdata(rk_elf_section_named(file->elf, section_name, &header), NULL);
    Elf_Data *lazy = elf_getdata(rk_elf_section_named(file->elf, ".rela.plt", NULL), NULL);
    if (!code || !code->d_buf)
        return;
    size_t alignment = file->header.e_machine == EM_X86_64 ? 8 : 4;
    for (size_t offset = 0, step; offset < code->d_size; offset += step) {
        uint64_t address = header.sh_addr + offset;
        RkPltStub stub;
        step = alignment;
        if (!rk_plt_stub_decode(file->header.e_machine, (uint8_t *)code->d_buf + offset, code->d_size - offset, address,
                                &stub))
            continue;
        GElf_Rela relocation;
        if (!stub.slot && gelf_getrela(lazy, stub.lazy_index, &relocation))
            stub.slot = relocation.r_offset;
        void *target;
        if (!g_hash_table_lookup_extended(slots, GSIZE_TO_POINTER(stub.slot), NULL, &target))
            continue;
        g_autofree char *name = target ? g_strconcat(target, "@plt", NULL) : NULL;
        rk_range_map_add(plt, address, address + stub.size, name ? g_string_chunk_insert(strings, name) : NULL);
        step = stub.size;
    }
}

GHashTable *rk_plt_slots(const RkElfFile *file, RkSymbolTable *symbols, bool with_own)
{
    GHashTable *slots = g_hash_table_new(NULL, NULL);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC))
            read_slots(file, section, header.sh_link, symbols, with_own, slots);
    return slots;
}

RkRangeMap *rk_plt_read(const RkElfFile *file, RkSymbolTable *symbols, GStringChunk *strings)
{
    g_autoptr(GHashTable) slots = rk_plt_slots(file, symbols, false);
    RkRangeMap *plt = rk_range_map_new();
    for (const char *const *name = plt_sections; *name; name++)
        read_stubs(file, *name, slots, strings, plt);
    return plt;
}
