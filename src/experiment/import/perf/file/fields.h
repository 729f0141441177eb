// Reads the fields of a record in turn. They are little-endian, and need not be aligned.
// A read past the end gives zeros and sets `failed`.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *at;
    size_t left;
    bool failed;
} RkFields;

static inline RkFields rk_fields(const void *bytes, size_t size)
{
    return (RkFields){bytes, size, false};
}

// Splits off the next `count` items of `size` bytes each.
static inline RkFields rk_fields_take(RkFields *fields, uint64_t count, size_t size)
{
    uint64_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > fields->left)
        return *fields = (RkFields){fields->at, 0, true};
    RkFields part = {fields->at, total, fields->failed};
    fields->at += total;
    fields->left -= total;
    return part;
}

static inline uint64_t rk_fields_number(RkFields *fields, size_t size)
{
    uint64_t value = 0;
    RkFields part = rk_fields_take(fields, 1, size);
    if (!part.failed)
        memcpy(&value, part.at, size);
    return GUINT64_FROM_LE(value);
}

static inline uint32_t rk_fields_u32(RkFields *fields)
{
    return rk_fields_number(fields, sizeof(uint32_t));
}

static inline uint64_t rk_fields_u64(RkFields *fields)
{
    return rk_fields_number(fields, sizeof(uint64_t));
}

// The text up to the next zero byte, borrowed. Does not move on.
static inline const char *rk_fields_text(RkFields *fields)
{
    fields->failed |= !fields->left || !memchr(fields->at, 0, fields->left);
    return fields->failed ? "" : (const char *)fields->at;
}

// A text that follows its length, borrowed.
static inline const char *rk_fields_string(RkFields *fields)
{
    RkFields string = rk_fields_take(fields, rk_fields_u32(fields), 1);
    const char *text = string.left ? rk_fields_text(&string) : "";
    fields->failed |= string.failed;
    return text;
}
