#include "unwind/exports.h"

RkExports rk_exports(const RkImage *image)
{
    RkExports exports = {.image = image};
    RkBytes entries = image->dynamic ? rk_image_bytes(image, image->dynamic) : (RkBytes){.failed = true};
    for (uint64_t tag; (tag = rk_bytes_u64(&entries)) != DT_NULL;) {
        uint64_t address = rk_bytes_u64(&entries);
        address -= address >= image->bias ? image->bias : 0; // the loader adds it, unless the section is read-only
        exports.hash = tag == DT_GNU_HASH ? address : exports.hash;
        exports.symbols = tag == DT_SYMTAB ? address : exports.symbols;
        exports.names = tag == DT_STRTAB ? address : exports.names;
    }
    return exports;
}

static Elf64_Sym symbol_if_named(const RkExports *exports, uint32_t index, const char *name)
{
    Elf64_Sym symbol;
    RkBytes entry = rk_image_bytes(exports->image, exports->symbols + index * sizeof symbol);
    if (rk_bytes_left(entry) < sizeof symbol)
        return (Elf64_Sym){0};
    __builtin_memcpy(&symbol, entry.at, sizeof symbol);
    RkBytes text = rk_image_bytes(exports->image, exports->names + symbol.st_name);
    for (; symbol.st_shndx != SHN_UNDEF && rk_bytes_unsigned(&text, 1) == (uint8_t)*name; name++)
        if (!*name)
            return symbol;
    return (Elf64_Sym){0};
}

Elf64_Sym rk_exports_find(const RkExports *exports, const char *name)
{
    Elf64_Sym symbol = {0};
    RkBytes table = exports->hash ? rk_image_bytes(exports->image, exports->hash) : (RkBytes){.failed = true};
    uint32_t bucket_count = rk_bytes_u32(&table), first = rk_bytes_u32(&table), filter_size = rk_bytes_u32(&table);
    rk_bytes_take(&table, sizeof(uint32_t) + filter_size * sizeof(uint64_t));
    RkBytes buckets = rk_bytes_take_array(&table, bucket_count, sizeof(uint32_t));
    if (!bucket_count)
        return symbol;
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;
    rk_bytes_take_array(&buckets, hash % bucket_count, sizeof(uint32_t));
    uint32_t index = rk_bytes_u32(&buckets);
    if (!index || index < first)
        return symbol;
    rk_bytes_take_array(&table, index - first, sizeof(uint32_t));
    // Each link is a hash, whose lowest bit says that the chain ends.
    for (uint32_t link = 0; !(link & 1) && !symbol.st_value && rk_bytes_remain(&table); index++)
        if (((link = rk_bytes_u32(&table)) | 1) == (hash | 1))
            symbol = symbol_if_named(exports, index, name);
    return symbol;
}
