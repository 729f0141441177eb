// Which frames of a stack a report shows. Filters and definitions always see the whole stack.
#pragma once

#include "experiment/catalog/catalog.h"

typedef enum {
    RK_OBJECT_SHOWN,
    RK_OBJECT_HIDDEN, // a run of its frames is one frame, of its stand-in
    RK_OBJECT_API,    // a stack ends where the program calls it. The code that starts a thread is no such call
} RkObjectMode;

// A skipped frame is charged to its caller. A stack of nothing else keeps its outermost frame.
typedef struct {
    const bool *skipped;         // by function; or NULL
    const RkObjectMode *objects; // by object; or NULL
} RkVisibility;

// Leaves a frame out, as if it were skipped.
#define RK_NO_ROW UINT32_MAX

// Says which row a frame belongs to, counting from 0. It is asked once for each frame that is shown, in the catalog's
// order of sites, outermost first. For a hidden object, `frame` is of its stand-in, with no file or line, and `site`
// has the object and the address 0.
typedef uint32_t (*RkRowOfFrame)(const RkSite *site, const RkFrame *frame, void *data);
