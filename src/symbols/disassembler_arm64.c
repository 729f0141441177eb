#include "symbols/disassembler_machines.h"

#include <config.h>

#ifdef HAVE_CAPSTONE
#include <capstone/capstone.h>
#include <dlfcn.h>
#include <string.h>

#define LIBRARY "libcapstone.so." G_STRINGIFY(CS_API_MAJOR)
#define CALLS(X) X(open) X(option) X(disasm) X(free)

static struct {
#define DECLARE(name) __typeof__(cs_##name) *(name);
    CALLS(DECLARE)
} capstone;

enum { WORD = 4 };

// BL; BLR and its forms that authenticate the pointer; SVC.
static bool is_call(uint32_t word)
{
    return (word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000 || (word & 0xffe0001f) == 0xd4000001;
}

static void find_target(const cs_insn *decoded, RkMachineInstruction *instruction)
{
    const cs_arm64 *detail = &decoded->detail->arm64;
    const cs_arm64_op *last = detail->op_count ? &detail->operands[detail->op_count - 1] : NULL;
    unsigned id = decoded->id;
    instruction->branches = id == ARM64_INS_B || id == ARM64_INS_BL || id == ARM64_INS_CBZ || id == ARM64_INS_CBNZ ||
                            id == ARM64_INS_TBZ || id == ARM64_INS_TBNZ;
    bool reads = (id == ARM64_INS_ADR || id == ARM64_INS_LDR || id == ARM64_INS_LDRSW) && !strchr(decoded->op_str, '[');
    if (last && last->type == ARM64_OP_IMM && (instruction->branches || reads))
        instruction->target = last->imm;
}

// False if Capstone does not know it.
static bool format(const uint8_t *bytes, RkMachineInstruction *instruction, GString *text)
{
    // Opening a handle takes much longer than decoding.
    static csh handle;
    static GMutex lock;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!handle && capstone.open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &handle) == CS_ERR_OK)
        capstone.option(handle, CS_OPT_DETAIL, CS_OPT_ON);
    cs_insn *decoded;
    if (capstone.disasm(handle, bytes, WORD, instruction->address, 1, &decoded) != 1)
        return false;
    find_target(decoded, instruction);
    g_string_printf(text, "%s%s%s", decoded->mnemonic, *decoded->op_str ? " " : "", decoded->op_str);
    // Assemblers write an address without the sign of an immediate.
    const char *sign = instruction->target || decoded->id == ARM64_INS_ADRP ? strrchr(text->str, '#') : NULL;
    if (sign)
        g_string_erase(text, sign - text->str, 1);
    capstone.free(decoded, 1);
    return true;
}

static RkMachineInstruction decode(const uint8_t *bytes, size_t size, uint64_t address, GString *text)
{
    if (size < WORD || address % WORD != 0)
        return rk_bad_byte(address, text);
    uint32_t word;
    memcpy(&word, bytes, WORD);
    RkMachineInstruction instruction = {.address = address, .size = WORD, .calls = is_call(word)};
    if (text && !format(bytes, &instruction, text))
        g_string_printf(text, ".inst 0x%08x", word);
    return instruction;
}

// Linking the library would make every run relocate its tables, which takes a third of a small report's time.
static void *load_library(G_GNUC_UNUSED void *unused)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);
    bool has_all = library != NULL;
#define LOOK_UP(name) has_all = has_all && (capstone.name = dlsym(library, "cs_" #name));
    CALLS(LOOK_UP)
    return has_all ? library : NULL;
}

const RkDisassembler *rk_arm64_disassembler(void)
{
    static const RkDisassembler working = {.decode = decode};
    static const RkDisassembler missing = {.obstacle = LIBRARY " cannot be loaded: install Capstone"};
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, load_library, NULL) ? &working : &missing;
}

#else

const RkDisassembler *rk_arm64_disassembler(void)
{
    static const RkDisassembler missing = {
        .obstacle =
            "this Reckon was built without Capstone: install Debian's package libcapstone-dev, and build it again"};
    return &missing;
}

#endif
