// Reads little-endian and LEB128 numbers from untrusted bytes. A read past the end gives 0 and marks the cursor.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
} RkByteCursor;

static inline RkByteCursor rk_cursor(const void *bytes, size_t size)
{
    return (RkByteCursor){bytes, (const uint8_t *)bytes + size, false};
}

// Steps over the next `size` bytes, and returns a cursor on them.
static inline RkByteCursor rk_byte_cursor_take(RkByteCursor *cursor, uint64_t size)
{
    if (size > (uint64_t)(cursor->end - cursor->at)) {
        *cursor = (RkByteCursor){cursor->end, cursor->end, true};
        return *cursor;
    }
    cursor->at += size;
    return rk_cursor(cursor->at - size, size);
}

static inline uint64_t rk_byte_cursor_unsigned(RkByteCursor *cursor, size_t size)
{
    RkByteCursor bytes = rk_byte_cursor_take(cursor, size);
    uint64_t value = 0;
    while (bytes.end > bytes.at)
        value = value << 8 | *--bytes.end;
    return value;
}

static inline uint64_t rk_byte_cursor_leb128(RkByteCursor *cursor, bool is_signed)
{
    uint64_t value = 0, byte, shift = 0;
    do {
        byte = rk_byte_cursor_unsigned(cursor, 1);
        if (shift < 64)
            value |= (byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
}
