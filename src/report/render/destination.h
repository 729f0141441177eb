// What the name of an output leads to, once its symbolic links are followed.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    RK_DESTINATION_FILE,       // a regular one, which need not exist yet
    RK_DESTINATION_DESCRIPTOR, // one that is open already: "-", /dev/stderr, /dev/fd/3
    RK_DESTINATION_STREAM,     // a FIFO or a device
} RkDestinationKind;

typedef struct {
    RkDestinationKind kind;
    char *name;       // as the user knows it
    GPtrArray *links; // the absolute paths that lead from the name to the file, both included
    const char *path; // the last of those
    int descriptor;
} RkDestination;

// Fails if it cannot be written. Opens nothing.
RkDestination *rk_destination_new(const char *name, GError **error);
void rk_destination_free(RkDestination *destination);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkDestination, rk_destination_free)

// Says that it cannot be written, for the reason in `errno`.
bool rk_destination_fail(const RkDestination *destination, GError **error);
