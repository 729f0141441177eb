#include "symbols/dwarf/section.h"

#include <libdeflate.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

// Deflate cannot shrink anything further, and zstd shrinks no real DWARF as far, so a larger size is false.
enum { LARGEST_RATIO = 1032 };

// ELFCOMPRESS_ZSTD, which elf.h has only from glibc 2.37 on.
enum { COMPRESSED_BY_ZSTD = 2 };

// zlib can stop and go on, and libdeflate cannot, but is about three times as fast. So zlib gets the first eighth.
enum { STREAMED_SHARE = 8, STREAM_BLOCK = 1 << 14 };

struct RkDwarfStream {
    z_stream zlib;
    uint8_t block[STREAM_BLOCK];
};

static bool read_exactly(int fd, uint64_t offset, void *to, size_t size)
{
    for (ssize_t got; size > 0; size -= got, offset += got, to = (char *)to + got)
        if ((got = pread(fd, to, size, offset)) <= 0)
            return false;
    return true;
}

bool rk_dwarf_section_find(RkDwarfSection *section, const RkElfFile *file, const char *name)
{
    GElf_Shdr found;
    if (!rk_elf_section_named(file->elf, name, &found))
        found = (GElf_Shdr){0};
    *section = (RkDwarfSection){file, found.sh_offset, found.sh_size, found.sh_size,
                                .is_compressed = found.sh_flags & SHF_COMPRESSED};
    Elf64_Chdr header;
    if (found.sh_size > (uint64_t)file->opened.st_size)
        return false;
    if (!section->is_compressed)
        return true;
    if (found.sh_size < sizeof header || !read_exactly(file->fd, section->offset, &header, sizeof header))
        return false;
    section->offset += sizeof header;
    section->stored_size -= sizeof header;
    section->size = header.ch_size;
    section->is_zstd = header.ch_type == COMPRESSED_BY_ZSTD;
    return (section->is_zstd || header.ch_type == ELFCOMPRESS_ZLIB) &&
           section->size / LARGEST_RATIO <= section->stored_size;
}

void rk_dwarf_section_clear(RkDwarfSection *section)
{
    if (section->stream)
        inflateEnd(&section->stream->zlib);
    g_clear_pointer(&section->stream, g_free);
}

static bool fill_whole(const RkDwarfSection *section)
{
    int fd = section->file->fd;
    if (!section->is_compressed)
        return read_exactly(fd, section->offset, section->bytes, section->size);
    g_autofree void *stored = g_try_malloc(section->stored_size);
    if (!stored || !read_exactly(fd, section->offset, stored, section->stored_size))
        return false;
    if (section->is_zstd)
        return ZSTD_decompress(section->bytes, section->size, stored, section->stored_size) == section->size;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool is_filled = inflater && libdeflate_zlib_decompress(inflater, stored, section->stored_size, section->bytes,
                                                            section->size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return is_filled;
}

static bool fill_start(RkDwarfSection *section, uint64_t end)
{
    if (!section->stream) {
        section->stream = g_new0(struct RkDwarfStream, 1);
        if (inflateInit(&section->stream->zlib) != Z_OK)
            return false;
    }
    z_stream *zlib = &section->stream->zlib;
    zlib->next_out = section->bytes + section->filled;
    zlib->avail_out = end - section->filled;
    while (zlib->avail_out > 0) {
        if (zlib->avail_in == 0) {
            zlib->next_in = section->stream->block;
            zlib->avail_in = MIN(STREAM_BLOCK, section->stored_size - zlib->total_in);
            if (!read_exactly(section->file->fd, section->offset + zlib->total_in, zlib->next_in, zlib->avail_in))
                return false;
        }
        if (inflate(zlib, Z_NO_FLUSH) != Z_OK)
            return false;
    }
    return true;
}

bool rk_dwarf_section_fill(RkDwarfSection *section, uint64_t end)
{
    if (section->is_damaged || MIN(end, section->size) <= section->filled)
        return !section->is_damaged;
    bool is_streamed =
        section->is_compressed && !section->is_zstd && end <= MIN(section->size / STREAMED_SHARE, UINT32_MAX);
    section->is_damaged = !(is_streamed ? fill_start(section, end) : fill_whole(section));
    if (section->is_damaged)
        memset(section->bytes + section->filled, 0, section->size - section->filled);
    else
        section->filled = is_streamed ? end : section->size;
    return !section->is_damaged;
}

GBytes *rk_dwarf_section_read(const RkElfFile *file, const char *name)
{
    RkDwarfSection section;
    g_autofree uint8_t *bytes = rk_dwarf_section_find(&section, file, name) ? g_try_malloc(section.size) : NULL;
    section.bytes = bytes;
    return bytes && fill_whole(&section) ? g_bytes_new_take(g_steal_pointer(&bytes), section.size)
                                         : g_bytes_new(NULL, 0);
}
