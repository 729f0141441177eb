// Finds the definitions that the wrappers hide, in the tables of the loaded objects. dlsym will not do: before glibc
// 2.36 RTLD_NEXT gives a symbol's oldest version, before 2.34 it is in a library that the program may lack, and when it
// fails it allocates and leaves a message for the program's dlerror.
#include "collect/agent/base/agent.h"

#include <errno.h>

enum { VERSION_IS_HIDDEN = 0x8000 };

uint64_t rk_dynamic_value(const struct link_map *object, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

// The loader has added the bias, unless the section is read-only. gVisor links its vDSO at a negative address.
void *rk_dynamic_pointer(const struct link_map *object, Elf64_Sxword tag)
{
    uint64_t address = rk_dynamic_value(object, tag);
    return (void *)(address + (address && (int64_t)address < (int64_t)object->l_addr ? object->l_addr : 0));
}

// Not with strcmp, which may be that of a sanitizer that has yet to start.
static bool is_same(const char *a, const char *b)
{
    for (; *a && *a == *b; a++)
        b++;
    return *a == *b;
}

const char *rk_symbol_version(const struct link_map *object, size_t index)
{
    const Elf64_Versym *numbers = rk_dynamic_pointer(object, DT_VERSYM);
    const char *names = rk_dynamic_pointer(object, DT_STRTAB);
    for (const char *at = numbers ? rk_dynamic_pointer(object, DT_VERDEF) : NULL; at;) {
        const Elf64_Verdef *definition = (const Elf64_Verdef *)at;
        if (definition->vd_ndx == (numbers[index] & ~VERSION_IS_HIDDEN))
            return names + ((const Elf64_Verdaux *)(at + definition->vd_aux))->vda_name;
        at = definition->vd_next ? at + definition->vd_next : NULL;
    }
    return NULL;
}

static bool has_version(const struct link_map *object, size_t index, const char *version)
{
    if (version)
        return is_same(rk_symbol_version(object, index) ?: "", version);
    const Elf64_Versym *numbers = rk_dynamic_pointer(object, DT_VERSYM);
    return !numbers || !(numbers[index] & VERSION_IS_HIDDEN);
}

static void *address_if_named(const struct link_map *object, size_t index, const char *name, const char *version)
{
    const Elf64_Sym *symbol = (const Elf64_Sym *)rk_dynamic_pointer(object, DT_SYMTAB) + index;
    const char *names = rk_dynamic_pointer(object, DT_STRTAB);
    if (symbol->st_shndx == SHN_UNDEF || !symbol->st_value || !is_same(names + symbol->st_name, name) ||
        !has_version(object, index, version))
        return NULL;
    void *address = (void *)(object->l_addr + symbol->st_value);
    bool is_resolver = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
    return is_resolver ? ((void *(*)(uint64_t))address)(getauxval(AT_HWCAP)) : address;
}

static void *find_by_gnu_hash(const struct link_map *object, const RkGnuHash *table, const char *name,
                              const char *version)
{
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_size);
    const uint32_t *chains = buckets + table->bucket_count;
    for (uint32_t index = table->bucket_count ? buckets[hash % table->bucket_count] : 0; index; index++) {
        uint32_t link = chains[index - table->first_symbol]; // a hash, whose lowest bit says that the chain ends
        void *address = (link | 1) == (hash | 1) ? address_if_named(object, index, name, version) : NULL;
        if (address || link & 1)
            return address;
    }
    return NULL;
}

void *rk_find_symbol(const struct link_map *object, const char *name, const char *version)
{
    const RkGnuHash *table = rk_dynamic_pointer(object, DT_GNU_HASH);
    if (table)
        return find_by_gnu_hash(object, table, name, version);
    const uint32_t *old_table = rk_dynamic_pointer(object, DT_HASH);
    void *address = NULL;
    for (size_t index = 0; old_table && index < old_table[1] && !address; index++)
        address = address_if_named(object, index, name, version);
    return address;
}

void *(*_Atomic rk_undo_diversion)(void *address);

void *rk_wrapped_function(void *address)
{
    return rk_undo_diversion ? rk_undo_diversion(address) : address;
}

void *rk_find_next(const char *name, const char *version)
{
    const struct link_map *object = _r_debug.r_map;
    while (object && object->l_ld != _DYNAMIC)
        object = object->l_next;
    void *address = NULL;
    while (object && !address && (object = object->l_next))
        address = rk_find_symbol(object, name, version);
    return rk_wrapped_function(address);
}

// A program that looks for a function which its libc is too old to have finds the wrapper.
static long not_implemented(void)
{
    errno = ENOSYS;
    return -1;
}

void *rk_resolve_next(RkNext *next)
{
    void *address = rk_find_next(next->name, NULL);
    if (address)
        __atomic_store_n(&next->address, address, __ATOMIC_RELAXED);
    return address ?: (void *)not_implemented;
}
