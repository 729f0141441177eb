// The agent has no GLib, and may not call libc's converters in a signal handler.
#pragma once

#include <stdint.h>

// Writes at most 4 bytes, and returns their end.
static inline char *rk_append_utf8(char *text, uint32_t character)
{
    int more = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    *text++ = (char)(more ? 0xff80 >> more | character >> 6 * more : character);
    while (more-- > 0)
        *text++ = (char)(0x80 | (character >> 6 * more & 0x3f));
    return text;
}
