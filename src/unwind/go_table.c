#include "unwind/go_table.h"

#include "unwind/binary_search.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

// The header's words. From NAMES on they are the offsets of the table's parts.
enum { MAGIC, FUNCTION_COUNT, FILE_COUNT, CODE_START, NAMES, UNITS, FILES, VALUES, FUNCTIONS };

// A function's fields of 4 bytes. Go 1.20 has one more before the last, whose second byte holds the flags.
enum { NAME = 1, FRAME_SIZES = 4, FILE_NUMBERS, LINES, UNIT = 8, KIND };

// The words of runtime.moduledata.
enum { MODULE_TABLE, MODULE_NAMES, MODULE_CODE = 22 };

enum { WORD = 8, FIELD = 4, IS_TOP_FRAME = 1, WRITES_SP = 2 };

static RkBytes from(RkBytes bytes, uint64_t offset)
{
    rk_bytes_take(&bytes, offset);
    return bytes;
}

static uint64_t number_at(RkBytes bytes, uint64_t index, size_t size)
{
    bytes = from(bytes, index * size);
    return rk_bytes_unsigned(&bytes, size);
}

static RkBytes part(RkBytes table, unsigned word)
{
    return from(table, number_at(table, word, WORD));
}

static const char *text_at(RkBytes bytes, uint64_t offset)
{
    bytes = from(bytes, offset);
    const char *text = (const char *)bytes.at;
    while (rk_bytes_unsigned(&bytes, 1)) {
    }
    return bytes.failed ? NULL : text;
}

static bool is_table(RkBytes table)
{
    uint64_t magic = number_at(table, MAGIC, FIELD);
    return magic == MAGIC_1_18 || magic == MAGIC_1_20;
}

// Some linkers leave a pointer in a file as 0, and its value in the relocation alone.
static RkBytes find_relocations(const RkImage *image)
{
    uint64_t start = 0, size = 0;
    RkBytes entries = image->dynamic && !image->bias ? rk_image_bytes(image, image->dynamic) : (RkBytes){0};
    for (uint64_t tag; (tag = rk_bytes_u64(&entries)) != DT_NULL;) {
        uint64_t value = rk_bytes_u64(&entries);
        start = tag == DT_RELA ? value : start;
        size = tag == DT_RELASZ ? value : size;
    }
    RkBytes segment = rk_image_bytes(image, start);
    return rk_bytes_take(&segment, size);
}

static uint64_t pointer_at(const RkImage *image, uint64_t address)
{
    uint64_t pointer = number_at(rk_image_bytes(image, address), 0, WORD);
    for (RkBytes list = find_relocations(image); !pointer && rk_bytes_remain(&list);) {
        RkBytes relocation = rk_bytes_take(&list, sizeof(Elf64_Rela));
        pointer = number_at(relocation, 0, WORD) == address ? number_at(relocation, 2, WORD) : 0;
    }
    return pointer - image->bias;
}

// `table` is what the word at `module` points to.
static bool try_module(RkImage *image, uint64_t module, uint64_t table)
{
    RkBytes header = rk_image_bytes(image, table);
    if (!is_table(header) ||
        pointer_at(image, module + (uint64_t)MODULE_NAMES * WORD) != table + number_at(header, NAMES, WORD))
        return false;
    image->go_table = table;
    image->go_code = pointer_at(image, module + (uint64_t)MODULE_CODE * WORD);
    return true;
}

// The module is among the last variables.
void rk_go_locate(RkImage *image)
{
    for (size_t i = image->segment_count; i-- > 0;) {
        const RkSegment *segment = &image->segments[i];
        for (uint64_t at = (segment->address + segment->size) / WORD * WORD; at >= segment->address + WORD; at -= WORD)
            if (try_module(image, at - WORD, number_at(rk_image_bytes(image, at - WORD), 0, WORD) - image->bias))
                return;
    }
    for (RkBytes list = find_relocations(image); rk_bytes_remain(&list);) {
        RkBytes relocation = rk_bytes_take(&list, sizeof(Elf64_Rela));
        if (try_module(image, number_at(relocation, 0, WORD), number_at(relocation, 2, WORD)))
            return;
    }
}

bool rk_go_find(RkBytes table, uint64_t code, uint64_t address, RkGoFunction *function)
{
    uint64_t magic = number_at(table, MAGIC, FIELD);
    if (!is_table(table))
        return false;
    // Each function has its start and the offset of its fields, and one more start follows the last.
    RkBytes index = part(table, FUNCTIONS);
    uint64_t count = (uint32_t)number_at(table, FUNCTION_COUNT, WORD), offset = address - code;
    if (offset < number_at(index, 0, FIELD) || offset >= number_at(index, 2 * count, FIELD))
        return false;
    size_t high = RK_PARTITION_POINT(i, count, i == 0 || number_at(index, 2 * i, FIELD) <= offset), low = high - 1;
    RkBytes fields = from(index, number_at(index, 2 * low + 1, FIELD));
    uint64_t flags = number_at(fields, KIND + (magic == MAGIC_1_20), FIELD) >> 8;
    *function = (RkGoFunction){.start = code + number_at(index, 2 * low, FIELD),
                               .end = code + number_at(index, 2 * high, FIELD),
                               .name = text_at(part(table, NAMES), number_at(fields, NAME, FIELD)),
                               .is_outermost = flags & (IS_TOP_FRAME | WRITES_SP),
                               .table = table,
                               .frame_sizes = number_at(fields, FRAME_SIZES, FIELD),
                               .files = number_at(fields, FILE_NUMBERS, FIELD),
                               .lines = number_at(fields, LINES, FIELD),
                               .unit = number_at(fields, UNIT, FIELD)};
    return function->name && !fields.failed;
}

// A list of values is pairs of a change, in zigzag form, and the length of the code for which the result holds.
static int64_t value_at(const RkGoFunction *function, uint32_t list, uint64_t address)
{
    RkBytes bytes = from(part(function->table, VALUES), list);
    uint32_t value = -1;
    for (uint64_t end = function->start; list && rk_bytes_remain(&bytes);) {
        uint32_t change = rk_bytes_uleb(&bytes);
        if (change == 0 && end != function->start)
            break;
        value += change >> 1 ^ -(change & 1);
        end += rk_bytes_uleb(&bytes);
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

int64_t rk_go_frame_size(const RkGoFunction *function, uint64_t address)
{
    return value_at(function, function->frame_sizes, address);
}

uint32_t rk_go_line(const RkGoFunction *function, uint64_t address, const char **file)
{
    int64_t number = value_at(function, function->files, address), line = value_at(function, function->lines, address);
    *file = number < 0 ? NULL
                       : text_at(part(function->table, FILES),
                                 number_at(part(function->table, UNITS), function->unit + number, FIELD));
    return *file && line > 0 ? line : 0;
}
