#include "collect/tracers/race/tsan_log.h"
#include "base/idioms.h"

#include <fcntl.h>
#include <unistd.h>

// Stands before and after each report.
#define RULE "==================\n"

enum { BLOCK_SIZE = 64 << 10 };

struct RkTsanLog {
    char *path;
    int fd;
    GString *text;
    size_t taken;
};

RkTsanLog *rk_tsan_log_new(const char *path)
{
    return RK_NEW((RkTsanLog){.path = g_strdup(path), .fd = -1, .text = g_string_new(NULL)});
}

void rk_tsan_log_free(RkTsanLog *log)
{
    if (log->fd >= 0) {
        close(log->fd);
        unlink(log->path);
    }
    g_string_free(log->text, TRUE);
    g_free(log->path);
    g_free(log);
}

void rk_tsan_log_read(RkTsanLog *log)
{
    if (log->fd < 0)
        log->fd = open(log->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    g_string_erase(log->text, 0, (ssize_t)log->taken);
    log->taken = 0;
    char block[BLOCK_SIZE];
    for (ssize_t size; log->fd >= 0 && (size = read(log->fd, block, sizeof block)) > 0;)
        g_string_append_len(log->text, block, size);
}

char *rk_tsan_log_next(RkTsanLog *log, bool has_ended)
{
    const char *start = log->text->str + log->taken;
    size_t left = log->text->len - log->taken;
    const char *ending = g_str_has_prefix(start, RULE) ? "\n" RULE : "\n";
    const char *end = memmem(start, left, ending, strlen(ending));
    size_t size = end ? end - start + strlen(ending) : has_ended ? left : 0;
    log->taken += size;
    return size ? g_strndup(start, size) : NULL;
}
