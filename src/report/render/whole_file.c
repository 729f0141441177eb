#include "report/render/whole_file.h"

#include "experiment/files.h"
#include "metrics/interrupt.h"
#include "report/error.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

enum { BLOCK_SIZE = 1 << 18 };

struct RkWholeFile {
    char *name;   // as the user knows it
    char *target; // the regular file to make or replace; NULL for a stream
    bool is_stdout;
    FILE *content;
};

static bool fail(const RkWholeFile *file, GError **error)
{
    return rk_refuse(error, "cannot write to %s: %s", file->name, g_strerror(errno));
}

static bool is_stdout(const struct stat *status)
{
    struct stat out;
    return fstat(STDOUT_FILENO, &out) == 0 && out.st_dev == status->st_dev && out.st_ino == status->st_ino;
}

// Sets `errno` on failure, as do the next few.
static bool choose_target(RkWholeFile *file, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        file->target = g_strdup(path);
        return errno == ENOENT && !g_str_has_suffix(path, "/");
    }
    if (S_ISDIR(status.st_mode)) {
        errno = EISDIR;
        return false;
    }
    file->is_stdout = is_stdout(&status);
    if (file->is_stdout)
        return true;
    return access(path, W_OK) == 0 && (!S_ISREG(status.st_mode) || (file->target = realpath(path, NULL)));
}

static bool open_content(RkWholeFile *file)
{
    g_autofree char *folder = file->target ? g_path_get_dirname(file->target) : NULL;
    g_auto(RkFd) folder_fd = folder ? open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    int fd = folder && folder_fd < 0 ? -1 : rk_open_nameless(folder_fd);
    return fd >= 0 && (file->content = fdopen(fd, "w+"));
}

static bool copy_content(const RkWholeFile *file, FILE *out)
{
    g_autofree char *block = g_malloc(BLOCK_SIZE);
    rewind(file->content);
    for (size_t size; (size = fread(block, 1, BLOCK_SIZE, file->content)) > 0;)
        if (fwrite(block, 1, size, out) != size)
            return false;
    return !ferror(file->content) && fflush(out) == 0;
}

static bool replace_target(const RkWholeFile *file)
{
    g_autofree char *folder = g_path_get_dirname(file->target);
    g_autofree char *draft = g_build_filename(folder, ".reckon-XXXXXX", NULL);
    int fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0666);
    FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
    if (!out)
        return false;
    struct stat old;
    if (stat(file->target, &old) == 0)
        fchmod(fd, old.st_mode & ACCESSPERMS);
    bool is_copied = copy_content(file, out);
    if (fclose(out) == 0 && is_copied && rename(draft, file->target) == 0)
        return true;
    int cause = errno;
    unlink(draft);
    errno = cause;
    return false;
}

// A reader that has gone is no error.
static bool send_content(const RkWholeFile *file)
{
    FILE *out = file->is_stdout ? stdout : fopen(file->name, "we");
    bool is_sent = out && (copy_content(file, out) || errno == EPIPE);
    if (out && !file->is_stdout)
        fclose(out);
    return is_sent;
}

RkWholeFile *rk_whole_file_new(const char *path, GError **error)
{
    g_autoptr(RkWholeFile) file = g_new0(RkWholeFile, 1);
    file->is_stdout = g_str_equal(path, "-");
    file->name = g_strdup(file->is_stdout ? "standard output" : path);
    if ((file->is_stdout || choose_target(file, path)) && open_content(file))
        return g_steal_pointer(&file);
    fail(file, error);
    return NULL;
}

void rk_whole_file_free(RkWholeFile *file)
{
    if (file->content)
        fclose(file->content);
    g_free(file->target);
    g_free(file->name);
    g_free(file);
}

FILE *rk_whole_file_stream(const RkWholeFile *file)
{
    return file->content;
}

bool rk_whole_file_finish(RkWholeFile *file, GError **error)
{
    // The cause of an earlier failure is gone, but writing again meets it again.
    if (ferror(file->content)) {
        errno = EIO;
        fputc(0, file->content);
    }
    return rk_check_interrupt(error) && ((fflush(file->content) == 0 && !ferror(file->content)) || fail(file, error));
}

bool rk_whole_file_publish(RkWholeFile *file, GError **error)
{
    if (!file->target)
        return send_content(file) || fail(file, error);
    // Ctrl-C must not leave the draft behind.
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    bool is_replaced = replace_target(file) || fail(file, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return is_replaced;
}
