// A program may delete a library, or close its memfd, as soon as it is loaded, and no one can open the file after that.
// So `collect` is told of a library before its constructors run, and not only once it is in a stack.
#include "collect/agent/base/connection.h"
#include "collect/agent/process/process_calls.h"
#include "collect/agent/stacks/own_stack.h"
#include "collect/agent/threads/thread_pool.h"
#include "collect/agent/threads/traced_call.h"
#include "collect/shared/preload.h"

#include <fcntl.h>
#include <sys/stat.h>

// The program waits for `collect` to open a file only if it is younger than this.
#define FLEETING_AGE (RK_SECOND * 60 * 60 * 24)

static bool is_installed(const char *path)
{
    return rk_after_prefix(path, "/usr/") || rk_after_prefix(path, "/lib/") || rk_after_prefix(path, "/lib64/");
}

static uint64_t identify_file(const struct stat *status, const RkKnownObject *object)
{
    uint64_t file = rk_split_mix(rk_split_mix(status->st_dev) + status->st_ino);
    return rk_split_mix(file + object->loaded.identity) + status->st_mtim.tv_nsec;
}

// What is loaded with a program is fleeting if the recorded command has made it, as a configure script does its probes.
static void secure_file(RkAgentThread *thread, void *address)
{
    rk_begin_walk(thread);
    RkKnownObject *object = rk_known_object(thread, (uint64_t)address);
    struct stat status = {0};
    if (!object || RK_SYSCALL(newfstatat, AT_FDCWD, rk_object_path(thread, object), &status, 0) != 0)
        return;
    int64_t changed = status.st_ctim.tv_sec * RK_SECOND + status.st_ctim.tv_nsec;
    uint64_t identity = identify_file(&status, object);
    _Atomic uint64_t *secured = &rk_shared->secured_files[identity % RK_SECURED_FILES];
    if ((object->is_permanent && changed <= rk_shared->start_date) || *secured == identity)
        return;
    rk_announce_object(thread, object, rk_now());
    if (changed < rk_shared->start_date - FLEETING_AGE || rk_ring_flush(thread))
        *secured = identity;
}

// For gprof's sake, the `_init` of every object calls this function if there is one.
RK_EXPORT void __gmon_start__(void);
RK_EXPORT void __gmon_start__(void)
{
    void *caller = __builtin_return_address(0);
    struct dl_find_object found;
    if (rk_traces(RK_TRACE_HEAP) && _dl_find_object(caller, &found) == 0 &&
        !rk_is_permanent_object(found.dlfo_link_map))
        rk_heap_meet_object(found.dlfo_link_map);
    if (!rk_current_thread() || !rk_recorder_lives() || _dl_find_object(caller, &found) != 0 ||
        is_installed(*found.dlfo_link_map->l_name ? found.dlfo_link_map->l_name : rk_program_path))
        return;
    uint64_t mask = rk_block_signals();
    RkAgentThread *holder = rk_hold_ring();
    if (holder)
        rk_call_on_work_stack(secure_file, holder, caller);
    rk_release_ring(holder);
    rk_restore_signals(mask);
}
