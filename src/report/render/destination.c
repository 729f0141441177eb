#include "report/render/destination.h"

#include "report/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 }; // as in path_resolution(7)

static bool refuse(int cause)
{
    errno = cause;
    return false;
}

static bool use_descriptor(RkDestination *destination, int descriptor)
{
    destination->kind = RK_DESTINATION_DESCRIPTOR;
    destination->descriptor = descriptor;
    int flags = fcntl(descriptor, F_GETFL);
    return flags >= 0 && ((flags & O_ACCMODE) != O_RDONLY || refuse(EBADF));
}

// realpath(3) alone fails on a link to a file that is yet to be made, and sees through /dev/fd/3. Sets `errno` on
// failure, as does the next.
static bool follow_links(RkDestination *destination, const char *name)
{
    if (g_str_has_suffix(name, "/"))
        return refuse(g_file_test(name, G_FILE_TEST_IS_DIR) ? EISDIR : ENOTDIR);
    g_autofree char *given_folder = g_path_get_dirname(name), *base = g_path_get_basename(name);
    g_autofree char *descriptors = realpath("/proc/self/fd", NULL), *folder = realpath(given_folder, NULL);
    if (!folder)
        return false;
    char *path = g_build_filename(folder, base, NULL);
    g_ptr_array_add(destination->links, path);
    destination->path = path;
    g_autofree char *link = g_file_read_link(path, NULL);
    if (g_strcmp0(folder, descriptors) == 0)
        return link ? use_descriptor(destination, (int)strtol(base, NULL, 10)) : refuse(EBADF);
    if (!link)
        return true;
    g_autofree char *next = g_path_is_absolute(link) ? g_strdup(link) : g_build_filename(folder, link, NULL);
    return destination->links->len <= MOST_LINKS ? follow_links(destination, next) : refuse(ELOOP);
}

static bool resolve(RkDestination *destination, const char *name)
{
    if (!follow_links(destination, name))
        return false;
    if (destination->kind == RK_DESTINATION_DESCRIPTOR)
        return true;
    struct stat status, standard;
    g_autofree char *folder = g_path_get_dirname(destination->path);
    if (stat(name, &status) != 0)
        return errno == ENOENT && access(folder, W_OK) == 0;
    if (S_ISDIR(status.st_mode))
        return refuse(EISDIR);
    // Replacing the file that a shell has redirected us to would lose what else goes there.
    for (int fd = STDOUT_FILENO; S_ISREG(status.st_mode) && fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &standard) == 0 && standard.st_dev == status.st_dev && standard.st_ino == status.st_ino)
            return use_descriptor(destination, fd);
    destination->kind = S_ISREG(status.st_mode) ? RK_DESTINATION_FILE : RK_DESTINATION_STREAM;
    return access(name, W_OK) == 0;
}

RkDestination *rk_destination_new(const char *name, GError **error)
{
    bool is_stdout = g_str_equal(name, "-");
    g_autoptr(RkDestination) destination = RK_NEW((RkDestination){
        .name = g_strdup(is_stdout ? "standard output" : name), .links = g_ptr_array_new_with_free_func(g_free)});
    if (is_stdout ? use_descriptor(destination, STDOUT_FILENO) : resolve(destination, name))
        return g_steal_pointer(&destination);
    rk_destination_fail(destination, error);
    return NULL;
}

void rk_destination_free(RkDestination *destination)
{
    g_ptr_array_unref(destination->links);
    g_free(destination->name);
    g_free(destination);
}

bool rk_destination_fail(const RkDestination *destination, GError **error)
{
    return rk_refuse(error, "cannot write to %s: %s", destination->name, g_strerror(errno));
}
