// ThreadSanitizer makes its own system calls, and clang links it into the program, so no wrapper can catch its reports.
// It is told to write them to a log, named by RkShared.race_logs, a number, a dot and the process's id.
#pragma once

#include "collect/shared/protocol.h"

#define RK_TSAN_VARIABLE "TSAN_OPTIONS="

// What the agent may add to the user's options.
enum { RK_TSAN_OPTIONS_ROOM = RK_MAX_LOG_PREFIX + 256 };

// Each thread sends one as it starts. That of a process's first thread has the path of the program.
typedef struct {
    RkRecord header;
    uint64_t log;
    char program[];
} RkRaceRecord;
