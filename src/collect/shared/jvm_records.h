// What the agent learns from a Java machine.
#pragma once

#include "collect/shared/protocol.h"

// Longer names of methods are cut.
enum { RK_LONGEST_METHOD_NAME = 2047 };

typedef enum {
    RK_JVM_STARTED,       // `size` is 1 if its frames can be read
    RK_JVM_COLLECTED,     // the program has stood still for `size` nanoseconds
    RK_JVM_CODE_LOADED,   // `size` bytes at `address`, with a name
    RK_JVM_CODE_UNLOADED, // the code at `address`
} RkJvmEvent;

typedef struct {
    RkRecord header;
    uint64_t event; // RkJvmEvent
    uint64_t address;
    uint64_t size;
    char name[];
} RkJvmRecord;
