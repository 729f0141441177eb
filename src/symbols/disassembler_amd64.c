#include "symbols/disassembler_machines.h"

#include <config.h>
#include <string.h>

#ifdef HAVE_ZYDIS
#include <Zydis/Zydis.h>

// Numbers are written as objdump writes them.
static void init_formatter(ZydisFormatter *formatter)
{
    static const ZydisFormatterProperty paddings[] = {
        ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_ADDR_PADDING_RELATIVE,
        ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_FORMATTER_PROP_IMM_PADDING};
    ZydisFormatterInit(formatter, ZYDIS_FORMATTER_STYLE_ATT);
    for (size_t i = 0; i < G_N_ELEMENTS(paddings); i++)
        ZydisFormatterSetProperty(formatter, paddings[i], ZYDIS_PADDING_DISABLED);
    ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false);
    ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, true);
}

static void find_target(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
                        RkMachineInstruction *instruction)
{
    for (const ZydisDecodedOperand *operand = operands; operand < operands + decoded->operand_count_visible;
         operand++) {
        bool branches = operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative;
        bool reads = operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == ZYDIS_REGISTER_RIP;
        ZyanU64 target;
        if ((branches || reads) &&
            ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(decoded, operand, instruction->address, &target))) {
            instruction->target = target;
            instruction->branches = branches;
        }
    }
}

// Of the synonyms for a condition, compilers and objdump use others than Zydis: `jne` and `ja`, not `jnz` and `jnbe`.
static void rename_condition(GString *line, const char *mnemonic)
{
    static const char *const stems[] = {"j", "set", "cmov"};
    static const char *const conditions[][2] = {{"z", "e"},   {"nz", "ne"}, {"nb", "ae"},
                                                {"nbe", "a"}, {"nl", "ge"}, {"nle", "g"}};
    for (size_t stem = 0; stem < G_N_ELEMENTS(stems); stem++) {
        for (size_t i = 0; g_str_has_prefix(mnemonic, stems[stem]) && i < G_N_ELEMENTS(conditions); i++) {
            if (g_str_equal(mnemonic + strlen(stems[stem]), conditions[i][0])) {
                g_autofree char *usual = g_strconcat(stems[stem], conditions[i][1], NULL);
                g_string_replace(line, mnemonic, usual, 1);
            }
        }
    }
}

static void format(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
                   const RkMachineInstruction *instruction, GString *text)
{
    ZydisFormatter formatter;
    init_formatter(&formatter);
    // A long `nop` encodes a register too, which means nothing.
    uint8_t count = MIN(decoded->operand_count_visible, decoded->mnemonic == ZYDIS_MNEMONIC_NOP ? 1 : UINT8_MAX);
    ZydisDecodedInstruction shown = *decoded;
    shown.operand_count_visible = count;
    char buffer[256] = "";
    ZydisFormatterFormatInstruction(&formatter, &shown, operands, count, buffer, sizeof buffer, instruction->address,
                                    NULL);
    g_string_assign(text, buffer);
    rename_condition(text, ZydisMnemonicGetString(decoded->mnemonic));

    // Zydis leaves out the star that tells a jump through memory from a jump to it.
    bool is_jump = decoded->mnemonic == ZYDIS_MNEMONIC_CALL || decoded->mnemonic == ZYDIS_MNEMONIC_JMP;
    const char *blank = strrchr(text->str, ' ');
    if (is_jump && blank && !instruction->branches && !strchr(text->str, '*'))
        g_string_insert_c(text, blank + 1 - text->str, '*');
}

static RkMachineInstruction decode(const uint8_t *bytes, size_t size, uint64_t address, GString *text)
{
    ZydisDecoder decoder;
    ZydisDecoderContext context;
    ZydisDecodedInstruction decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, &context, bytes, size, &decoded)))
        return rk_bad_byte(address, text);

    RkMachineInstruction instruction = {.address = address, .size = decoded.length};
    instruction.calls = decoded.mnemonic == ZYDIS_MNEMONIC_CALL || decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL;
    if (!text)
        return instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (ZYAN_FAILED(ZydisDecoderDecodeOperands(&decoder, &context, &decoded, operands, decoded.operand_count)))
        return rk_bad_byte(address, text);
    find_target(&decoded, operands, &instruction);
    format(&decoded, operands, &instruction, text);
    return instruction;
}

const RkDisassembler rk_amd64_disassembler = {.decode = decode};

#else

const RkDisassembler rk_amd64_disassembler = {
    .obstacle = "this Reckon was built without Zydis: install Debian's package libzydis-dev, and build it again"};

#endif
