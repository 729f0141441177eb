// What the agent knows of the process's descriptors. Forgetting one is always safe: the kernel is asked again at its
// next use. Any thread or signal handler may call these at any time, under RK_TRACE_DESCRIPTORS.
#pragma once

#include "collect/agent/io/describe.h"
#include "collect/shared/wakeup_records.h"

// All zero for a descriptor that is not open.
typedef struct {
    uint64_t opening; // unique in the recording
    uint64_t name;
} RkIoFile;

// Makes no system call for a descriptor that is in steady use. If it makes any, it moves `now` past them.
RkIoFile rk_descriptor_find(int fd, int64_t *now);

// The same, for one that may be closed unseen. If it is not known, it stays so, and has no `opening`.
RkIoFile rk_descriptor_peek(int fd, int64_t *now);

// What `describe` has said of this opening, once it has set `is_known`.
RkChannelKeys rk_descriptor_channel(int fd, RkChannelKeys (*describe)(int fd, uint64_t opening));
bool rk_descriptor_has_channel(int fd);

// Makes the next look-up ask the kernel.
void rk_descriptor_distrust(int fd);

// `path` may be NULL.
RkIoFile rk_descriptor_opened(int fd, RkIoOrigin origin, const char *path, int64_t now);

// For a socket that has a new address. With a `name` of 0 it gets that of its own.
RkIoFile rk_descriptor_rename(int fd, uint64_t name, int64_t now);

void rk_descriptor_copy(int from, int to);

// These two may be called even without RK_TRACE_DESCRIPTORS.
void rk_descriptor_forget(int fd);
void rk_descriptors_forget(unsigned first, unsigned last);
