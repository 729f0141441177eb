#include "experiment/format/spool.h"

#include "experiment/base/files.h"

#include <fcntl.h>
#include <sys/mman.h>

enum { MEMORY_LIMIT = 1 << 20 };

// The descriptor keeps its number, which recordings have borrowed.
static bool move_to_disk(RkSpool *spool, GError **error)
{
    g_auto(RkFd) fd = rk_open_nameless(-1);
    if (fd < 0)
        return rk_fail_errno(error, "create a file in", g_get_tmp_dir());
    g_autoptr(GMappedFile) contents = g_mapped_file_new_from_fd(spool->fd, false, error);
    if (!contents)
        return false;
    if (!rk_write_at(fd, 0, g_mapped_file_get_contents(contents), g_mapped_file_get_length(contents)) ||
        dup3(fd, spool->fd, O_CLOEXEC) < 0)
        return rk_fail_errno(error, "write a file in", g_get_tmp_dir());
    spool->on_disk = true;
    return true;
}

bool rk_spool_make_room(RkSpool *spool, GError **error)
{
    if (!spool->chunks) {
        spool->fd = memfd_create("reckon-import", MFD_CLOEXEC);
        if (spool->fd < 0)
            return rk_fail_errno(error, "create", RK_SPOOL_NAME);
        spool->chunks = rk_chunk_writer_new(spool->fd, RK_SPOOL_NAME, 0);
        rk_chunk_writer_favour_speed(spool->chunks);
    }
    return spool->on_disk || rk_chunk_writer_offset(spool->chunks) < MEMORY_LIMIT || move_to_disk(spool, error);
}

void rk_spool_clear(RkSpool *spool)
{
    if (spool->chunks) {
        rk_chunk_writer_free(spool->chunks);
        close(spool->fd);
    }
}
