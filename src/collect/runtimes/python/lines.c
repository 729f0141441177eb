// Decodes a code object's table of lines, as CPython's Objects/lnotab_notes.txt and InternalDocs/code_objects.md
// describe it.
#include "collect/runtimes/python/python.h"

typedef struct {
    RkVmMemory *memory;
    uint64_t at, end;
} Table;

static bool has_more(const Table *table)
{
    return table->at < table->end && !table->memory->has_failed;
}

static uint8_t take(Table *table)
{
    return has_more(table) ? rk_vm_byte(table->memory, table->at++) : 0;
}

// 3.9: pairs of steps, in bytes and in lines, to the start of each line.
static int64_t line_by_starts(Table *table, int64_t line, int64_t offset)
{
    while (has_more(table) && (offset -= take(table)) >= 0)
        line += (int8_t)take(table);
    return line;
}

// 3.10: pairs of a range's length and the step to its line.
static int64_t line_by_ranges(Table *table, int64_t line, int64_t offset)
{
    while (has_more(table)) {
        offset -= take(table);
        int8_t step = (int8_t)take(table);
        line += step == INT8_MIN ? 0 : step;
        if (offset < 0)
            return step == INT8_MIN ? 0 : line;
    }
    return 0;
}

static int64_t take_signed_varint(Table *table)
{
    uint64_t value = 0;
    for (uint8_t shift = 0, byte = 0x40; (byte & 0x40) && shift < 36; shift += 6)
        value |= (uint64_t)((byte = take(table)) & 0x3f) << shift;
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

// From 3.11 on: only an entry's first byte has the top bit, above its form and its length in instructions.
static int64_t line_by_locations(Table *table, int64_t line, int64_t offset)
{
    enum { ONE_LINE = 10, NO_COLUMNS = 13, LONG_FORM, NO_LOCATION };
    while (has_more(table)) {
        uint8_t head = take(table), form = head >> 3 & 0xf;
        if (!(head & 0x80))
            continue;
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += take_signed_varint(table);
        else if (form >= ONE_LINE && form < NO_COLUMNS)
            line += form - ONE_LINE;
        if ((offset -= INT64_C(2) * ((head & 7) + 1)) < 0)
            return form == NO_LOCATION ? 0 : line;
    }
    return 0;
}

uint32_t rk_python_line(const RkPython *python, RkVmMemory *memory, uint64_t code, int64_t offset)
{
    uint64_t bytes = rk_vm_word(memory, code + python->layout.code.linetable), start = bytes + RK_PY_BYTES_DATA;
    Table table = {memory, start, start + rk_vm_word(memory, bytes + RK_PY_OB_SIZE)};
    int64_t first = rk_vm_int(memory, code + python->layout.code.firstlineno);
    int64_t line = offset < 0                   ? first
                   : python->layout.minor == 9  ? line_by_starts(&table, first, offset)
                   : python->layout.minor == 10 ? line_by_ranges(&table, first, offset)
                                                : line_by_locations(&table, first, offset);
    return line > 0 && line <= UINT32_MAX ? line : 0;
}
