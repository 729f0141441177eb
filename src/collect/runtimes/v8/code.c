// From a point in a function to its place in the script, and to the functions that are inlined there.
#include "collect/runtimes/v8/v8.h"

enum {
    CODE_ALIGNMENT = 32,
    HEAP_PAGE_SIZE = 256 << 10,
    LONGEST_TABLE = 1 << 20,
    INLINING_SIZE = 16,   // a SourcePosition, and the index of a literal
    WIDENING_OPCODES = 2, // the first; each doubles the operands of the next bytecode once more
    WRAPPER_SHARED = 8,
    EXIT_SIZE = 4,
};

static uint64_t element(RkVmMemory *memory, uint64_t array, int64_t index)
{
    bool exists = array && index >= 0 && index < rk_v8_smi(memory, array + RK_V8_ARRAY_LENGTH);
    return exists ? rk_v8_field(memory, array, RK_V8_ARRAY_DATA + index * RK_V8_WORD) : 0;
}

// Searches backwards for the header of an InstructionStream. Only a word that points among the root maps is followed.
static uint64_t find_stream(const RkV8 *v8, RkVmMemory *memory, uint64_t pc)
{
    for (uint64_t start = pc - pc % CODE_ALIGNMENT; start % HEAP_PAGE_SIZE >= v8->stream_header;
         start -= CODE_ALIGNMENT) {
        uint64_t stream = start - v8->stream_header, map = rk_vm_word(memory, stream);
        if (memory->has_failed)
            break;
        if ((map ^ v8->root_map) < HEAP_PAGE_SIZE && rk_v8_type(memory, stream) == v8->stream_type)
            return stream;
    }
    return 0;
}

RkV8Code rk_v8_find_code(const RkV8 *v8, RkVmWalk *walk, uint64_t pc)
{
    RkVmMemory *memory = &walk->memory;
    uint64_t page = pc / RK_VM_PAGE_SIZE, *codeless = &walk->v8.codeless_pages[page % RK_V8_CODELESS_PAGES];
    if (!v8->root_map || *codeless == page)
        return (RkV8Code){0};
    bool had_failed = memory->has_failed;
    memory->has_failed = false;
    // The search may stray into pages that have been given back.
    if (walk->is_at_call)
        rk_vm_forget_pages(memory);
    uint64_t stream = find_stream(v8, memory, pc);
    if (!stream && rk_vm_word(memory, pc - pc % RK_V8_WORD) && !find_stream(v8, memory, pc | (RK_VM_PAGE_SIZE - 1)))
        *codeless = page;
    RkV8Code found = {stream, .start = stream + v8->stream_header};
    if (v8->version.stream_code)
        found.code = rk_v8_typed_field(memory, stream, v8->version.stream_code, v8->code_type);
    found.data = rk_v8_field(memory, found.code, v8->version.code_data);
    unsigned type = rk_v8_type(memory, found.data);
    if (type == v8->protected_array_type || type == v8->trusted_array_type) {
        uint64_t owner = element(memory, found.data, v8->version.owner_index);
        found.shared = rk_v8_type(memory, owner) == v8->shared_type
                           ? owner
                           : rk_v8_typed_field(memory, owner, WRAPPER_SHARED, v8->shared_type);
    }
    found = memory->has_failed || !found.code ? (RkV8Code){0} : found;
    memory->has_failed = had_failed;
    return found;
}

// What is left of a ByteArray.
typedef struct {
    uint64_t at, end;
} Table;

// V8 may not have made it, and then has another object there.
static Table open_table(const RkV8 *v8, RkVmMemory *memory, uint64_t object, uint64_t offset)
{
    uint64_t table = rk_v8_typed_field(memory, object, offset, v8->table_type);
    uint32_t size = table ? rk_v8_smi(memory, table + RK_V8_ARRAY_LENGTH) : 0;
    return (Table){table + RK_V8_ARRAY_DATA, table + RK_V8_ARRAY_DATA + (size < LONGEST_TABLE ? size : 0)};
}

// LEB128.
static uint64_t take_unsigned(RkVmMemory *memory, Table *table)
{
    uint64_t bits = 0;
    for (unsigned shift = 0, byte = 0x80; byte & 0x80 && shift < 64 && table->at < table->end; shift += 7) {
        byte = rk_vm_byte(memory, table->at++);
        bits |= (uint64_t)(byte & 0x7f) << shift;
    }
    return bits;
}

// The same in zigzag form.
static int64_t take_number(RkVmMemory *memory, Table *table)
{
    uint64_t bits = take_unsigned(memory, table);
    return (int64_t)(bits >> 1 ^ -(bits & 1));
}

// The table has pairs of changes: of the offset in the code, complemented unless a statement starts there, and of the
// SourcePosition. The offset starts at -1.
static uint64_t find_source_position(RkVmMemory *memory, Table table, uint64_t offset)
{
    uint64_t position = 0, reached = 0;
    while (table.at < table.end) {
        int64_t step = take_number(memory, &table);
        reached += step < 0 ? ~step : step;
        if (reached > offset + 1 || memory->has_failed)
            break;
        position += take_number(memory, &table);
    }
    return position;
}

static uint32_t read_unaligned(RkVmMemory *memory, uint64_t address, unsigned size)
{
    uint32_t value = 0;
    while (size-- > 0)
        value = value << 8 | rk_vm_byte(memory, address + size);
    return value;
}

// Optimized code ends in a row of `call *offset(%r13)`, each of which leaves for the interpreter.
static bool is_exit(RkVmMemory *memory, uint64_t address)
{
    return read_unaligned(memory, address, EXIT_SIZE - 1) == 0x55ff41;
}

// When V8 gives code up, its calls return to their exits. The table of safepoints, which follows those, says which call
// an exit is for: an entry starts with the return address, a number, and the exit plus 1. Returns 0 if none does.
static uint64_t find_return_address(const RkV8 *v8, RkVmMemory *memory, RkV8Code code, uint64_t exit)
{
    enum { TURBOFAN_HEADER = 8, MAGLEV_HEADER = 16, MOST_SAFEPOINTS = 1 << 16 };
    uint64_t table = exit;
    while (is_exit(memory, table))
        table += EXIT_SIZE;
    table += -table % sizeof(int32_t);
    uint64_t fields = table + v8->version.safepoint_count;
    uint32_t count = rk_vm_int(memory, fields), sizes = rk_vm_int(memory, fields + sizeof(int32_t));
    unsigned registers = sizes >> 1 & 7, width = sizes >> 4 & 7, number = sizes >> 7 & 7;
    for (unsigned is_maglev = 0; is_maglev <= 1 && count < MOST_SAFEPOINTS && width <= sizeof(int32_t); is_maglev++) {
        uint64_t at = is_maglev ? table + MAGLEV_HEADER : fields + TURBOFAN_HEADER;
        for (uint32_t i = 0; i < count && !memory->has_failed; i++, at += 2 * width + number + registers + is_maglev)
            if (read_unaligned(memory, at + width + number, width) == exit - code.start + 1)
                return code.start + read_unaligned(memory, at, width);
    }
    return 0;
}

static uint64_t find_optimized_position(const RkV8 *v8, RkVmMemory *memory, RkV8Code code, uint64_t pc)
{
    if (is_exit(memory, pc + 1))
        pc = find_return_address(v8, memory, code, pc + 1) - 1;
    Table table = open_table(v8, memory, code.code, v8->version.code_table);
    return pc == UINT64_MAX ? 0 : find_source_position(memory, table, pc - code.start);
}

// A SourcePosition has a bit for positions in V8's own source, then these two, each plus 1.

static int32_t script_offset(uint64_t position)
{
    return position & 1 ? -1 : (int32_t)(position >> 1 & 0x3fffffff) - 1;
}

static int32_t inlining_id(uint64_t position)
{
    return (int32_t)(position >> 31 & 0xffff) - 1;
}

// The table of baseline code has the length of its prologue, and then that of the instructions for each bytecode.
// Returns the bytecode's offset, or -1.
static int64_t find_bytecode(const RkV8 *v8, RkVmMemory *memory, RkV8Code code, uint64_t pc)
{
    Table table = open_table(v8, memory, code.code, v8->version.code_table);
    uint64_t end = code.start + take_unsigned(memory, &table), bytecodes = code.data + v8->bytecode_header;
    for (int64_t offset = 0; pc >= end && table.at < table.end && !memory->has_failed;) {
        end += take_unsigned(memory, &table);
        if (pc < end)
            return offset;
        unsigned opcode = rk_vm_byte(memory, bytecodes + offset), width = opcode < WIDENING_OPCODES ? opcode + 1 : 0;
        if (width)
            opcode = rk_vm_byte(memory, bytecodes + ++offset);
        if (opcode >= v8->opcode_count)
            break;
        offset += v8->bytecode_sizes[width * v8->opcode_count + opcode];
    }
    return -1;
}

static int32_t find_unoptimized_position(const RkV8 *v8, RkVmMemory *memory, uint64_t shared, uint64_t point,
                                         RkV8Code code)
{
    uint64_t bytecode = rk_v8_bytecode(v8, memory, shared);
    int64_t offset = point & RK_V8_INTERPRETED ? (int64_t)(uint32_t)point + RK_V8_HEAP_TAG - v8->bytecode_header
                     : bytecode && code.data == bytecode ? find_bytecode(v8, memory, code, point)
                                                         : -1;
    Table table = open_table(v8, memory, bytecode, v8->version.bytecode_table);
    return offset < 0 ? -1 : script_offset(find_source_position(memory, table, offset));
}

size_t rk_v8_find_places(const RkV8 *v8, RkVmWalk *walk, uint64_t shared, uint64_t point,
                         RkV8Place places[RK_V8_MOST_INLINED])
{
    RkVmMemory *memory = &walk->memory;
    RkV8Code code = point && !(point & RK_V8_INTERPRETED) ? rk_v8_find_code(v8, walk, point) : (RkV8Code){0};
    if (code.shared != shared) {
        places[0] = (RkV8Place){shared, find_unoptimized_position(v8, memory, shared, point, code)};
        return 1;
    }
    uint64_t position = find_optimized_position(v8, memory, code, point);
    size_t count = 0;
    for (size_t depth = 1; inlining_id(position) >= 0; depth++) {
        uint64_t inlinings = element(memory, code.data, v8->version.inlinings_index);
        uint64_t inlining = inlinings + RK_V8_ARRAY_DATA + (uint64_t)inlining_id(position) * INLINING_SIZE;
        int32_t literal = rk_vm_int(memory, inlining + RK_V8_WORD);
        uint64_t inlined =
            literal < 0 ? shared : element(memory, element(memory, code.data, v8->version.literals_index), literal);
        if (rk_v8_type(memory, inlined) != v8->shared_type || depth == RK_V8_MOST_INLINED) {
            places[0] = (RkV8Place){shared, -1};
            return 1;
        }
        if (rk_v8_script(v8, memory, inlined))
            places[count++] = (RkV8Place){inlined, script_offset(position)};
        position = rk_vm_word(memory, inlining);
    }
    places[count] = (RkV8Place){shared, script_offset(position)};
    return count + 1;
}
