// Follows DWARF 5 section 6.4, and the Linux Standard Base for .eh_frame and .eh_frame_hdr.
#include "unwind/cfi.h"

#include "unwind/binary_search.h"
#include "unwind/go_table.h"

#include <dwarf.h>

enum { REMEMBERED_ROWS = 6, ENCODING_FORMAT = 0x0f, ENCODING_BASE = 0x70, PRIMARY_OPCODE = 0xc0 };

// What the functions of one common information entry share.
typedef struct {
    uint64_t code_factor;
    int64_t data_factor;
    uint8_t address_encoding;
    uint8_t return_column;
    bool has_augmentation_data;
    bool signal_frame;
    RkBytes instructions;
} Common;

typedef struct {
    const Common *common;
    RkCfiFrame *frame;
    uint64_t location;
    RkCfiRow initial;
    RkCfiRow remembered[REMEMBERED_ROWS];
    size_t remembered_count;
} Interpreter;

static uint64_t read_encoded(RkBytes *bytes, uint8_t encoding)
{
    uint64_t base = (encoding & ENCODING_BASE) == DW_EH_PE_pcrel ? bytes->address : 0;
    switch (encoding & ENCODING_FORMAT) {
    case DW_EH_PE_uleb128:
        return base + rk_bytes_uleb(bytes);
    case DW_EH_PE_sleb128:
        return base + rk_bytes_sleb(bytes);
    case DW_EH_PE_udata2:
        return base + rk_bytes_unsigned(bytes, 2);
    case DW_EH_PE_sdata2:
        return base + rk_bytes_signed(bytes, 2);
    case DW_EH_PE_udata4:
        return base + rk_bytes_unsigned(bytes, 4);
    case DW_EH_PE_sdata4:
        return base + rk_bytes_signed(bytes, 4);
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return base + rk_bytes_unsigned(bytes, 8);
    default:
        bytes->failed = true;
        return 0;
    }
}

// The table in .eh_frame_hdr has two words for each entry: where its code starts, and where it is.
static uint64_t index_word(const RkImage *image, RkBytes table, size_t word)
{
    rk_bytes_take(&table, 4 * word);
    return image->unwind_index + rk_bytes_signed(&table, 4);
}

// The address of the last entry that starts at or before `address`, or 0.
static uint64_t search_index(const RkImage *image, uint64_t address)
{
    enum { PAIR_SIZE = 8 };
    RkBytes index = rk_image_bytes(image, image->unwind_index);
    uint64_t version = rk_bytes_unsigned(&index, 1);
    uint8_t section_encoding = rk_bytes_unsigned(&index, 1);
    uint8_t count_encoding = rk_bytes_unsigned(&index, 1);
    uint8_t table_encoding = rk_bytes_unsigned(&index, 1);
    read_encoded(&index, section_encoding);
    uint64_t count = read_encoded(&index, count_encoding);
    if (index.failed || version != 1 || table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        count > rk_bytes_left(index) / PAIR_SIZE)
        return 0;
    size_t after = RK_PARTITION_POINT(i, count, index_word(image, index, 2 * i) <= address);
    return after ? index_word(image, index, 2 * after - 1) : 0;
}

static RkBytes entry_at(const RkImage *image, uint64_t address)
{
    RkBytes bytes = rk_image_bytes(image, address);
    uint64_t length = rk_bytes_unsigned(&bytes, 4);
    return rk_bytes_take(&bytes, length == UINT32_MAX ? rk_bytes_unsigned(&bytes, 8) : length);
}

static bool read_augmentation(RkBytes letters, RkBytes *entry, Common *common)
{
    uint64_t letter = rk_bytes_unsigned(&letters, 1);
    if (letter != 'z')
        return letter == 0;
    common->has_augmentation_data = true;
    RkBytes data = rk_bytes_take(entry, rk_bytes_uleb(entry));
    while ((letter = rk_bytes_unsigned(&letters, 1))) {
        if (letter == 'R')
            common->address_encoding = rk_bytes_unsigned(&data, 1);
        else if (letter == 'P')
            read_encoded(&data, rk_bytes_unsigned(&data, 1));
        else if (letter == 'L')
            rk_bytes_take(&data, 1);
        else if (letter == 'S')
            common->signal_frame = true;
    }
    return !data.failed;
}

static bool read_common(const RkImage *image, uint64_t address, Common *common)
{
    *common = (Common){.address_encoding = DW_EH_PE_absptr};
    RkBytes entry = entry_at(image, address);
    if (rk_bytes_unsigned(&entry, 4) != 0)
        return false;
    uint64_t version = rk_bytes_unsigned(&entry, 1);
    RkBytes letters = entry;
    while (rk_bytes_unsigned(&entry, 1) != 0) {
    }
    common->code_factor = rk_bytes_uleb(&entry);
    common->data_factor = rk_bytes_sleb(&entry);
    uint64_t return_column = version == 1 ? rk_bytes_unsigned(&entry, 1) : rk_bytes_uleb(&entry);
    if (return_column >= RK_REGISTERS || !read_augmentation(letters, &entry, common))
        return false;
    common->return_column = return_column;
    common->instructions = entry;
    return !entry.failed;
}

static void save(Interpreter *state, uint64_t number, RkSavedHow how, int64_t operand)
{
    if (number < RK_REGISTERS)
        state->frame->row.saved[number] = (RkSavedRegister){how, operand};
}

static void restore(Interpreter *state, uint64_t number)
{
    if (number < RK_REGISTERS)
        state->frame->row.saved[number] = state->initial.saved[number];
}

static int64_t scaled(const Interpreter *state, uint64_t factored)
{
    return (int64_t)(factored * (uint64_t)state->common->data_factor);
}

static void set_cfa_register(Interpreter *state, uint64_t number)
{
    state->frame->row.cfa_register = number;
    state->frame->row.cfa_expression = 0;
    if (number == RK_REGISTER_FP && !state->frame->frame_pointer_set)
        state->frame->frame_pointer_set = state->location;
}

static uint64_t skip_expression(RkBytes *code)
{
    uint64_t address = code->address;
    rk_bytes_take(code, rk_bytes_uleb(code));
    return address;
}

// The instructions whose first operand is a register.
static bool run_register_rule(Interpreter *state, uint8_t opcode, RkBytes *code)
{
    uint64_t number = rk_bytes_uleb(code);
    switch (opcode) {
    case DW_CFA_offset_extended:
        save(state, number, RK_SAVED_AT_OFFSET, scaled(state, rk_bytes_uleb(code)));
        return true;
    case DW_CFA_offset_extended_sf:
        save(state, number, RK_SAVED_AT_OFFSET, scaled(state, rk_bytes_sleb(code)));
        return true;
    case DW_CFA_GNU_negative_offset_extended:
        save(state, number, RK_SAVED_AT_OFFSET, scaled(state, -rk_bytes_uleb(code)));
        return true;
    case DW_CFA_val_offset:
        save(state, number, RK_SAVED_IS_OFFSET, scaled(state, rk_bytes_uleb(code)));
        return true;
    case DW_CFA_val_offset_sf:
        save(state, number, RK_SAVED_IS_OFFSET, scaled(state, rk_bytes_sleb(code)));
        return true;
    case DW_CFA_restore_extended:
        restore(state, number);
        return true;
    case DW_CFA_undefined:
        save(state, number, RK_SAVED_UNDEFINED, 0);
        return true;
    case DW_CFA_same_value:
        save(state, number, RK_SAVED_UNCHANGED, 0);
        return true;
    case DW_CFA_register:
        save(state, number, RK_SAVED_IN_REGISTER, rk_bytes_uleb(code));
        return true;
    case DW_CFA_expression:
        save(state, number, RK_SAVED_AT_EXPRESSION, skip_expression(code));
        return true;
    case DW_CFA_val_expression:
        save(state, number, RK_SAVED_IS_EXPRESSION, skip_expression(code));
        return true;
    case DW_CFA_def_cfa:
        set_cfa_register(state, number);
        state->frame->row.cfa_offset = rk_bytes_uleb(code);
        return true;
    case DW_CFA_def_cfa_sf:
        set_cfa_register(state, number);
        state->frame->row.cfa_offset = scaled(state, rk_bytes_sleb(code));
        return true;
    case DW_CFA_def_cfa_register:
        set_cfa_register(state, number);
        return true;
    default:
        return false;
    }
}

static bool run_instruction(Interpreter *state, RkBytes *code)
{
    RkCfiRow *row = &state->frame->row;
    uint8_t opcode = rk_bytes_unsigned(code, 1), operand = opcode & ~PRIMARY_OPCODE;
    switch (opcode & PRIMARY_OPCODE ? opcode & PRIMARY_OPCODE : opcode) {
    case DW_CFA_nop:
    case DW_CFA_AARCH64_negate_ra_state: // return addresses lose their signatures anyway
        return true;
    case DW_CFA_advance_loc:
        state->location += operand * state->common->code_factor;
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        state->location += rk_bytes_unsigned(code, 1U << (opcode - DW_CFA_advance_loc1)) * state->common->code_factor;
        return true;
    case DW_CFA_set_loc:
        state->location = read_encoded(code, state->common->address_encoding);
        return true;
    case DW_CFA_offset:
        save(state, operand, RK_SAVED_AT_OFFSET, scaled(state, rk_bytes_uleb(code)));
        return true;
    case DW_CFA_restore:
        restore(state, operand);
        return true;
    case DW_CFA_remember_state:
        if (state->remembered_count == REMEMBERED_ROWS)
            return false;
        state->remembered[state->remembered_count++] = *row;
        return true;
    case DW_CFA_restore_state:
        if (state->remembered_count == 0)
            return false;
        *row = state->remembered[--state->remembered_count];
        return true;
    case DW_CFA_def_cfa_offset:
        row->cfa_offset = rk_bytes_uleb(code);
        return true;
    case DW_CFA_def_cfa_offset_sf:
        row->cfa_offset = scaled(state, rk_bytes_sleb(code));
        return true;
    case DW_CFA_def_cfa_expression:
        row->cfa_expression = skip_expression(code);
        return true;
    case DW_CFA_GNU_args_size:
        rk_bytes_uleb(code);
        return true;
    default:
        return run_register_rule(state, opcode, code);
    }
}

static bool run_until(Interpreter *state, RkBytes code, uint64_t address)
{
    while (rk_bytes_remain(&code) && state->location <= address)
        if (!run_instruction(state, &code))
            return false;
    return !code.failed;
}

// Reads an entry up to its instructions. False unless it is that of a function which holds `address`.
static bool open_entry(const RkImage *image, RkBytes *entry, uint64_t address, Common *common, RkCfiFrame *frame)
{
    uint64_t place = entry->address, distance = rk_bytes_unsigned(entry, 4);
    if (distance == 0 || !read_common(image, place - distance, common))
        return false;
    uint64_t start = read_encoded(entry, common->address_encoding);
    uint64_t end = start + read_encoded(entry, common->address_encoding & ENCODING_FORMAT);
    if (common->has_augmentation_data)
        rk_bytes_take(entry, rk_bytes_uleb(entry));
    if (entry->failed || address < start || address >= end)
        return false;
    *frame = (RkCfiFrame){.start = start,
                          .end = end,
                          .row.cfa_register = RK_REGISTERS,
                          .return_column = common->return_column,
                          .signal_frame = common->signal_frame};
    return true;
}

static bool find_entry(const RkImage *image, uint64_t address, RkBytes *entry, Common *common, RkCfiFrame *frame)
{
    if (image->unwind_index) {
        uint64_t place = search_index(image, address);
        *entry = entry_at(image, place);
        return place && open_entry(image, entry, address, common, frame);
    }
    for (uint64_t place = image->unwind_section; place - image->unwind_section < image->unwind_section_size;) {
        *entry = entry_at(image, place);
        if (entry->failed)
            return false;
        place = entry->address + (entry->end - entry->at);
        if (open_entry(image, entry, address, common, frame))
            return true;
    }
    return false;
}

static bool is_same_text(const char *text, const char *other)
{
    for (; *text == *other; text++, other++)
        if (!*text)
            return true;
    return false;
}

// A Go function that has a frame keeps its caller's frame pointer just below the return address. That lies above the
// frame where a call pushes it, and at the frame's low end where a call leaves it in a register.
static bool find_go_frame(const RkImage *image, uint64_t address, RkCfiFrame *frame)
{
    enum { WORD = sizeof(uint64_t), CALL_PUSHES = RK_REGISTER_RETURN == RK_REGISTER_PC };
    RkGoFunction function;
    if (!rk_go_find(rk_image_bytes(image, image->go_table), image->go_code, address, &function))
        return false;
    int64_t size = rk_go_frame_size(&function, address), return_at = CALL_PUSHES ? -WORD : -size;
    *frame = (RkCfiFrame){.start = function.start,
                          .end = function.end,
                          .return_column = RK_REGISTER_RETURN,
                          .row = {.cfa_register = RK_REGISTER_SP, .cfa_offset = CALL_PUSHES ? size + WORD : size}};
    // C calls Go through this. It moves to a goroutine's stack, and leaves its frame pointer on that of C.
    if (CALL_PUSHES && size > 0 && is_same_text(function.name, "runtime.cgocallback")) {
        frame->row.cfa_register = RK_REGISTER_FP;
        frame->row.cfa_offset = (int64_t)2 * WORD;
        function.is_outermost = false;
    }
    if (function.is_outermost || return_at)
        frame->row.saved[RK_REGISTER_RETURN] =
            (RkSavedRegister){function.is_outermost ? RK_SAVED_UNDEFINED : RK_SAVED_AT_OFFSET, return_at};
    if (size > 0)
        frame->row.saved[RK_REGISTER_FP] = (RkSavedRegister){RK_SAVED_AT_OFFSET, return_at - WORD};
    return size >= 0;
}

bool rk_cfi_find(const RkImage *image, uint64_t address, RkCfiFrame *frame)
{
    RkBytes entry;
    Common common;
    if (image->go_table && find_go_frame(image, address, frame))
        return true;
    if (!find_entry(image, address, &entry, &common, frame))
        return false;
    Interpreter state = {.common = &common, .frame = frame, .location = frame->start};
    if (!run_until(&state, common.instructions, address))
        return false;
    state.initial = frame->row;
    return run_until(&state, entry, address);
}
