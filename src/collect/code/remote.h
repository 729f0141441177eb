// Walks the stack of a blocked thread from outside its process.
#pragma once

#include "collect/base/procfs.h"
#include "collect/code/vm_reader.h"

// One process image's memory and mappings.
typedef struct RkRemote RkRemote;

// The stack that was walked last. One serves all processes.
typedef struct RkRemoteWalk RkRemoteWalk;

RkRemote *rk_remote_new(pid_t pid);
void rk_remote_free(RkRemote *remote);

// Whether the process has run another program since the first walk.
bool rk_remote_is_stale(const RkRemote *remote);

// The virtual machines that have been met in the process.
RkVms *rk_remote_vms(RkRemote *remote);

// Opens the memory if need be. `sp` is any address in use there.
RkVmThread rk_remote_thread(RkRemote *remote, pid_t tid, uint64_t sp);

// Borrows `modules`.
RkRemoteWalk *rk_remote_walk_new(RkModules *modules);
void rk_remote_walk_free(RkRemoteWalk *walk);

// Copies the top of the stack. This is quick, so that the thread has little time to move.
bool rk_remote_snapshot(RkRemoteWalk *walk, RkRemote *remote, pid_t tid, const RkSyscallState *state);

typedef struct {
    const RkWalkFrame *frames; // outermost first
    size_t depth;
    const char *thread_name; // as a virtual machine has it, or ""
    bool read_more;          // than the snapshot, so the thread must not have moved until now
    bool is_mixed;           // it has a virtual machine's frames, which the stack pointer says nothing of
    bool worth_retry;        // it met code that was loaded too recently to be known
} RkRemoteStack;

// Walks from the last snapshot, which shows the thread as it has been since `since`. The result is valid until the
// next snapshot. `wrapper_frame` is the frame pointer of the wrapper that the thread is in, or 0.
RkRemoteStack rk_remote_walk(RkRemoteWalk *walk, int64_t since, uint64_t wrapper_frame);

// The module of one of its frames, or NULL.
RkModule *rk_remote_module(const RkRemoteWalk *walk, RkWalkFrame frame);

// The frame of an address in the process that was just walked.
RkWalkFrame rk_remote_frame(RkRemoteWalk *walk, uint64_t address);
