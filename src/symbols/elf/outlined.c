#include "symbols/elf/outlined.h"

#include <string.h>

// A body lies next to its parent, unless that has been inlined or is a template.
enum { NEAR = 8 << 10, FARTHEST = 2 << 20, WIDENING = 16 };

static const struct {
    const char *suffix;
    const char *role;
} kinds[] = {
    {"._omp_fn", "body"},
    {".omp_outlined", "body"},
    {".omp_task_entry", "task"},
    {"._omp_cpyfn", "task copy"},
    {".omp.reduction", "reduction"},
    {".omp_combiner", "combiner"},
    {".omp_initializer", "initializer"},
};

static size_t kind_at(const char *text)
{
    size_t kind = 0;
    while (kind < G_N_ELEMENTS(kinds) && !g_str_has_prefix(text, kinds[kind].suffix))
        kind++;
    return kind;
}

const char *rk_outlined_suffix(const char *symbol)
{
    for (const char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.'))
        if (kind_at(dot) < G_N_ELEMENTS(kinds))
            return dot;
    return NULL;
}

char *rk_outlined_label(const char *suffix)
{
    const char *number = strrchr(suffix, '.') + 1;
    bool is_numbered = g_ascii_isdigit(*number);
    return g_strdup_printf("[OpenMP %s%s%s%s]", strstr(suffix, "_debug__") ? "inner " : "", kinds[kind_at(suffix)].role,
                           is_numbered ? " " : "", is_numbered ? number : "");
}

// Whether the four bytes at `word`, which lie at `address`, lead to `target`. `before` bytes precede them.
typedef bool Refers(const uint8_t *word, size_t before, uint64_t address, uint64_t target);

static int32_t read_word(const uint8_t *bytes)
{
    int32_t word;
    memcpy(&word, bytes, sizeof word);
    return GINT32_FROM_LE(word);
}

// By lea, call or mov.
static bool refers_on_x86_64(const uint8_t *word, size_t before, uint64_t address, uint64_t target)
{
    int32_t operand = read_word(word);
    if (before >= 2 && address + sizeof operand + operand == target)
        return (word[-2] == 0x8d && (word[-1] & 0xc7) == 0x05) || word[-1] == 0xe8;
    return before >= 1 && (uint32_t)operand == target && (word[-1] & 0xf8) == 0xb8;
}

static int64_t adr_operand(uint32_t instruction)
{
    return (int32_t)(instruction << 8 & 0xffffe000U) / (1 << 11) + (int32_t)(instruction >> 29 & 3);
}

// By bl, adr, or an add that follows an adrp.
static bool refers_on_aarch64(const uint8_t *word, size_t before, uint64_t address, uint64_t target)
{
    enum { PAGE = 4096, FARTHEST_ADRP = 256 };
    uint32_t instruction = read_word(word);
    if (address % sizeof instruction != 0)
        return false;
    if (instruction >> 26 == 0x25)
        return address + (int32_t)(instruction << 6) / (1 << 4) == target;
    if ((instruction & 0x9f000000) == 0x10000000)
        return address + adr_operand(instruction) == target;
    if (instruction >> 10 != (0x91000000 >> 10 | target % PAGE))
        return false;
    for (size_t back = sizeof instruction; back <= MIN(before, FARTHEST_ADRP); back += sizeof instruction) {
        uint32_t earlier = read_word(word - back);
        if ((earlier & 0x9f00001f) == (0x90000000 | (instruction >> 5 & 31)))
            return (address - back) / PAGE + adr_operand(earlier) == target / PAGE;
    }
    return false;
}

static uint64_t search(const RkElfFile *file, uint64_t from, uint64_t to, uint64_t target)
{
    Refers *refers = file->header.e_machine == EM_AARCH64 ? refers_on_aarch64 : refers_on_x86_64;
    g_autoptr(GBytes) code = from < to ? rk_elf_file_copy(file, from, to - from) : NULL;
    size_t size = 0;
    const uint8_t *bytes = code ? g_bytes_get_data(code, &size) : NULL;
    for (size_t step = 0; step + sizeof(int32_t) <= size; step++) {
        size_t at = from < target ? size - sizeof(int32_t) - step : step;
        if (refers(bytes + at, at, from + at, target))
            return from + at;
    }
    return 0;
}

uint64_t rk_outlined_find_user(const RkElfFile *file, uint64_t start, uint64_t end)
{
    const RkRange *section = rk_elf_file_has_code(file) ? rk_range_map_find(file->code, start) : NULL;
    uint64_t user = 0;
    for (uint64_t reach = NEAR; section && !user && reach <= FARTHEST; reach *= WIDENING)
        user = search(file, start - MIN(reach, start - section->start), start, start)
                   ?: search(file, end, MIN(end + reach, section->end), start);
    return user;
}
