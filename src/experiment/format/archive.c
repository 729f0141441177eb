#include "experiment/format/archive.h"

#include "experiment/base/files.h"
#include "experiment/format/directory.h"
#include "symbols/base/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <xxhash.h>

enum { BLOCK_SIZE = 1 << 18, BUILD_ID_LIMIT = 128, CHECKSUM_DIGITS = 16 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(XXH3_state_t, XXH3_freeState)

typedef struct {
    RkObjectIdentity identity; // owns its strings
    int fd;                    // closed once the archive has a copy, so that a long run does not run out of them
    bool is_archived;
    GError *failure;
} Object;

struct RkArchiver {
    int experiment_fd;
    bool copies;
    GPtrArray *objects;
    GThreadPool *copier; // started when it is first needed
};

char *rk_object_key(const RkObjectIdentity *identity)
{
    // The size is part of the key, since stripping a file keeps its build id.
    size_t digits = strspn(identity->build_id, "0123456789abcdef");
    if (digits >= 2 && digits <= BUILD_ID_LIMIT && identity->build_id[digits] == '\0')
        return g_strdup_printf("%s-%" PRIu64, identity->build_id, (uint64_t)identity->size);
    uint64_t hash = XXH3_64bits_withSeed(identity->path, strlen(identity->path), identity->modified);
    return g_strdup_printf("%016" PRIx64 "-%" PRIu64, hash, (uint64_t)identity->size);
}

bool rk_object_is_unchanged(const RkObjectIdentity *identity, int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_size == identity->size &&
           rk_modified_time(&status) == identity->modified;
}

// Reads `from` to its end, and also writes it to `to` unless that is -1. Sets `errno` on failure.
static bool hash_file(int from, int to, uint64_t *hash)
{
    g_autoptr(XXH3_state_t) state = XXH3_createState();
    XXH3_64bits_reset(state);
    g_autofree char *block = g_malloc(BLOCK_SIZE);
    ssize_t size;
    for (uint64_t offset = 0; (size = rk_read_at(from, offset, block, BLOCK_SIZE)) > 0; offset += size) {
        XXH3_64bits_update(state, block, size);
        if (to >= 0 && !rk_write_at(to, offset, block, size))
            return false;
    }
    *hash = XXH3_64bits_digest(state);
    return size == 0;
}

bool rk_file_checksum(int fd, uint64_t *checksum)
{
    return hash_file(fd, -1, checksum);
}

static bool checksum_file(int from, int to, char checksum[CHECKSUM_DIGITS + 1])
{
    uint64_t hash = 0;
    bool is_read = hash_file(from, to, &hash);
    g_snprintf(checksum, CHECKSUM_DIGITS + 1, "%016" PRIx64, hash);
    return is_read;
}

// A key ends with the size of its file.
static int open_copy(const char *experiment, const char *folder_name, const char *key, GError **error)
{
    g_autofree char *folder = g_build_filename(experiment, folder_name, NULL);
    g_autofree char *path = g_build_filename(folder, key, NULL);
    g_autofree char *sum_path = g_strconcat(path, RK_CHECKSUM_SUFFIX, NULL);
    const char *dash = strchr(key, '-');
    struct stat status;
    if (!dash || strchr(key, '/') || !rk_is_real_folder(folder) || lstat(path, &status) < 0) {
        rk_fail(error, RK_EXPERIMENT_ERROR_SYSTEM, "the archive has no copy");
        return -1;
    }
    g_auto(RkFd) sum_fd = rk_open_regular(sum_path, false, &status, error);
    g_auto(RkFd) fd = sum_fd < 0 ? -1 : rk_open_regular(path, false, &status, error);
    if (fd < 0)
        return -1;

    char expected[CHECKSUM_DIGITS + 1] = "", actual[CHECKSUM_DIGITS + 1];
    if (status.st_size == g_ascii_strtoll(dash + 1, NULL, 10) && rk_read_at(sum_fd, 0, expected, CHECKSUM_DIGITS) > 0 &&
        checksum_file(fd, -1, actual) && g_str_equal(expected, actual))
        return g_steal_fd(&fd);
    rk_fail(error, RK_EXPERIMENT_ERROR_DAMAGED, "its copy %s fails its checksum", path);
    return -1;
}

int rk_archive_open(const char *experiment, const RkObjectIdentity *identity, GError **error)
{
    g_autofree char *key = rk_object_key(identity);
    return open_copy(experiment, RK_ARCHIVE_FOLDER, key, error);
}

int rk_archive_open_source(const char *experiment, const char *copy, GError **error)
{
    return open_copy(experiment, RK_SOURCES_FOLDER, copy, error);
}

static bool write_checksum(int experiment_fd, const char *path, const char *checksum)
{
    g_autofree char *sum_path = g_strconcat(path, RK_CHECKSUM_SUFFIX, NULL);
    g_autofree char *line = g_strconcat(checksum, "\n", NULL);
    g_auto(RkFd) fd = openat(experiment_fd, sum_path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    return fd >= 0 && rk_write_at(fd, 0, line, strlen(line));
}

// Of many recordings, the one that creates the partial file makes the copy. Returns whether the copy is there now.
static bool copy_once(int experiment_fd, const char *folder, const RkObjectIdentity *identity, int from, GError **error)
{
    g_autofree char *key = rk_object_key(identity);
    g_autofree char *path = g_build_filename(folder, key, NULL);
    g_autofree char *partial = g_strconcat(path, RK_PARTIAL_SUFFIX, NULL);
    if (faccessat(experiment_fd, path, F_OK, 0) == 0)
        return true;

    // A copy is no more public than its original.
    struct stat status;
    mode_t mode = fstat(from, &status) == 0 ? (status.st_mode & 0044) | 0600 : 0600;
    mkdirat(experiment_fd, folder, 0777);
    g_auto(RkFd) to = openat(experiment_fd, partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (to < 0)
        return errno != EEXIST && rk_fail_errno(error, "archive", identity->path);

    char checksum[CHECKSUM_DIGITS + 1];
    bool copied = checksum_file(from, to, checksum);
    if (copied && !rk_object_is_unchanged(identity, from))
        rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "cannot archive %s: it was changed during the run", identity->path);
    else if (copied && write_checksum(experiment_fd, path, checksum) &&
             renameat(experiment_fd, partial, experiment_fd, path) == 0)
        return true;
    else
        rk_fail_errno(error, "archive", identity->path);
    unlinkat(experiment_fd, partial, 0);
    return false;
}

static void copy_object(void *task, void *context)
{
    Object *object = task;
    const RkArchiver *archiver = context;
    object->is_archived =
        copy_once(archiver->experiment_fd, RK_ARCHIVE_FOLDER, &object->identity, object->fd, &object->failure);
    if (object->is_archived)
        close(g_steal_fd(&object->fd));
}

static void free_object(void *data)
{
    Object *object = data;
    if (object->fd >= 0)
        close(object->fd);
    g_clear_error(&object->failure);
    g_free(rk_unconst(object->identity.path));
    g_free(rk_unconst(object->identity.build_id));
    g_free(object);
}

RkArchiver *rk_archiver_new(int experiment_fd, bool copies)
{
    return RK_NEW((RkArchiver){experiment_fd, copies, g_ptr_array_new_with_free_func(free_object), NULL});
}

void rk_archiver_free(RkArchiver *archiver)
{
    rk_archiver_wait(archiver);
    g_ptr_array_unref(archiver->objects);
    g_free(archiver);
}

// The thread takes no signal: those are for the caller to handle.
static GThreadPool *start_copier(RkArchiver *archiver)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    GThreadPool *copier = rk_pool_new(copy_object, archiver, 1);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return copier;
}

void rk_archiver_add(RkArchiver *archiver, const RkObjectIdentity *identity, int fd)
{
    Object *object = RK_NEW((Object){.identity = *identity, .fd = fd});
    object->identity.path = g_strdup(identity->path);
    object->identity.build_id = g_strdup(identity->build_id);
    g_ptr_array_add(archiver->objects, object);
    if (fd < 0 || !archiver->copies)
        return;
    if (!archiver->copier)
        archiver->copier = start_copier(archiver);
    if (archiver->copier)
        g_thread_pool_push(archiver->copier, object, NULL);
    else
        copy_object(object, archiver);
}

void rk_archiver_wait(RkArchiver *archiver)
{
    if (archiver->copier)
        g_thread_pool_free(g_steal_pointer(&archiver->copier), false, true);
}

static Object *object_at(const RkArchiver *archiver, uint32_t number)
{
    return archiver->objects->pdata[number - 1];
}

const RkObjectIdentity *rk_archiver_identity(const RkArchiver *archiver, uint32_t object)
{
    return &object_at(archiver, object)->identity;
}

const char *rk_archiver_failure(const RkArchiver *archiver, uint32_t object)
{
    const GError *failure = object_at(archiver, object)->failure;
    return failure ? failure->message : NULL;
}

int rk_archiver_open(RkArchiver *archiver, uint32_t object)
{
    Object *kept = object_at(archiver, object);
    if (!kept->is_archived)
        return kept->fd >= 0 && rk_object_is_unchanged(&kept->identity, kept->fd) ? g_steal_fd(&kept->fd) : -1;
    g_autofree char *key = rk_object_key(&kept->identity);
    g_autofree char *path = g_build_filename(RK_ARCHIVE_FOLDER, key, NULL);
    return openat(archiver->experiment_fd, path, O_RDONLY | O_CLOEXEC);
}

char *rk_archiver_copy_source(RkArchiver *archiver, const RkObjectIdentity *identity, int fd, GError **error)
{
    g_autoptr(GError) failure = NULL;
    copy_once(archiver->experiment_fd, RK_SOURCES_FOLDER, identity, fd, &failure);
    if (!failure)
        return rk_object_key(identity);
    g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}
