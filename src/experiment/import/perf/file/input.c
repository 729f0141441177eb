#include "experiment/import/perf/file/input.h"

#include "experiment/base/files.h"
#include "experiment/import/gzip.h"
#include "unwind/bytes.h"

#include <inttypes.h>
#include <zlib.h>

#define MAGIC "PERFILE2"
#define BIG_ENDIAN_MAGIC "2ELIFREP"
#define OLD_MAGIC "PERFFILE"
#define TRACE_MAGIC "OHOSPROF" // OpenHarmony's profiler puts a header of its own before hiperf's
#define COPY_NAME "a temporary copy of the recording"

enum {
    MAGIC_SIZE = 8,
    PIPE_HEADER_SIZE = 16,
    TRACE_HEADER_SIZE = 1024,
    BLOCK_SIZE = 1 << 16,
    SECTION_LIMIT_MIB = 1024,
    GZIP_WINDOW = 16 + MAX_WBITS,
};

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(z_stream, inflateEnd)

static bool holds(const RkImportFile *file, size_t offset, const char *magic)
{
    return file->head_size >= offset + strlen(magic) && memcmp(file->head + offset, magic, strlen(magic)) == 0;
}

static bool is_in_trace(const RkImportFile *file)
{
    return holds(file, 0, TRACE_MAGIC) && holds(file, TRACE_HEADER_SIZE, MAGIC);
}

static bool is_in_gzip(const RkImportFile *file)
{
    char start[MAGIC_SIZE] = "";
    g_auto(z_stream) zip = {.next_in = rk_unconst(file->head),
                            .avail_in = file->head_size,
                            .next_out = (Bytef *)start,
                            .avail_out = sizeof start};
    if (holds(file, 0, "\x1f\x8b") && inflateInit2(&zip, GZIP_WINDOW) == Z_OK)
        inflate(&zip, Z_SYNC_FLUSH);
    return memcmp(start, MAGIC, MAGIC_SIZE) == 0;
}

bool rk_perf_input_recognises(const RkImportFile *file)
{
    return holds(file, 0, MAGIC) || holds(file, 0, BIG_ENDIAN_MAGIC) || holds(file, 0, OLD_MAGIC) ||
           is_in_trace(file) || is_in_gzip(file);
}

bool rk_perf_damaged(const char *path, uint64_t offset, GError **error, const char *format, ...)
{
    g_autofree char *cause = RK_FORMATTED(format);
    return rk_fail(error, RK_EXPERIMENT_ERROR_DAMAGED, "%s is damaged at offset %" PRIu64 ": %s", path, offset, cause);
}

ssize_t rk_perf_input_read(RkPerfInput *input, void *bytes, size_t size, GError **error)
{
    size_t count = MIN(size, input->head_size);
    memcpy(bytes, input->head, count);
    input->head += count;
    input->head_size -= count;
    count += fread((char *)bytes + count, 1, size - count, input->stream);
    input->offset += count;
    if (!ferror(input->stream))
        return count;
    rk_fail_errno(error, "read", input->path);
    return -1;
}

// A gzip stream that is cut short makes a copy that is, which its reader then notices.
static bool copy_to_disk(RkPerfInput *input, const RkImportFile *file, bool unzips, GError **error)
{
    g_auto(RkFd) fd = rk_open_nameless(-1);
    if (fd < 0 || !(input->copy = fdopen(fd, "w+b")))
        return rk_fail_errno(error, "create", COPY_NAME);
    g_steal_fd(&fd);
    g_autoptr(RkGzip) gzip = unzips ? rk_gzip_new(file) : NULL;
    FILE *rest = gzip ? rk_gzip_stream(gzip) : file->rest;
    input->stream = input->copy;
    fwrite(file->head, 1, gzip ? 0 : file->head_size, input->copy);
    char block[BLOCK_SIZE];
    for (size_t size; !ferror(input->copy) && (size = fread(block, 1, sizeof block, rest)) > 0;)
        fwrite(block, 1, size, input->copy);
    uint64_t offset;
    const char *damage = gzip ? rk_gzip_damage(gzip, &offset) : NULL;
    if (damage)
        return rk_perf_damaged(input->path, offset, error, "gzip: %s", damage);
    if (ferror(rest))
        return rk_fail_errno(error, "read", input->path);
    return (!ferror(input->copy) && fflush(input->copy) == 0) || rk_fail_errno(error, "write", COPY_NAME);
}

static bool is_pipe_form(const RkImportFile *file)
{
    RkBytes fields = rk_bytes(file->head, file->head_size);
    rk_bytes_u64(&fields);
    return holds(file, 0, MAGIC) && rk_bytes_u64(&fields) == PIPE_HEADER_SIZE;
}

bool rk_perf_input_open(RkPerfInput *input, const RkImportFile *file, GError **error)
{
    *input = (RkPerfInput){file->path, INT64_MAX, file->head, file->head_size, file->rest, .size = UINT64_MAX};
    if (holds(file, 0, BIG_ENDIAN_MAGIC))
        return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED,
                       "%s was recorded on a big-endian machine; Reckon reads little-endian perf.data", file->path);
    if (holds(file, 0, OLD_MAGIC))
        return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED,
                       "%s is in the first version of perf's format; Reckon reads the second, " MAGIC, file->path);
    struct stat status;
    bool is_file = fstat(fileno(file->rest), &status) == 0 && S_ISREG(status.st_mode), unzips = is_in_gzip(file);
    if (is_file)
        input->modified = rk_modified_time(&status);
    if (is_pipe_form(file))
        return true;
    if ((!is_file || unzips) && !copy_to_disk(input, file, unzips, error))
        return false;
    input->base = is_in_trace(file) ? TRACE_HEADER_SIZE : 0;
    input->size = (input->copy ? ftello(input->copy) : status.st_size) - input->base;
    return rk_perf_input_seek(input, 0, error);
}

void rk_perf_input_clear(RkPerfInput *input)
{
    g_clear_pointer(&input->copy, fclose);
}

bool rk_perf_input_seek(RkPerfInput *input, uint64_t offset, GError **error)
{
    input->head_size = 0;
    input->offset = MIN(offset, input->size);
    return fseeko(input->stream, input->base + input->offset, SEEK_SET) == 0 ||
           rk_fail_errno(error, "read", input->path);
}

GBytes *rk_perf_input_section(RkPerfInput *input, uint64_t offset, uint64_t size, const char *what, GError **error)
{
    bool fits = offset <= input->size && size <= input->size - offset;
    if (fits && size > (uint64_t)SECTION_LIMIT_MIB << 20) {
        rk_perf_damaged(input->path, offset, error, "%s would be larger than the limit of %d MiB", what,
                        SECTION_LIMIT_MIB);
        return NULL;
    }
    g_autofree void *bytes = fits ? g_try_malloc(size + 1) : NULL;
    if (fits && !bytes)
        return rk_fail_null(error, RK_EXPERIMENT_ERROR_SYSTEM, "%s: there is no memory for %s, of %" PRIu64 " MiB",
                            input->path, what, size >> 20);
    ssize_t count = 0;
    if (fits &&
        (!rk_perf_input_seek(input, offset, error) || (count = rk_perf_input_read(input, bytes, size, error)) < 0))
        return NULL;
    if (fits && (uint64_t)count == size)
        return g_bytes_new_take(g_steal_pointer(&bytes), size);
    return rk_fail_null(error, RK_EXPERIMENT_ERROR_CUT, "%s is cut short: it ends at offset %" PRIu64 ", without %s",
                        input->path, input->size, what);
}
