// stdio's own system calls pass by every wrapper, and putc_unlocked is not even a call. So it is met where it meets the
// kernel: in the tables of functions that glibc's file streams share. They are changed in place, because glibc refuses
// a table that lies anywhere else.
#pragma once

#include <stdbool.h>
#include <stdio.h>

// The end of such a table, which has been part of glibc's binary interface since 2.1.
typedef struct __attribute__((may_alias)) {
    ssize_t (*read)(FILE *, void *, ssize_t);
    ssize_t (*write)(FILE *, const void *, ssize_t);
    off64_t (*seek)(FILE *, off64_t, int);
    int (*close)(FILE *);
    int (*stat)(FILE *, void *);
} RkStreamSlots;

// Those of an ordinary file, as glibc has them.
extern RkStreamSlots rk_file_slots __attribute__((visibility("hidden")));

// Lets `divert` change each table. False if there is none, or if they cannot be changed. Only for the agent's start.
bool rk_divert_streams(void (*divert)(RkStreamSlots *slots));

// glibc's own, timed as calls of read and write.
ssize_t rk_read_stream(FILE *stream, void *data, ssize_t size);
ssize_t rk_write_stream(FILE *stream, const void *data, ssize_t size);
