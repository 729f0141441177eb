#include "collect/agent/base/linking.h"

#include "collect/shared/preload.h"

#include <sys/param.h>

// GNU's table does not say how many there are. They end with its last chain, whose last word is odd.
static size_t count_symbols(const struct link_map *object)
{
    const uint32_t *hash = rk_dynamic_pointer(object, DT_HASH);
    if (hash)
        return hash[1];
    const RkGnuHash *table = rk_dynamic_pointer(object, DT_GNU_HASH);
    if (!table)
        return 0;
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_size);
    const uint32_t *chains = buckets + table->bucket_count;
    uint32_t last = 0;
    for (size_t i = 0; i < table->bucket_count; i++)
        last = MAX(last, buckets[i]);
    while (last && !(chains[last - table->first_symbol] & 1))
        last++;
    return last + 1;
}

RkSymbols rk_dynamic_symbols(const struct link_map *object)
{
    Elf64_Sym *first = rk_dynamic_pointer(object, DT_SYMTAB);
    return (RkSymbols){first, first + count_symbols(object), rk_dynamic_pointer(object, DT_STRTAB)};
}

// PROT_NONE if the address is in no object.
static int protection_at(uintptr_t address)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0)
        return PROT_NONE;
    size_t count;
    const Elf64_Phdr *segments = rk_program_headers(&found, &count);
    int protection = PROT_NONE;
    for (size_t i = 0; i < count; i++) {
        const Elf64_Phdr *segment = &segments[i];
        uintptr_t start = found.dlfo_link_map->l_addr + segment->p_vaddr, end = start + segment->p_memsz;
        // The loader leaves out a last page that this segment does not fill.
        if (segment->p_type == PT_GNU_RELRO && address >= start && address < end - end % rk_page_size())
            return PROT_READ;
        if (segment->p_type == PT_LOAD && address >= start && address < end)
            protection =
                PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

bool rk_overwrite(void *target, const void *source, size_t size)
{
    for (uintptr_t at = (uintptr_t)target, end = at + size; at < end;) {
        uintptr_t start = at - at % rk_page_size(), part = MIN(end, start + rk_page_size()) - at;
        int protection = protection_at(at);
        if (protection == PROT_NONE || RK_SYSCALL(mprotect, start, rk_page_size(), protection | PROT_WRITE) != 0)
            return false;
        for (uintptr_t word, word_address = at; word_address < at + part; word_address += sizeof word) {
            __builtin_memcpy(&word, (const char *)source + (word_address - (uintptr_t)target), sizeof word);
            __atomic_store_n((uintptr_t *)word_address, word, __ATOMIC_RELEASE);
        }
        RK_SYSCALL(mprotect, start, rk_page_size(), protection);
        at += part;
    }
    return true;
}

// Not with strcmp, which may be that of a sanitizer that has yet to start.
static bool is_named(const char *name, const RkDiversion *diversion)
{
    const char *rest = rk_after_prefix(name, diversion->name);
    return rest && !*rest;
}

static void rebind(const struct link_map *object, Elf64_Sxword table_tag, Elf64_Sxword size_tag,
                   const RkDiversion *diversions, size_t count)
{
    const Elf64_Rela *relocations = rk_dynamic_pointer(object, table_tag);
    const Elf64_Sym *symbols = rk_dynamic_pointer(object, DT_SYMTAB);
    const char *names = rk_dynamic_pointer(object, DT_STRTAB);
    size_t relocation_count = relocations ? rk_dynamic_value(object, size_tag) / sizeof *relocations : 0;
    for (size_t i = 0; i < relocation_count; i++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        void **slot = (void **)(object->l_addr + relocations[i].r_offset);
        if (symbol == symbols || symbol->st_shndx != SHN_UNDEF || (uintptr_t)slot % sizeof *slot != 0)
            continue;
        for (const RkDiversion *diversion = diversions; diversion < diversions + count; diversion++)
            if (*slot && *slot == *diversion->real && is_named(names + symbol->st_name, diversion))
                rk_overwrite(slot, &diversion->wrapper, sizeof *slot);
    }
}

void rk_divert(const struct link_map *library, const RkDiversion *diversions, size_t count)
{
    RkSymbols symbols = rk_dynamic_symbols(library);
    for (Elf64_Sym *symbol = symbols.first; symbol < symbols.end; symbol++) {
        if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        for (const RkDiversion *diversion = diversions; diversion < diversions + count; diversion++) {
            if (*diversion->real || !is_named(symbols.names + symbol->st_name, diversion))
                continue;
            *diversion->real = (void *)(library->l_addr + symbol->st_value);
            Elf64_Addr value = (Elf64_Addr)diversion->wrapper - library->l_addr;
            rk_overwrite(&symbol->st_value, &value, sizeof value);
        }
    }
    const struct link_map *object = library;
    while (object->l_prev)
        object = object->l_prev;
    for (; object; object = object->l_next) {
        rebind(object, DT_RELA, DT_RELASZ, diversions, count);
        rebind(object, DT_JMPREL, DT_PLTRELSZ, diversions, count);
    }
}

// An old glibc leaves the vDSO without a name too.
bool rk_is_main_program(const struct link_map *map)
{
    return map->l_name[0] == '\0' && !map->l_prev;
}

const Elf64_Phdr *rk_program_headers(const struct dl_find_object *found, size_t *count)
{
    *count = getauxval(AT_PHNUM);
    const Elf64_Phdr *headers = rk_is_main_program(found->dlfo_link_map)
                                    ? (const Elf64_Phdr *)getauxval(AT_PHDR)
                                    : rk_image_program_headers(found->dlfo_map_start, RK_PAGE_SIZE, count);
    *count = headers ? *count : 0;
    return headers;
}
