// Tags: what a thread says of itself for a while, such as its region. The writer puts them on each of the thread's
// packets by the packet's time, so whatever makes packets knows nothing of them.
#pragma once

#include <stdint.h>

// Each is a property, stored only in those chunks in which it is not 0 throughout.
typedef enum { RK_TAG_REGION, RK_TAG_TICKET, RK_TAGS } RkTag;
#define RK_TAG_NAMES "REGION", "TICKET"

// The feature of a recording that has tags.
#define RK_TAGS_FEATURE "stamps"

typedef struct {
    int64_t values[RK_TAGS];
    uint32_t under; // the stack under which the thread's own are put, or 0
    uint32_t team;  // the stack that opened the parallel region in which it is a worker, or 0
} RkTags;

// Gives the stack that a packet is to have, from its own and its thread's `team`.
typedef uint32_t RkStackRewriter(void *data, uint32_t stack, uint32_t team);
