#include "report/html/block.h"

#include "report/render/figure.h"
#include "report/render/text.h"

#include <libdeflate.h>
#include <math.h>
#include <string.h>

// An even code is twice the number. These are followed by nothing, a code for the millionths, and eight bytes.
enum { UNDEFINED = 1, MILLIONTHS = 3, DOUBLE = 5 };

#define LARGEST_CODED 0x1p51

static void add_code(GByteArray *column, uint64_t code)
{
    uint8_t bytes[10], count = 0;
    for (; code >= 0x80; code >>= 7)
        bytes[count++] = (code & 0x7f) | 0x80;
    bytes[count++] = code;
    g_byte_array_append(column, bytes, count);
}

void rk_column_add(GByteArray *column, double number)
{
    double millionths = nearbyint(number * 1e6);
    if (number >= 0 && number < LARGEST_CODED && number == trunc(number)) {
        add_code(column, 2 * (uint64_t)number);
    } else if (isnan(number)) {
        add_code(column, UNDEFINED);
    } else if (number > 0 && millionths < LARGEST_CODED && millionths / 1e6 == number) {
        add_code(column, MILLIONTHS);
        add_code(column, (uint64_t)millionths);
    } else {
        uint64_t bits;
        memcpy(&bits, &number, sizeof bits);
        bits = GUINT64_TO_LE(bits);
        add_code(column, DOUBLE);
        g_byte_array_append(column, (const uint8_t *)&bits, sizeof bits);
    }
}

void rk_block_take_column(GByteArray *block, GByteArray *column)
{
    add_code(block, column->len);
    g_byte_array_append(block, column->data, column->len);
    g_byte_array_set_size(column, 0);
}

static GBytes *pack(const void *bytes, size_t size)
{
    // Higher levels take several times as long on columns of numbers, and gain next to nothing.
    enum { LEVEL = 4 };
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(LEVEL);
    size_t room = libdeflate_zlib_compress_bound(compressor, size);
    void *packed = g_malloc(room);
    size_t packed_size = libdeflate_zlib_compress(compressor, bytes, size, packed, room);
    libdeflate_free_compressor(compressor);
    return g_bytes_new_take(packed, packed_size);
}

GBytes *rk_block_pack(const GByteArray *block)
{
    return pack(block->data, block->len);
}

GBytes *rk_block_pack_json(json_object *value)
{
    size_t size;
    const char *text = json_object_to_json_string_length(value, JSON_C_TO_STRING_PLAIN, &size);
    return pack(text, size);
}

json_object *rk_json_text(const char *text)
{
    g_autofree char *harmless = rk_text_harmless(text ? text : "");
    return json_object_new_string(harmless);
}

json_object *rk_json_number(double number)
{
    return isfinite(number) ? json_object_new_double_s(number, rk_figure_exact(number).digits) : NULL;
}

json_object *rk_json_set(json_object *object, const char *key, json_object *value)
{
    json_object_object_add(object, key, value);
    return value;
}

json_object *rk_json_push(json_object *array, json_object *value)
{
    json_object_array_add(array, value);
    return value;
}
