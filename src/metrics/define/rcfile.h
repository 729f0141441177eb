// An rc file or a script as lines of text.
#pragma once

#include <glib.h>

enum { RK_MAX_RC_BYTES = 4 << 20 };

// The file's text, without a byte-order mark. The caller frees it.
char *rk_rc_read_file(const char *path, GError **error);

// The same for a script, where "-" is standard input.
char *rk_rc_read_script(const char *path, GError **error);

typedef struct {
    const char *next;
    int line; // of `next`
} RkRcReader;

// Reads a line and those that continue it: as `written`, and `joined` into one without comments.
void rk_rc_read_line(RkRcReader *reader, GString *written, GString *joined);
