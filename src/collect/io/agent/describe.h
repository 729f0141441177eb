// Asks the kernel what a descriptor is, and tells `collect`. Each function returns the key of the name that it has
// sent, in a record of the given time.
#pragma once

#include "collect/io/protocol.h"

#include <sys/socket.h>
#include <sys/stat.h>

typedef enum {
    RK_FOUND_OPEN, // inherited, or opened past the wrappers
    RK_SEEN_OPENED,
    RK_SERVING, // a socket that is known by its own address, not by its many peers'
} RkIoOrigin;

// `path` is the name that it was opened by, or NULL. It serves where /proc does not.
uint64_t rk_describe_descriptor(int fd, const struct stat *status, RkIoOrigin origin, const char *path, int64_t time);
uint64_t rk_describe_peer(int fd, const struct sockaddr *address, socklen_t size, int64_t time);
uint64_t rk_describe_text(const char *text, int64_t time);
