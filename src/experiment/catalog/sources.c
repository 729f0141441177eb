#include "experiment/catalog/sources.h"

#include "experiment/base/files.h"
#include "experiment/format/directory.h"

#include <xxhash.h>

struct RkSources {
    const RkLocator *locator;
    GStringChunk *texts;
    GHashTable *records; // arrays of RkSourceRecord, by path
};

// From best to worst.
typedef enum { SAME, NEWER_THAN_OBJECT, NOT_AS_RECORDED, NOT_AS_COMPILED } Verdict;

// The search for one file.
typedef struct {
    const char *path;
    const RkSourceOrigin *origin;
    const GArray *records; // or NULL
    const RkSourceRecord *last;
    RkSourceFile *best;
    Verdict verdict;
    GError *obstacle; // the first thing that was there, but could not be read
} SourceSearch;

RkSources *rk_sources_new(const RkLocator *locator)
{
    return RK_NEW((RkSources){locator, g_string_chunk_new(1 << 12),
                              g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref)});
}

void rk_sources_free(RkSources *sources)
{
    g_hash_table_unref(sources->records);
    g_string_chunk_free(sources->texts);
    g_free(sources);
}

void rk_source_file_free(RkSourceFile *file)
{
    g_free(file->found_at);
    g_free(file->bytes);
    g_free(file->caveat);
    g_free(file);
}

void rk_sources_note(RkSources *sources, const char *path, const RkSourceRecord *record)
{
    GArray *records = g_hash_table_lookup(sources->records, path);
    if (!records) {
        records = g_array_new(false, false, sizeof(RkSourceRecord));
        g_hash_table_insert(sources->records, g_string_chunk_insert(sources->texts, path), records);
    }
    RkSourceRecord kept = *record;
    kept.experiment = g_string_chunk_insert_const(sources->texts, record->experiment);
    kept.copy = g_string_chunk_insert_const(sources->texts, record->copy);
    g_array_append_val(records, kept);
}

// Reads no more than the size that the file declares, since some of the kernel's files never end.
static RkSourceFile *read_file(int fd, const char *path, GError **error)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || status.st_size > RK_SOURCE_SIZE_LIMIT)
        return rk_fail_null(error, RK_EXPERIMENT_ERROR_REFUSED, "%s is larger than the limit of %d MiB", path,
                            RK_SOURCE_SIZE_LIMIT >> 20);
    g_autofree char *bytes = g_malloc(status.st_size + 1);
    ssize_t size = rk_read_at(fd, 0, bytes, status.st_size);
    if (size < 0)
        return rk_fail_errno_null(error, "read", path);
    bytes[size] = '\0';
    return RK_NEW((RkSourceFile){g_strdup(path), .bytes = g_steal_pointer(&bytes), .size = size});
}

// `modified` is 0 for a copy, whose own date says nothing.
static Verdict judge(const SourceSearch *search, const RkSourceFile *file, int64_t modified)
{
    if (search->origin->md5) {
        g_autofree char *md5 = g_compute_checksum_for_data(G_CHECKSUM_MD5, (const guchar *)file->bytes, file->size);
        return g_str_equal(md5, search->origin->md5) ? SAME : NOT_AS_COMPILED;
    }
    if (search->last && search->last->modified) {
        if (XXH3_64bits(file->bytes, file->size) != search->last->checksum)
            return NOT_AS_RECORDED;
        modified = search->last->modified;
    }
    return search->origin->built && modified > search->origin->built ? NEWER_THAN_OBJECT : SAME;
}

static bool is_over(const SourceSearch *search)
{
    return search->best && search->verdict == SAME;
}

// Takes over `fd`, which may be -1 with `failure` set.
static void consider(SourceSearch *search, int fd, const char *place, int64_t modified, GError **failure)
{
    g_auto(RkFd) opened = fd;
    g_autoptr(RkSourceFile) file = opened < 0 ? NULL : read_file(opened, place, failure);
    if (!file) {
        if (!search->obstacle)
            search->obstacle = g_steal_pointer(failure);
        return;
    }
    Verdict verdict = judge(search, file, modified);
    // A date proves too little to pass over the place that the user named for a namesake elsewhere.
    bool is_proven = search->origin->md5 || (search->last && search->last->modified);
    if (!search->best || (is_proven && verdict < search->verdict)) {
        g_clear_pointer(&search->best, rk_source_file_free);
        search->best = g_steal_pointer(&file);
        search->verdict = verdict;
    }
}

static void consider_copies(SourceSearch *search)
{
    for (size_t i = search->records ? search->records->len : 0; i-- > 0 && !is_over(search);) {
        const RkSourceRecord *record = &g_array_index(search->records, RkSourceRecord, i);
        if (!*record->copy || (i + 1 < search->records->len && record->copy == record[1].copy))
            continue;
        g_autoptr(GError) failure = NULL;
        g_autofree char *place = g_build_filename(record->experiment, RK_SOURCES_FOLDER, record->copy, NULL);
        consider(search, rk_archive_open_source(record->experiment, record->copy, &failure), place, 0, &failure);
    }
}

static void consider_places(SourceSearch *search, const RkLocator *locator)
{
    g_autoptr(GPtrArray) places = rk_locator_places(locator, search->path);
    for (size_t i = 0; i < places->len && !is_over(search); i++) {
        if (!g_file_test(places->pdata[i], G_FILE_TEST_EXISTS))
            continue;
        g_autoptr(GError) failure = NULL;
        struct stat status = {0};
        int fd = rk_open_regular(places->pdata[i], true, &status, &failure);
        consider(search, fd, places->pdata[i], rk_modified_time(&status), &failure);
    }
}

// The servers have the file of that very build, so it is wanted unless one here may be that.
static void consider_servers(SourceSearch *search, RkDebuginfod *servers)
{
    if (search->best && search->verdict < NOT_AS_RECORDED)
        return;
    const char *fetched = rk_debuginfod_source(servers, search->origin->build_id, search->path);
    g_autoptr(GError) failure = NULL;
    if (fetched)
        consider(search, rk_open_regular(fetched, true, &(struct stat){0}, &failure), fetched, 0, &failure);
    g_autofree char *problem = rk_debuginfod_take_problem(servers);
    if (problem && !search->obstacle)
        rk_fail(&search->obstacle, RK_EXPERIMENT_ERROR_SYSTEM, "%s", problem);
}

static char *differing_recordings(const SourceSearch *search)
{
    for (size_t i = 0; search->last && search->last->modified && i < search->records->len; i++) {
        const RkSourceRecord *record = &g_array_index(search->records, RkSourceRecord, i);
        if (record->modified && record->checksum != search->last->checksum)
            return g_strdup_printf("%s has changed between %s and %s, so the earlier values may stand at the wrong "
                                   "lines",
                                   search->path, record->experiment, search->last->experiment);
    }
    return NULL;
}

static char *caveat(const SourceSearch *search)
{
    const char *place = search->best->found_at;
    switch (search->verdict) {
    case NOT_AS_COMPILED:
        return g_strdup_printf("%s has changed since %s was built (its MD5 differs), so values may stand at the wrong "
                               "lines",
                               place, search->origin->object);
    case NOT_AS_RECORDED:
        return g_strdup_printf("%s has changed since %s was recorded, so values may stand at the wrong lines", place,
                               search->last->experiment);
    case NEWER_THAN_OBJECT:
        return g_strdup_printf("%s is newer than %s; if it has changed since that was built, values stand at the "
                               "wrong lines",
                               search->last && search->last->modified ? search->path : place, search->origin->object);
    default:
        return differing_recordings(search);
    }
}

RkSourceFile *rk_sources_read(const RkSources *sources, const char *path, const RkSourceOrigin *origin, GError **error)
{
    SourceSearch search = {.path = path, .origin = origin, .records = g_hash_table_lookup(sources->records, path)};
    if (search.records)
        search.last = &g_array_index(search.records, RkSourceRecord, search.records->len - 1);
    consider_copies(&search);
    if (search.best)
        search.best->is_archived = true;
    consider_places(&search, sources->locator);
    consider_servers(&search, rk_search_servers(rk_locator_search(sources->locator)));

    g_autoptr(GError) obstacle = search.obstacle;
    if (search.best)
        search.best->caveat = caveat(&search);
    else
        rk_fail(error, RK_EXPERIMENT_ERROR_SYSTEM,
                "the source file %s was not found%s%s%s; say where it is with -pathmap OLD NEW or -addpath FOLDER",
                path, obstacle ? " (" : "", obstacle ? obstacle->message : "", obstacle ? ")" : "");
    return search.best;
}
