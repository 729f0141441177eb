#include "experiment/import/gzip.h"

#include "experiment/base/error.h"

#include <errno.h>
#define ZLIB_CONST
#include <zlib.h>

enum { BLOCK_SIZE = 1 << 16, WITH_GZIP_HEADER = 16 };

struct RkGzip {
    const RkImportFile *file;
    FILE *stream;
    z_stream zlib;
    int status;
    uint64_t offset; // of the end of zlib's input
    bool is_cut;
    uint8_t block[BLOCK_SIZE];
};

bool rk_gzip_recognises(const RkImportFile *file)
{
    return g_str_has_prefix(file->head, "\x1f\x8b");
}

static bool is_damaged(const RkGzip *gzip)
{
    return gzip->status != Z_OK && gzip->status != Z_STREAM_END && gzip->status != Z_BUF_ERROR;
}

static ssize_t read_contents(void *cookie, char *bytes, size_t size)
{
    RkGzip *gzip = cookie;
    z_stream *zlib = &gzip->zlib;
    zlib->next_out = (uint8_t *)bytes;
    zlib->avail_out = size = MIN(size, BLOCK_SIZE);
    while (zlib->avail_out == size && !is_damaged(gzip)) {
        if (zlib->avail_in == 0) {
            zlib->next_in = gzip->block;
            zlib->avail_in = fread(gzip->block, 1, BLOCK_SIZE, gzip->file->rest);
            gzip->offset += zlib->avail_in;
        }
        if (gzip->status == Z_STREAM_END && zlib->avail_in == 0)
            break;
        if (gzip->status == Z_STREAM_END)
            inflateReset(zlib); // files that were joined
        gzip->status = inflate(zlib, Z_NO_FLUSH);
        gzip->is_cut = gzip->status == Z_BUF_ERROR;
        if (gzip->is_cut)
            break;
    }
    if (is_damaged(gzip))
        errno = EBADMSG;
    return is_damaged(gzip) || ferror(gzip->file->rest) ? -1 : (ssize_t)(size - zlib->avail_out);
}

RkGzip *rk_gzip_new(const RkImportFile *file)
{
    RkGzip *gzip = g_new0(RkGzip, 1);
    gzip->file = file;
    gzip->zlib.next_in = (const uint8_t *)file->head;
    gzip->offset = gzip->zlib.avail_in = file->head_size;
    gzip->status = inflateInit2(&gzip->zlib, MAX_WBITS + WITH_GZIP_HEADER);
    gzip->stream = fopencookie(gzip, "r", (cookie_io_functions_t){.read = read_contents});
    return gzip;
}

void rk_gzip_free(RkGzip *gzip)
{
    fclose(gzip->stream);
    inflateEnd(&gzip->zlib);
    g_free(gzip);
}

FILE *rk_gzip_stream(const RkGzip *gzip)
{
    return gzip->stream;
}

bool rk_gzip_is_cut(const RkGzip *gzip)
{
    return gzip->is_cut;
}

const char *rk_gzip_damage(const RkGzip *gzip, uint64_t *offset)
{
    *offset = gzip->offset - gzip->zlib.avail_in;
    return is_damaged(gzip) ? gzip->zlib.msg ?: zError(gzip->status) : NULL;
}

bool rk_gzip_check(const RkGzip *gzip, GError **error)
{
    uint64_t offset;
    const char *cause = rk_gzip_damage(gzip, &offset);
    if (cause)
        g_clear_error(error);
    return !cause || rk_fail(error, RK_EXPERIMENT_ERROR_DAMAGED, "%s is damaged before offset %ju: gzip says \"%s\"",
                             gzip->file->path, (uintmax_t)offset, cause);
}
