// Asks the kernel what a descriptor is, and tells `collect`. Each rk_describe_ function returns the key of the name
// that it has sent, in a record of the given time.
#pragma once

#include "collect/shared/io_records.h"

#include <sys/socket.h>

typedef enum {
    RK_FOUND_OPEN, // inherited, or opened past the wrappers
    RK_SEEN_OPENED,
    RK_SERVING, // a socket that is known by its own address, not by its many peers'
} RkIoOrigin;

typedef struct {
    uint64_t identity; // device and inode
    uint32_t mode;
    uint32_t links;
} RkIoStatus;

// False if the descriptor is not open. Sends nothing.
bool rk_read_status(int fd, RkIoStatus *status);

// Its link in /proc. False if that cannot be read, or does not fit. Sends nothing.
bool rk_read_link(int fd, char *path, size_t room);

// One of SOL_SOCKET that is an int; 0 on failure. Sends nothing.
int rk_socket_option(int fd, int name);

// `path` is the name that it was opened by, or NULL. It serves where /proc does not.
uint64_t rk_describe_descriptor(int fd, const RkIoStatus *status, RkIoOrigin origin, const char *path, int64_t time);
uint64_t rk_describe_peer(int fd, const struct sockaddr *address, socklen_t size, int64_t time);
uint64_t rk_describe_text(const char *text, int64_t time);
