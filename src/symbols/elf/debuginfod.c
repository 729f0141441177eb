#include "symbols/elf/debuginfod.h"

#include "symbols/elf/debug_files.h"

#include <config.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef enum { DEBUG_FILE, PROGRAM, SOURCE } Kind;

#ifdef HAVE_DEBUGINFOD
#include <elfutils/debuginfod.h>

#define LIBRARY "libdebuginfod.so.1"
#define CALLS(X) X(begin) X(end) X(find_debuginfo) X(find_executable) X(find_source) X(set_progressfn)

enum { LONGEST_BUILD_ID = 128, PROGRESS_INTERVAL = G_USEC_PER_SEC / 4 };

static const char *const kind_names[] = {[DEBUG_FILE] = "debug file", [PROGRAM] = "program", [SOURCE] = "source"};

struct RkDebuginfod {
#define DECLARE(name) __typeof__(debuginfod_##name) *(name);
    CALLS(DECLARE)
    debuginfod_client *connection;
    GMutex lock;
    GHashTable *answers; // paths or NULL, by request
    GQueue problems;
    bool has_given_up;
};

// Of the request that this thread waits for.
static _Thread_local struct {
    const char *what, *build_id;
    int64_t last_time;
    bool is_shown;
} progress;

static int show_progress(G_GNUC_UNUSED debuginfod_client *connection, long done, long size)
{
    if (g_get_monotonic_time() - progress.last_time < PROGRESS_INTERVAL)
        return 0;
    progress.last_time = g_get_monotonic_time();
    progress.is_shown = true;
    fprintf(stderr, "\r\033[KFetching the %s of %.12s", progress.what, progress.build_id);
    if (size > 0)
        fprintf(stderr, ": %.1f of %.1f MB", done / 1e6, size / 1e6);
    return 0;
}

// Linking the library would make every run load libcurl and TLS, which takes as long as a small report.
static bool load_library(RkDebuginfod *client)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);
    bool has_all = library != NULL;
#define LOOK_UP(name) has_all = has_all && (client->name = dlsym(library, "debuginfod_" #name));
    CALLS(LOOK_UP)
    return has_all && (client->connection = client->begin());
}

RkDebuginfod *rk_debuginfod_new(GError **error)
{
    const char *urls = g_getenv(DEBUGINFOD_URLS_ENV_VAR) ?: "";
    if (!urls[strspn(urls, " ")]) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                    "-debuginfod needs a server: set " DEBUGINFOD_URLS_ENV_VAR " to your distribution's");
        return NULL;
    }
    g_autofree RkDebuginfod *client = g_new0(RkDebuginfod, 1);
    if (!load_library(client)) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                    "-debuginfod cannot load " LIBRARY " (%s): install Debian's package libdebuginfod1",
                    dlerror() ?: "it does not start");
        return NULL;
    }
    if (isatty(STDERR_FILENO))
        client->set_progressfn(client->connection, show_progress);
    g_mutex_init(&client->lock);
    client->answers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free);
    return g_steal_pointer(&client);
}

void rk_debuginfod_free(RkDebuginfod *client)
{
    if (!client)
        return;
    client->end(client->connection);
    g_mutex_clear(&client->lock);
    g_hash_table_unref(client->answers);
    g_queue_clear_full(&client->problems, g_free);
    g_free(client);
}

// The library checks nothing, and would keep a proxy's page of errors for good.
static bool is_as_asked(const char *path, Kind kind, const char *build_id)
{
    g_autoptr(RkElfFile) file = rk_elf_file_try(path);
    if (!file || !g_str_equal(file->build_id, build_id))
        return false;
    return kind == PROGRAM ? rk_elf_file_has_code(file)
                           : rk_has_dwarf(file) || rk_elf_section_of_type(file->elf, SHT_SYMTAB, NULL);
}

static char *ask(RkDebuginfod *client, Kind kind, const char *build_id, const char *source)
{
    const unsigned char *id = (const unsigned char *)build_id;
    char *path = NULL;
    progress = (__typeof__(progress)){kind_names[kind], build_id, g_get_monotonic_time(), false};
    int fd = kind == SOURCE    ? client->find_source(client->connection, id, 0, source, &path)
             : kind == PROGRAM ? client->find_executable(client->connection, id, 0, &path)
                               : client->find_debuginfo(client->connection, id, 0, &path);
    if (progress.is_shown)
        fputs("\r\033[K", stderr);
    if (fd < 0) {
        // Each further request to a server that is down would wait as long again.
        client->has_given_up = fd != -ENOENT && fd != -EFBIG;
        if (fd != -ENOENT)
            g_queue_push_tail(&client->problems,
                              g_strdup_printf("debuginfod: the %s of build %s could not be fetched: %s%s",
                                              kind_names[kind], build_id,
                                              fd == -ETIME ? "the server timed out" : g_strerror(-fd),
                                              client->has_given_up ? "; nothing more is asked for" : ""));
        return NULL;
    }
    close(fd);
    if (kind == SOURCE || is_as_asked(path, kind, build_id))
        return path;
    g_queue_push_tail(&client->problems,
                      g_strdup_printf("debuginfod: the reply is not the %s of build %s, and is discarded",
                                      kind_names[kind], build_id));
    unlink(path);
    free(path);
    return NULL;
}

static const char *fetch(RkDebuginfod *client, Kind kind, const char *build_id, const char *source)
{
    // It comes from a recording, and becomes part of a URL and of a path.
    size_t length = strspn(build_id, "0123456789abcdef");
    if (!client || length == 0 || length > LONGEST_BUILD_ID || length % 2 || build_id[length])
        return NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&client->lock);
    g_autofree char *request = g_strdup_printf("%d %s %s", kind, build_id, source);
    void *path = NULL;
    if (!g_hash_table_lookup_extended(client->answers, request, NULL, &path) && !client->has_given_up) {
        path = ask(client, kind, build_id, source);
        g_hash_table_insert(client->answers, g_steal_pointer(&request), path);
    }
    return path;
}

char *rk_debuginfod_take_problem(RkDebuginfod *client)
{
    if (!client)
        return NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&client->lock);
    return g_queue_pop_head(&client->problems);
}

#else

RkDebuginfod *rk_debuginfod_new(GError **error)
{
    g_set_error(
        error, G_FILE_ERROR, G_FILE_ERROR_NOSYS,
        "this Reckon was built without -debuginfod: install Debian's package libdebuginfod-dev, and build it again");
    return NULL;
}

void rk_debuginfod_free(G_GNUC_UNUSED RkDebuginfod *client)
{
}

static const char *fetch(G_GNUC_UNUSED RkDebuginfod *client, G_GNUC_UNUSED Kind kind,
                         G_GNUC_UNUSED const char *build_id, G_GNUC_UNUSED const char *source)
{
    return NULL;
}

char *rk_debuginfod_take_problem(G_GNUC_UNUSED RkDebuginfod *client)
{
    return NULL;
}

#endif

const char *rk_debuginfod_debug_file(RkDebuginfod *client, const char *build_id)
{
    return fetch(client, DEBUG_FILE, build_id, "");
}

const char *rk_debuginfod_program(RkDebuginfod *client, const char *build_id)
{
    return fetch(client, PROGRAM, build_id, "");
}

// The protocol has only absolute paths.
const char *rk_debuginfod_source(RkDebuginfod *client, const char *build_id, const char *path)
{
    return g_path_is_absolute(path) && !strstr(path, "/../") ? fetch(client, SOURCE, build_id, path) : NULL;
}
