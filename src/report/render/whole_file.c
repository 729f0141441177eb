#include "report/render/whole_file.h"

#include "experiment/base/files.h"
#include "report/base/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>

enum { BLOCK_SIZE = 1 << 16 };

struct RkWholeFile {
    RkDestination *destination;
    RkWriteMode mode;
    FILE *content; // a nameless file; or if it is live, the destination itself
};

static bool is_live(const RkWholeFile *file)
{
    return (file->mode & RK_WRITE_LIVE) && file->destination->kind != RK_DESTINATION_FILE;
}

// The static functions set `errno` on failure.
static FILE *open_stream(const RkDestination *destination)
{
    if (destination->kind == RK_DESTINATION_STREAM)
        return fopen(destination->name, "ae");
    if (destination->descriptor == STDOUT_FILENO)
        return stdout;
    int fd = fcntl(destination->descriptor, F_DUPFD_CLOEXEC, 0);
    return fd < 0 ? NULL : fdopen(fd, "w");
}

static void close_stream(FILE *stream)
{
    int cause = errno;
    if (stream != stdout)
        fclose(stream);
    errno = cause;
}

// Beside the file if that can be, since $TMPDIR may be small.
static FILE *open_nameless(const RkDestination *destination)
{
    g_autofree char *folder = destination->kind == RK_DESTINATION_FILE ? g_path_get_dirname(destination->path) : NULL;
    g_auto(RkFd) folder_fd = folder && access(folder, W_OK) == 0 ? open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    int fd = rk_open_nameless(folder_fd);
    return fd < 0 ? NULL : fdopen(fd, "w+");
}

// Allocates nothing, so that running out of memory cannot leave half of a file.
static bool copy(int from, int to)
{
    char block[BLOCK_SIZE];
    ssize_t size = 0;
    for (uint64_t offset = 0; (size = rk_read_at(from, offset, block, sizeof block)) > 0; offset += size)
        for (ssize_t done = 0, count = 0; done < size; done += count)
            if ((count = write(to, block + done, size - done)) < 0)
                return false;
    return size == 0;
}

// Also breaks a hard link, whose other name may be in an experiment.
static bool replace_by_rename(const RkWholeFile *file, const struct stat *old)
{
    const char *path = file->destination->path;
    bool keeps_old = old && (file->mode & RK_WRITE_APPEND);
    g_auto(RkFd) earlier = keeps_old ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    g_autofree char *folder = g_path_get_dirname(path), *draft = g_build_filename(folder, ".reckon-XXXXXX", NULL);
    int fd = keeps_old && earlier < 0 ? -1 : g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, old ? 0600 : 0666);
    if (fd < 0)
        return false;
    // Only root may give a file away, but a member may keep its group.
    bool has_group = old && (fchown(fd, old->st_uid, old->st_gid) == 0 || fchown(fd, -1, old->st_gid) == 0);
    if (old)
        fchmod(fd, old->st_mode & (has_group ? ACCESSPERMS : S_IRWXU | S_IRWXO));
    bool is_copied = (!keeps_old || copy(earlier, fd)) && copy(fileno(file->content), fd);
    if (close(fd) == 0 && is_copied && rename(draft, path) == 0)
        return true;
    int cause = errno;
    unlink(draft);
    errno = cause;
    return false;
}

// In place, so that several runs may add to one file at once. A failure takes back what was added.
static bool append(const RkWholeFile *file, bool is_new)
{
    g_auto(RkFd) fd = open(file->destination->path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0)
        return false;
    flock(fd, LOCK_EX);
    off_t size = lseek(fd, 0, SEEK_END);
    if (copy(fileno(file->content), fd))
        return true;
    int cause = errno;
    if (ftruncate(fd, size) == 0 && is_new && size == 0)
        unlink(file->destination->path);
    errno = cause;
    return false;
}

// For a file that may be written but not replaced, such as one that is mounted into a container. The room is taken
// before a byte changes.
static bool overwrite(const RkWholeFile *file, const struct stat *old)
{
    g_auto(RkFd) fd = open(file->destination->path, O_WRONLY | O_CLOEXEC);
    off_t size = lseek(fileno(file->content), 0, SEEK_END);
    if (fd < 0)
        return false;
    int cause = size > old->st_size ? posix_fallocate(fd, old->st_size, size - old->st_size) : 0;
    if (cause == 0)
        return copy(fileno(file->content), fd) && ftruncate(fd, size) == 0;
    if (ftruncate(fd, old->st_size) == 0)
        errno = cause;
    return false;
}

static bool put_in_place(const RkWholeFile *file)
{
    struct stat old;
    bool exists = stat(file->destination->path, &old) == 0, has_other_names = exists && old.st_nlink > 1;
    if ((file->mode & RK_WRITE_APPEND) && !has_other_names)
        return append(file, !exists);
    if (replace_by_rename(file, exists ? &old : NULL))
        return true;
    return exists && !has_other_names && (errno == EACCES || errno == EPERM || errno == EBUSY || errno == EROFS) &&
           overwrite(file, &old);
}

static bool deliver(const RkWholeFile *file)
{
    if (file->destination->kind == RK_DESTINATION_FILE) {
        // Ctrl-C must not leave a draft, or half of what is appended.
        sigset_t all, before;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, &before);
        bool is_placed = put_in_place(file);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        return is_placed;
    }
    FILE *out = open_stream(file->destination);
    if (!out)
        return false;
    // A reader that has gone is no error.
    bool is_sent = (fflush(out) == 0 && copy(fileno(file->content), fileno(out))) || errno == EPIPE;
    close_stream(out);
    return is_sent;
}

RkWholeFile *rk_whole_file_new(RkDestination *destination, RkWriteMode mode)
{
    return RK_NEW((RkWholeFile){destination, mode, NULL});
}

void rk_whole_file_free(RkWholeFile *file)
{
    g_clear_pointer(&file->content, close_stream);
    rk_destination_free(file->destination);
    g_free(file);
}

const RkDestination *rk_whole_file_destination(const RkWholeFile *file)
{
    return file->destination;
}

FILE *rk_whole_file_open(RkWholeFile *file, GError **error)
{
    if (!file->content && !(file->content = (is_live(file) ? open_stream : open_nameless)(file->destination)))
        rk_destination_fail(file->destination, error);
    return file->content;
}

bool rk_whole_file_continues(const RkWholeFile *file)
{
    struct stat status;
    return (file->mode & RK_WRITE_APPEND) && stat(file->destination->name, &status) == 0 && S_ISREG(status.st_mode) &&
           status.st_size > 0;
}

bool rk_whole_file_finish(RkWholeFile *file, GError **error)
{
    // The cause of an earlier failure is gone, but writing again meets it again.
    if (ferror(file->content)) {
        errno = EIO;
        fputc(0, file->content);
    }
    return rk_check_interrupt(error) &&
           ((fflush(file->content) == 0 && !ferror(file->content)) || rk_destination_fail(file->destination, error));
}

bool rk_whole_file_publish(RkWholeFile *file, GError **error)
{
    if (!rk_whole_file_open(file, error))
        return false;
    bool is_published = is_live(file) || (rk_whole_file_finish(file, error) &&
                                          (deliver(file) || rk_destination_fail(file->destination, error)));
    if (is_published)
        file->mode |= RK_WRITE_APPEND;
    rk_whole_file_discard(file);
    return is_published;
}

void rk_whole_file_discard(RkWholeFile *file)
{
    if (!is_live(file))
        g_clear_pointer(&file->content, close_stream);
}
