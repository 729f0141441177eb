#include "experiment/write/names_writer.h"

#include "experiment/code_sites.h"
#include "experiment/files.h"
#include "experiment/sources.h"

typedef struct {
    GHashTable *seen;
    bool are_copied;
    RkNaming naming;
} Sources;

static void warn(RkLogWriter *log, const char *sentence)
{
    uint32_t text = rk_log_writer_text(log, sentence);
    rk_log_writer_add(log, RK_TABLE_WARNINGS, &(RkWarningRow){text, text});
}

// Sources that are not on this machine, such as those of the system's libraries, are passed over.
static void note_source(RkLogWriter *log, RkArchiver *archiver, Sources *sources, const char *path)
{
    if (!path || !g_hash_table_add(sources->seen, GUINT_TO_POINTER(rk_log_writer_text(log, path))) ||
        !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return;
    g_autoptr(GError) error = NULL;
    struct stat status;
    g_auto(RkFd) fd = rk_open_regular(path, true, &status, &error);
    uint64_t checksum;
    if (fd >= 0 && status.st_size > 0 && status.st_size <= RK_SOURCE_SIZE_LIMIT && rk_file_checksum(fd, &checksum)) {
        RkObjectIdentity identity = {path, "", status.st_size, rk_modified_time(&status)};
        g_autofree char *copy = sources->are_copied ? rk_archiver_copy_source(archiver, &identity, fd, &error) : NULL;
        RkSourceRow row = {rk_log_writer_text(log, path), rk_log_writer_text(log, copy), identity.size,
                           identity.modified, checksum};
        rk_log_writer_add(log, RK_TABLE_SOURCES, &row);
    }
    if (error && sources->are_copied)
        warn(log, error->message);
}

static void write_frame(RkLogWriter *log, uint32_t site, const RkSourceFrame *frame)
{
    RkFrameRow row = {.site = site, .entry = frame->entry, .size = frame->size, .line = frame->line};
    row.symbol = rk_log_writer_text(log, frame->symbol);
    row.file = rk_log_writer_text(log, frame->file);
    row.line_file = rk_log_writer_text(log, frame->line_file);
    rk_log_writer_add(log, RK_TABLE_FRAMES, &row);
}

// An object that cannot be read leaves its sites without frames: the reader then tries again, and tells the user.
static void name_object(RkLogWriter *log, RkArchiver *archiver, const RkCodeSite *sites, size_t count, Sources *sources)
{
    uint32_t object = sites[0].object;
    if (rk_archiver_failure(archiver, object))
        warn(log, rk_archiver_failure(archiver, object));
    bool is_deferred = sources->naming >= RK_NAME_UNARCHIVED && !rk_archiver_failure(archiver, object);
    if (is_deferred && sources->naming == RK_NAME_UNARCHIVED)
        return;
    int fd = rk_archiver_open(archiver, object);
    g_autoptr(RkBinary) binary =
        fd < 0 ? NULL : rk_binary_open(fd, rk_archiver_identity(archiver, object)->path, NULL, NULL);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(RkSourceFrame));
    for (size_t i = 0; binary && i < count; i++) {
        rk_binary_resolve(binary, sites[i].address, frames);
        for (size_t depth = 0; depth < frames->len; depth++) {
            const RkSourceFrame *frame = &g_array_index(frames, RkSourceFrame, depth);
            if (!is_deferred)
                write_frame(log, sites[i].site, frame);
            note_source(log, archiver, sources, frame->line_file);
        }
    }
}

void rk_write_names(RkLogWriter *log, RkArchiver *archiver, GArray *sites, RkNaming naming)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    Sources sources = {seen, naming == RK_NAME_ALL_AND_COPY_SOURCES, naming};
    rk_archiver_wait(archiver);
    rk_code_sites_sort(sites);
    for (size_t first = 0, count; first < sites->len; first += count) {
        count = rk_code_sites_run(sites, first);
        name_object(log, archiver, &g_array_index(sites, RkCodeSite, first), count, &sources);
    }
}
