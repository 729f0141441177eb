// Reads untrusted bytes in turn. Numbers are little-endian, and need not be aligned. A read past the end gives zeros,
// uses up the rest and sets `failed`, so one test after many reads is enough. It needs no library.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const uint8_t *at;
    const uint8_t *end;
    uint64_t address; // of `at`, for the bytes of an RkImage
    bool failed;
} RkBytes;

static inline RkBytes rk_bytes(const void *start, size_t size)
{
    return (RkBytes){start, size ? (const uint8_t *)start + size : start, 0, false};
}

static inline size_t rk_bytes_left(RkBytes bytes)
{
    return bytes.end - bytes.at;
}

static inline bool rk_bytes_remain(const RkBytes *bytes)
{
    return !bytes->failed && bytes->at < bytes->end;
}

// Splits off the next `size` bytes.
static inline RkBytes rk_bytes_take(RkBytes *bytes, uint64_t size)
{
    if (bytes->failed || size > rk_bytes_left(*bytes))
        return *bytes = (RkBytes){bytes->end, bytes->end, bytes->address, true};
    RkBytes part = {bytes->at, bytes->at + size, bytes->address, false};
    bytes->at += size;
    bytes->address += size;
    return part;
}

static inline RkBytes rk_bytes_take_array(RkBytes *bytes, uint64_t count, size_t item_size)
{
    uint64_t size;
    return rk_bytes_take(bytes, __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

// Of more than 8 bytes, it gives the low 8.
static inline uint64_t rk_bytes_unsigned(RkBytes *bytes, size_t size)
{
    RkBytes part = rk_bytes_take(bytes, size);
    uint64_t value = 0;
    if (part.failed)
        return 0;
    if (__builtin_constant_p(size) && size <= sizeof value) // one load, and no call
        __builtin_memcpy(&value, part.at, size);
    else
        while (part.end > part.at)
            value = value << 8 | *--part.end;
    return value;
}

static inline uint32_t rk_bytes_u32(RkBytes *bytes)
{
    return rk_bytes_unsigned(bytes, sizeof(uint32_t));
}

static inline uint64_t rk_bytes_u64(RkBytes *bytes)
{
    return rk_bytes_unsigned(bytes, sizeof(uint64_t));
}

static inline int64_t rk_extend_sign(uint64_t value, size_t bits)
{
    return bits >= 64 || bits == 0 ? (int64_t)value : (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static inline int64_t rk_bytes_signed(RkBytes *bytes, size_t size)
{
    return rk_extend_sign(rk_bytes_unsigned(bytes, size), 8 * size);
}

static inline uint64_t rk_bytes_uleb(RkBytes *bytes)
{
    uint64_t value = 0, byte = 0x80;
    for (size_t bits = 0; byte & 0x80; bits += 7) {
        byte = rk_bytes_unsigned(bytes, 1);
        value |= bits < 64 ? (byte & 0x7f) << bits : 0;
    }
    return value;
}

static inline int64_t rk_bytes_sleb(RkBytes *bytes)
{
    const uint8_t *start = bytes->at;
    uint64_t value = rk_bytes_uleb(bytes);
    return bytes->failed ? 0 : rk_extend_sign(value, 7 * (bytes->at - start));
}

// Steps over a text and its zero byte. The text is borrowed, or "" on failure.
static inline const char *rk_bytes_text(RkBytes *bytes)
{
    size_t length = 0;
    while (length < rk_bytes_left(*bytes) && bytes->at[length])
        length++;
    RkBytes text = rk_bytes_take(bytes, length + 1);
    return text.failed ? "" : (const char *)text.at;
}
