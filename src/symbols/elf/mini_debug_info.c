#include "symbols/elf/mini_debug_info.h"

#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SIZE_LIMIT = 256 << 20, BLOCK_SIZE = 1 << 16 };

static bool unpack(const Elf_Data *packed, int fd)
{
    lzma_stream stream = {.next_in = packed->d_buf, .avail_in = packed->d_size};
    g_autofree uint8_t *block = g_malloc(BLOCK_SIZE);
    lzma_ret status = lzma_stream_decoder(&stream, SIZE_LIMIT, 0);
    bool goes_on = true;
    while (status == LZMA_OK && goes_on) {
        stream.next_out = block;
        stream.avail_out = BLOCK_SIZE;
        status = lzma_code(&stream, LZMA_FINISH);
        ssize_t size = stream.next_out - block;
        goes_on = stream.total_out <= SIZE_LIMIT && write(fd, block, size) == size;
    }
    lzma_end(&stream);
    return goes_on && status == LZMA_STREAM_END;
}

RkElfFile *rk_mini_debug_info_open(const RkElfFile *file)
{
    const Elf_Data *packed = elf_rawdata(rk_elf_section_named(file->elf, ".gnu_debugdata", NULL), NULL);
    int fd = packed && packed->d_buf ? memfd_create("gnu_debugdata", MFD_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    if (unpack(packed, fd))
        return rk_elf_file_new(fd, file->path, NULL);
    close(fd);
    return NULL;
}
