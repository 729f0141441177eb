#include "experiment/base/files.h"

#include "experiment/base/order.h"

#include <fcntl.h>

static bool check_regular(int result, const struct stat *status, const char *path, GError **error)
{
    if (result < 0)
        return rk_fail_errno(error, "read", path);
    return S_ISREG(status->st_mode) || rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "%s is not a regular file", path);
}

int rk_open_regular(const char *path, bool follow_link, struct stat *status, GError **error)
{
    if (!check_regular(follow_link ? stat(path, status) : lstat(path, status), status, path, error))
        return -1;
    g_auto(RkFd) fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | (follow_link ? 0 : O_NOFOLLOW));
    if (!check_regular(fd < 0 ? fd : fstat(fd, status), status, path, error))
        return -1;
    return g_steal_fd(&fd);
}

int64_t rk_modified_time(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * 1000000000 + status->st_mtim.tv_nsec;
}

bool rk_is_real_folder(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

GPtrArray *rk_list_folder(const char *path, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, error);
    if (!folder)
        return NULL;
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(folder));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, rk_compare_strings);
    return names;
}

bool rk_write_at(int fd, uint64_t offset, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(pwrite(fd, (const char *)data + done, size - done, offset + done));
        if (count < 0)
            return false;
        done += count;
    }
    return true;
}

ssize_t rk_read_at(int fd, uint64_t offset, void *data, size_t size)
{
    size_t done = 0;
    while (done < size) {
        ssize_t count = TEMP_FAILURE_RETRY(pread(fd, (char *)data + done, size - done, offset + done));
        if (count < 0)
            return -1;
        if (count == 0)
            break;
        done += count;
    }
    return done;
}

int rk_open_nameless(int folder_fd)
{
    g_autofree char *name = g_strdup_printf("reckon-%08x%08x", g_random_int(), g_random_int());
    g_autofree char *path = folder_fd < 0 ? g_build_filename(g_get_tmp_dir(), name, NULL) : g_strdup(name);
    int at = folder_fd < 0 ? AT_FDCWD : folder_fd;
    int fd = openat(at, path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0)
        unlinkat(at, path, 0);
    return fd;
}

char *rk_shell_word(const char *text)
{
    bool is_plain = *text && !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.,:/%+=")];
    return is_plain ? g_strdup(text) : g_shell_quote(text);
}
