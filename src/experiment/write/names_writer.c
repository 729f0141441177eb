#include "experiment/write/names_writer.h"

#include "experiment/base/files.h"
#include "experiment/catalog/code_sites.h"
#include "experiment/catalog/sources.h"
#include "symbols/base/pool.h"

// Each thread may hold the debug information of a large object.
enum { NAMING_THREADS = 2 };

typedef struct {
    uint32_t site;
    RkSourceFrame frame;
} Name;

typedef struct {
    const RkCodeSite *sites;
    size_t site_count;
    GArray *names; // none if the object cannot be read: the reader then tries again, and tells the user
    GStringChunk *strings;
} Object;

struct RkNamesWriter {
    RkArchiver *archiver;
    RkNaming naming;
    GPtrArray *objects;
    GThreadPool *pool; // NULL if there can be no threads
};

static void warn(RkLogWriter *log, const char *sentence)
{
    uint32_t text = rk_log_writer_text(log, sentence);
    rk_log_writer_add(log, RK_TABLE_WARNINGS, &(RkWarningRow){text, text});
}

// Sources that are not on this machine, such as those of the system's libraries, are passed over.
static void note_source(const RkNamesWriter *names, RkLogWriter *log, GHashTable *seen, const char *path)
{
    bool are_copied = names->naming == RK_NAME_ALL_AND_COPY_SOURCES;
    if (!path || !g_hash_table_add(seen, GUINT_TO_POINTER(rk_log_writer_text(log, path))) ||
        !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return;
    g_autoptr(GError) error = NULL;
    struct stat status;
    g_auto(RkFd) fd = rk_open_regular(path, true, &status, &error);
    uint64_t checksum;
    if (fd >= 0 && status.st_size > 0 && status.st_size <= RK_SOURCE_SIZE_LIMIT && rk_file_checksum(fd, &checksum)) {
        RkObjectIdentity identity = {path, "", status.st_size, rk_modified_time(&status)};
        g_autofree char *copy = are_copied ? rk_archiver_copy_source(names->archiver, &identity, fd, &error) : NULL;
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

static bool is_left_to_reader(const RkNamesWriter *names, uint32_t object)
{
    return names->naming >= RK_NAME_UNARCHIVED && !rk_archiver_failure(names->archiver, object);
}

static void keep_string(Object *object, const char **string)
{
    *string = *string ? g_string_chunk_insert_const(object->strings, *string) : NULL;
}

static void look_up(void *task, void *context)
{
    Object *object = task;
    const RkNamesWriter *names = context;
    uint32_t number = object->sites->object;
    if (names->naming == RK_NAME_UNARCHIVED && is_left_to_reader(names, number))
        return;
    int fd = rk_archiver_open(names->archiver, number);
    g_autoptr(RkBinary) binary =
        fd < 0 ? NULL : rk_binary_open(fd, rk_archiver_identity(names->archiver, number)->path, NULL, NULL);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(RkSourceFrame));
    for (size_t i = 0; binary && i < object->site_count; i++) {
        rk_binary_resolve(binary, object->sites[i].address, frames);
        for (size_t depth = 0; depth < frames->len; depth++) {
            Name name = {object->sites[i].site, g_array_index(frames, RkSourceFrame, depth)};
            keep_string(object, &name.frame.symbol);
            keep_string(object, &name.frame.file);
            keep_string(object, &name.frame.line_file);
            g_array_append_val(object->names, name);
        }
    }
}

static void free_object(void *data)
{
    Object *object = data;
    g_array_unref(object->names);
    g_string_chunk_free(object->strings);
    g_free(object);
}

RkNamesWriter *rk_names_look_up(RkArchiver *archiver, GArray *sites, RkNaming naming)
{
    rk_archiver_wait(archiver);
    rk_code_sites_sort(sites);
    RkNamesWriter *names = RK_NEW((RkNamesWriter){archiver, naming, g_ptr_array_new_with_free_func(free_object), NULL});
    names->pool = rk_pool_new(look_up, names, NAMING_THREADS);
    for (size_t first = 0, count; first < sites->len; first += count) {
        count = rk_code_sites_run(sites, first);
        Object *object = RK_NEW((Object){&g_array_index(sites, RkCodeSite, first), count,
                                         g_array_new(false, false, sizeof(Name)), g_string_chunk_new(1 << 12)});
        g_ptr_array_add(names->objects, object);
        if (names->pool)
            g_thread_pool_push(names->pool, object, NULL);
        else
            look_up(object, names);
    }
    return names;
}

void rk_names_write(RkNamesWriter *names, RkLogWriter *log, const GPtrArray *other_sources)
{
    if (names->pool)
        g_thread_pool_free(names->pool, false, true);
    g_autoptr(GHashTable) seen_sources = g_hash_table_new(NULL, NULL);
    RK_EACH_POINTER (const Object, object, names->objects) {
        const char *failure = rk_archiver_failure(names->archiver, object->sites->object);
        if (failure)
            warn(log, failure);
        RK_EACH (const Name, name, object->names) {
            if (!is_left_to_reader(names, object->sites->object))
                write_frame(log, name->site, &name->frame);
            note_source(names, log, seen_sources, name->frame.line_file);
        }
    }
    for (size_t i = 0; i < other_sources->len; i++)
        note_source(names, log, seen_sources, other_sources->pdata[i]);
    g_ptr_array_unref(names->objects);
    g_free(names);
}
