// libFuzzer's own changes are to bytes, and seldom make the numbers at which arithmetic goes wrong.
#include "fuzz/fuzz.h"

#include <inttypes.h>

static uint64_t edge_near(uint64_t old, GRand *random)
{
    static const unsigned powers[] = {0, 1, 3, 7, 8, 15, 16, 24, 31, 32, 40, 48, 62, 63, 63, 63};
    uint64_t power = UINT64_C(1) << powers[g_rand_int_range(random, 0, G_N_ELEMENTS(powers))];
    const uint64_t edges[] = {0, old + 1, old - 1, -old, power, power - 1, -power, g_rand_int_range(random, 0, 16)};
    return edges[g_rand_int_range(random, 0, G_N_ELEMENTS(edges))];
}

// Changes the first number from `start` on.
static size_t change_decimal(uint8_t *data, size_t size, size_t room, size_t start, GRand *random)
{
    while (start < size && !g_ascii_isdigit(data[start]))
        start++;
    while (start > 0 && (g_ascii_isdigit(data[start - 1]) || data[start - 1] == '-'))
        start--;
    g_autoptr(GString) text = g_string_new_len((const char *)data, size);
    char *end;
    uint64_t old = g_ascii_strtoll(text->str + start, &end, 10);
    g_autofree char *number = g_strdup_printf("%" PRId64, (int64_t)edge_near(old, random));
    g_string_insert(g_string_erase(text, start, end - text->str - start), start, number);
    size = MIN(text->len, room);
    memcpy(data, text->str, size);
    return size;
}

// A short line is as likely as a long one, so a table of one row gets its turn.
size_t mutate_decimal(uint8_t *data, size_t size, size_t room, GRand *random)
{
    size_t place = 0;
    for (size_t start = 0, end, lines = 0; start < size; start = end + 1) {
        const uint8_t *line_end = memchr(data + start, '\n', size - start);
        end = line_end ? (size_t)(line_end - data) : size;
        if (end > start && g_rand_int_range(random, 0, ++lines) == 0)
            place = g_rand_int_range(random, start, end);
    }
    return change_decimal(data, size, room, place, random);
}

// Binary files have texts too, and gprofng's are XML.
size_t mutate_word(uint8_t *data, size_t size, size_t room, GRand *random)
{
    size_t width = 1 << g_rand_int_range(random, 1, 4), start = g_rand_int_range(random, 0, size);
    if (start + 1 < size && g_ascii_isprint(data[start]) && g_ascii_isprint(data[start + 1]))
        return change_decimal(data, size, room, start, random);
    start -= start % MIN(width, sizeof(uint32_t));
    width = MIN(width, size - start);
    uint64_t word = 0;
    memcpy(&word, data + start, width);
    word = edge_near(word, random);
    memcpy(data + start, &word, width);
    return size;
}
