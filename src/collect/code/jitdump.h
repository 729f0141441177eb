// Reads the file jit-PID.dump, in which a runtime appends a record for each function that it generates or moves. It
// follows version 2 of the JITDUMP specification.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { RK_JITDUMP_NAME_SIZE = 4096 };

typedef struct {
    uint64_t start, size;
    uint64_t moved_from; // if not 0, the function has the name that it had there
    char name[RK_JITDUMP_NAME_SIZE];
} RkJitdumpCode;

// Starts as zeros.
typedef struct {
    off_t offset;
    const char *fault; // why the rest cannot be read, or NULL
} RkJitdump;

// False if no more has been written yet, or at a fault.
bool rk_jitdump_next(RkJitdump *dump, int fd, RkJitdumpCode *code);
