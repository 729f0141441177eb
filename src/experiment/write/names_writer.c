#include "experiment/write/names_writer.h"

#include "experiment/code_sites.h"
#include "experiment/files.h"
#include "experiment/sources.h"

// Each thread may hold the debug information of a large object.
enum { NAMING_THREADS = 2 };

typedef struct {
    const GArray *sites;
    RkNaming naming;
    GMutex lock; // over the rest
    RkLogWriter *log;
    RkArchiver *archiver;
    GHashTable *seen_sources;
} Work;

static void warn(RkLogWriter *log, const char *sentence)
{
    uint32_t text = rk_log_writer_text(log, sentence);
    rk_log_writer_add(log, RK_TABLE_WARNINGS, &(RkWarningRow){text, text});
}

// Sources that are not on this machine, such as those of the system's libraries, are passed over.
static void note_source(Work *work, const char *path)
{
    RkLogWriter *log = work->log;
    bool are_copied = work->naming == RK_NAME_ALL_AND_COPY_SOURCES;
    if (!path || !g_hash_table_add(work->seen_sources, GUINT_TO_POINTER(rk_log_writer_text(log, path))) ||
        !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return;
    g_autoptr(GError) error = NULL;
    struct stat status;
    g_auto(RkFd) fd = rk_open_regular(path, true, &status, &error);
    uint64_t checksum;
    if (fd >= 0 && status.st_size > 0 && status.st_size <= RK_SOURCE_SIZE_LIMIT && rk_file_checksum(fd, &checksum)) {
        RkObjectIdentity identity = {path, "", status.st_size, rk_modified_time(&status)};
        g_autofree char *copy = are_copied ? rk_archiver_copy_source(work->archiver, &identity, fd, &error) : NULL;
        RkSourceRow row = {rk_log_writer_text(log, path), rk_log_writer_text(log, copy), identity.size,
                           identity.modified, checksum};
        rk_log_writer_add(log, RK_TABLE_SOURCES, &row);
    }
    if (error && are_copied)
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

// NULL if the object needs no names, or cannot be read. The reader then tries again, and tells the user.
static RkBinary *open_object(Work *work, uint32_t object, bool *is_deferred)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&work->lock);
    const char *failure = rk_archiver_failure(work->archiver, object);
    if (failure)
        warn(work->log, failure);
    *is_deferred = work->naming >= RK_NAME_UNARCHIVED && !failure;
    int fd = *is_deferred && work->naming == RK_NAME_UNARCHIVED ? -1 : rk_archiver_open(work->archiver, object);
    return fd < 0 ? NULL : rk_binary_open(fd, rk_archiver_identity(work->archiver, object)->path, NULL, NULL);
}

static void name_object(void *first_site, void *context)
{
    Work *work = context;
    const RkCodeSite *sites = first_site;
    size_t count = rk_code_sites_run(work->sites, sites - (const RkCodeSite *)work->sites->data);
    bool is_deferred;
    g_autoptr(RkBinary) binary = open_object(work, sites->object, &is_deferred);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(RkSourceFrame));
    for (size_t i = 0; binary && i < count; i++) {
        rk_binary_resolve(binary, sites[i].address, frames);
        g_mutex_lock(&work->lock);
        for (size_t depth = 0; depth < frames->len; depth++) {
            const RkSourceFrame *frame = &g_array_index(frames, RkSourceFrame, depth);
            if (!is_deferred)
                write_frame(work->log, sites[i].site, frame);
            note_source(work, frame->line_file);
        }
        g_mutex_unlock(&work->lock);
    }
}

void rk_write_names(RkLogWriter *log, RkArchiver *archiver, GArray *sites, RkNaming naming)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    Work work = {sites, naming, .log = log, archiver, seen};
    g_mutex_init(&work.lock);
    rk_archiver_wait(archiver);
    rk_code_sites_sort(sites);
    GThreadPool *pool = g_thread_pool_new(name_object, &work, NAMING_THREADS, true, NULL);
    for (size_t first = 0; first < sites->len; first += rk_code_sites_run(sites, first)) {
        if (pool)
            g_thread_pool_push(pool, &g_array_index(sites, RkCodeSite, first), NULL);
        else
            name_object(&g_array_index(sites, RkCodeSite, first), &work);
    }
    if (pool)
        g_thread_pool_free(pool, false, true);
    g_mutex_clear(&work.lock);
}
