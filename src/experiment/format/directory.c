#include "experiment/format/directory.h"

#include "experiment/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#define MARKER_TITLE "Reckon experiment"

enum { MARKER_LIMIT = 4096 };

bool rk_marker_exists(const char *experiment)
{
    g_autofree char *path = g_build_filename(experiment, RK_MARKER_FILE, NULL);
    struct stat status;
    return lstat(path, &status) == 0 ? !S_ISDIR(status.st_mode) : errno == EACCES;
}

static uint64_t matched_number(const GMatchInfo *match, int group)
{
    g_autofree char *digits = g_match_info_fetch(match, group);
    return digits ? g_ascii_strtoull(digits, NULL, 10) : 0;
}

bool rk_marker_read(const char *experiment, RkMarker *marker, GError **error)
{
    g_autofree char *path = g_build_filename(experiment, RK_MARKER_FILE, NULL);
    g_auto(RkFd) fd = rk_open_regular(path, false, &(struct stat){0}, error);
    if (fd < 0)
        return false;
    char text[MARKER_LIMIT + 1] = "";
    if (rk_read_at(fd, 0, text, MARKER_LIMIT) < 0)
        return rk_fail_errno(error, "read", path);

    g_autoptr(GRegex) pattern =
        g_regex_new("^" MARKER_TITLE "\\r?\\nformat ([1-9]\\d{0,5})\\.(\\d{1,6})\\r?\\n(?:created (\\d{1,18}))?",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, text, 0, &match))
        return rk_fail(error, RK_EXPERIMENT_ERROR_DAMAGED,
                       "%s is damaged at offset 0, or is not an experiment's marker: it should start with the lines "
                       "\"" MARKER_TITLE "\" and \"format %d.%d\"",
                       path, RK_FORMAT_MAJOR, RK_FORMAT_MINOR);
    *marker = (RkMarker){matched_number(match, 1), matched_number(match, 2), matched_number(match, 3)};
    if (marker->major > RK_FORMAT_MAJOR)
        return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED,
                       "%s says format %u.%u, which is newer than this Reckon's format %d; use a newer Reckon", path,
                       marker->major, marker->minor, RK_FORMAT_MAJOR);
    return true;
}

// On a file system without locks a running recording reads as one that was killed, and is still read rightly.
void rk_log_lock(int fd)
{
    fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET});
}

bool rk_log_is_locked(int fd)
{
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool rk_marker_write(const char *experiment, GError **error)
{
    g_autofree char *path = g_build_filename(experiment, RK_MARKER_FILE, NULL);
    g_autofree char *text = g_strdup_printf(MARKER_TITLE "\nformat %d.%d\ncreated %" PRId64 "\n", RK_FORMAT_MAJOR,
                                            RK_FORMAT_MINOR, g_get_real_time());
    if (g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0666, error))
        return true;
    unlink(path);
    rmdir(experiment);
    return false;
}

uint64_t rk_default_number(const char *name)
{
    g_auto(GStrv) parts = g_strsplit(name, ".", -1);
    uint64_t number = 0;
    if (g_strv_length(parts) == 3 && g_str_equal(parts[0], "test") && g_str_equal(parts[2], "er"))
        g_ascii_string_to_unsigned(parts[1], 10, 0, INT64_MAX, &number, NULL);
    return number;
}

// An experiment that cannot be read still counts, by its marker's date: opening it then says what is wrong, where
// passing it over would show an older run as the newest.
static int64_t creation_time(const char *experiment)
{
    RkMarker marker = {0};
    if (rk_marker_read(experiment, &marker, NULL) && marker.created > 0)
        return marker.created;
    g_autofree char *path = g_build_filename(experiment, RK_MARKER_FILE, NULL);
    struct stat status;
    if (!g_str_has_suffix(experiment, ".er") || lstat(path, &status) < 0)
        return 0;
    return rk_modified_time(&status) / 1000;
}

char *rk_experiment_find_newest(const char *folder)
{
    g_autoptr(GPtrArray) names = rk_list_folder(folder, NULL);
    char *newest = NULL;
    int64_t newest_time = 1;
    for (size_t i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *path = g_str_equal(folder, ".") ? g_strdup(name) : g_build_filename(folder, name, NULL);
        int64_t time = creation_time(path);
        if (time >= newest_time) {
            g_free(newest);
            newest = g_steal_pointer(&path);
            newest_time = time;
        }
    }
    return newest;
}
