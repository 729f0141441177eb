#include "symbols/dwarf/line_table.h"

#include "unwind/binary_search.h"

#include <dwarf.h>
#include <string.h>

struct RkLineTable {
    GPtrArray *sequences; // each an array of RkLine, by address
    RkRangeMap *by_address;
};

// The state machine of DWARF 5, section 6.2, with only the registers that we need.
typedef struct {
    RkBytes program;
    uint8_t instruction_size;
    int8_t line_base;
    uint8_t line_range;
    uint8_t opcode_base;
    const uint8_t *operand_counts; // of the standard opcodes, from 1
    uint8_t offset_size;
    uint8_t version;
    RkBytes entries; // the tables of folders and files
    RkLine row;
    GArray *sequence;
} Machine;

static const RkLine first_row = {.file = 1, .line = 1};

static bool read_header(RkBytes section, uint64_t offset, Machine *machine)
{
    rk_bytes_take(&section, offset);
    uint64_t length = rk_bytes_unsigned(&section, 4);
    bool is_64_bit = length == UINT32_MAX;
    RkBytes unit = rk_bytes_take(&section, is_64_bit ? rk_bytes_unsigned(&section, 8) : length);
    uint64_t version = rk_bytes_unsigned(&unit, 2);
    if (version >= 5)
        rk_bytes_take(&unit, 2); // address_size, segment_selector_size
    RkBytes header = rk_bytes_take(&unit, rk_bytes_unsigned(&unit, is_64_bit ? 8 : 4));
    machine->program = unit;
    machine->instruction_size = rk_bytes_unsigned(&header, 1);
    rk_bytes_take(&header, version >= 4 ? 2 : 1); // maximum_operations_per_instruction, default_is_stmt
    machine->line_base = (int8_t)rk_bytes_unsigned(&header, 1);
    machine->line_range = rk_bytes_unsigned(&header, 1);
    machine->opcode_base = rk_bytes_unsigned(&header, 1);
    machine->operand_counts = rk_bytes_take(&header, machine->opcode_base - 1).at;
    machine->offset_size = is_64_bit ? 8 : 4;
    machine->version = version;
    machine->entries = header;
    return !header.failed && version >= 2 && version <= 5 && machine->line_range > 0;
}

// Of several rows at one address, the last describes the instruction.
static void add_row(Machine *machine)
{
    GArray *rows = machine->sequence;
    RkLine *last = rows->len ? &g_array_index(rows, RkLine, rows->len - 1) : NULL;
    if (last && last->address == machine->row.address)
        *last = machine->row;
    else
        g_array_append_val(rows, machine->row);
}

static void end_sequence(Machine *machine, RkLineTable *table, RkRangeMap *code)
{
    uint64_t start = machine->sequence->len ? g_array_index(machine->sequence, RkLine, 0).address : 0;
    if (start && rk_range_map_find(code, start)) {
        GArray *rows = g_array_copy(machine->sequence);
        g_ptr_array_add(table->sequences, rows);
        rk_range_map_add(table->by_address, start, machine->row.address, rows);
    }
    g_array_set_size(machine->sequence, 0);
    machine->row = first_row;
}

static void run_extended(Machine *machine, RkLineTable *table, RkRangeMap *code)
{
    RkBytes operation = rk_bytes_take(&machine->program, rk_bytes_uleb(&machine->program));
    uint8_t opcode = rk_bytes_unsigned(&operation, 1);
    if (opcode == DW_LNE_end_sequence)
        end_sequence(machine, table, code);
    else if (opcode == DW_LNE_set_address)
        machine->row.address = rk_bytes_unsigned(&operation, operation.end - operation.at);
}

static void run_standard(Machine *machine, uint8_t opcode)
{
    RkBytes *program = &machine->program;
    RkLine *row = &machine->row;
    switch (opcode) {
    case DW_LNS_copy:
        add_row(machine);
        break;
    case DW_LNS_advance_pc:
        row->address += rk_bytes_uleb(program) * machine->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->line += rk_bytes_sleb(program);
        break;
    case DW_LNS_set_file:
        row->file = rk_bytes_uleb(program);
        break;
    case DW_LNS_const_add_pc:
        row->address += (255 - machine->opcode_base) / machine->line_range * machine->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += rk_bytes_unsigned(program, 2);
        break;
    default:
        for (int i = 0; i < machine->operand_counts[opcode - 1]; i++)
            rk_bytes_uleb(program);
    }
}

static void run_special(Machine *machine, uint8_t opcode)
{
    int step = opcode - machine->opcode_base;
    machine->row.address += step / machine->line_range * machine->instruction_size;
    machine->row.line += machine->line_base + step % machine->line_range;
    add_row(machine);
}

RkLineTable *rk_line_table_read(RkBytes debug_line, uint64_t offset, RkRangeMap *code)
{
    RkLineTable *table = g_new0(RkLineTable, 1);
    table->sequences = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    table->by_address = rk_range_map_new();
    g_autoptr(GArray) sequence = g_array_new(false, false, sizeof(RkLine));
    Machine machine = {.row = first_row, .sequence = sequence};
    if (!read_header(debug_line, offset, &machine))
        return table;
    while (machine.program.at < machine.program.end) {
        uint8_t opcode = *machine.program.at++;
        if (opcode == 0)
            run_extended(&machine, table, code);
        else if (opcode < machine.opcode_base)
            run_standard(&machine, opcode);
        else
            run_special(&machine, opcode);
    }
    return table;
}

void rk_line_table_free(RkLineTable *table)
{
    if (!table)
        return;
    rk_range_map_free(table->by_address);
    g_ptr_array_unref(table->sequences);
    g_free(table);
}

const RkLine *rk_line_table_find(RkLineTable *table, uint64_t address)
{
    GArray *rows = rk_range_map_value(table->by_address, address);
    if (!rows)
        return NULL;
    size_t after = RK_PARTITION_POINT(i, rows->len, i == 0 || g_array_index(rows, RkLine, i).address <= address);
    return &g_array_index(rows, RkLine, after - 1);
}

// Steps over a value, and returns its bytes.
static RkBytes take_value(RkBytes *entries, uint64_t form, uint8_t offset_size)
{
    static const uint8_t sizes[] = {
        [DW_FORM_data1] = 1, [DW_FORM_data2] = 2, [DW_FORM_data4] = 4, [DW_FORM_data8] = 8, [DW_FORM_data16] = 16,
        [DW_FORM_strx1] = 1, [DW_FORM_strx2] = 2, [DW_FORM_strx3] = 3, [DW_FORM_strx4] = 4,
    };
    const uint8_t *start = entries->at;
    if (form == DW_FORM_string)
        rk_bytes_text(entries);
    else if (form == DW_FORM_strp || form == DW_FORM_line_strp || form == DW_FORM_strp_sup)
        rk_bytes_take(entries, offset_size);
    else if (form == DW_FORM_udata || form == DW_FORM_strx)
        rk_bytes_uleb(entries);
    else if (form == DW_FORM_block)
        rk_bytes_take(entries, rk_bytes_uleb(entries));
    else
        rk_bytes_take(entries, form < G_N_ELEMENTS(sizes) && sizes[form] ? sizes[form] : UINT64_MAX);
    return rk_bytes(start, entries->failed ? 0 : entries->at - start);
}

static uint64_t number_of(RkBytes value, uint64_t form)
{
    return form == DW_FORM_udata ? rk_bytes_uleb(&value) : rk_bytes_unsigned(&value, rk_bytes_left(value));
}

static const char *text_of(RkBytes value, uint64_t form, const RkLineSections *sections)
{
    RkBytes text = form == DW_FORM_line_strp ? sections->line_str : form == DW_FORM_strp ? sections->str : value;
    if (form == DW_FORM_line_strp || form == DW_FORM_strp)
        rk_bytes_take(&text, number_of(value, form));
    else if (form != DW_FORM_string)
        return NULL;
    return rk_bytes_remain(&text) && memchr(text.at, 0, rk_bytes_left(text)) ? (const char *)text.at : NULL;
}

static const char *folder_numbered(const GArray *folders, uint64_t number)
{
    return number < folders->len ? g_array_index(folders, RkLineFile, number).name : NULL;
}

// A table of folders or files (DWARF 5, section 6.2.4) says what an entry holds, and then lists the entries.
static void read_entries(Machine *machine, const RkLineSections *sections, const GArray *folders, GArray *table)
{
    static const uint8_t unknown[16];
    RkBytes *entries = &machine->entries;
    uint64_t field_count = rk_bytes_unsigned(entries, 1);
    const RkBytes format = *entries;
    for (uint64_t i = 0; i < 2 * field_count; i++)
        rk_bytes_uleb(entries);
    for (uint64_t count = rk_bytes_uleb(entries); count > 0 && field_count > 0 && !entries->failed; count--) {
        RkBytes fields = format;
        RkLineFile entry = {.folder = folder_numbered(folders, 0)};
        for (uint64_t i = 0; i < field_count; i++) {
            uint64_t content = rk_bytes_uleb(&fields), form = rk_bytes_uleb(&fields);
            RkBytes value = take_value(entries, form, machine->offset_size);
            if (content == DW_LNCT_path)
                entry.name = text_of(value, form, sections);
            else if (content == DW_LNCT_directory_index)
                entry.folder = folder_numbered(folders, number_of(value, form));
            else if (content == DW_LNCT_MD5 && form == DW_FORM_data16 && !entries->failed)
                entry.md5 = memcmp(value.at, unknown, sizeof unknown) != 0 ? value.at : NULL;
        }
        if (!entries->failed)
            g_array_append_val(table, entry);
    }
}

// Before DWARF 5, both tables count from 1, and end with an empty name.
static void read_old_entries(RkBytes *entries, const char *own_folder, GArray *folders, GArray *files)
{
    RkLineFile entry = {.name = own_folder};
    do
        g_array_append_val(folders, entry);
    while (*(entry.name = rk_bytes_text(entries)));
    g_array_set_size(files, 1);
    while (*(entry.name = rk_bytes_text(entries))) {
        entry.folder = folder_numbered(folders, rk_bytes_uleb(entries));
        rk_bytes_uleb(entries); // its time
        rk_bytes_uleb(entries); // its size
        g_array_append_val(files, entry);
    }
}

GArray *rk_line_table_files(const RkLineSections *sections, uint64_t offset, const char **folder)
{
    g_autoptr(GArray) folders = g_array_new(false, true, sizeof(RkLineFile));
    GArray *files = g_array_new(false, true, sizeof(RkLineFile));
    Machine machine;
    if (!read_header(sections->line, offset, &machine))
        return files;
    if (machine.version < 5) {
        read_old_entries(&machine.entries, *folder, folders, files);
    } else {
        read_entries(&machine, sections, folders, folders);
        read_entries(&machine, sections, folders, files);
    }
    *folder = folder_numbered(folders, 0);
    return files;
}
