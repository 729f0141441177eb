// A thread's registers and its process's memory, as the unwinder sees them.
#pragma once

#include "unwind/image.h"

#if defined(__x86_64__)
// DWARF's numbers. The last is the return address column, which holds the program counter.
enum { RK_REGISTER_FP = 6, RK_REGISTER_SP = 7, RK_REGISTER_PC = 16, RK_REGISTERS, RK_REGISTER_RETURN = RK_REGISTER_PC };
enum { RK_ELF_MACHINE = EM_X86_64, RK_CODE_ADDRESS_BITS = 64 };
#define RK_MACHINE_NAME "x86_64" // as uname says it
#elif defined(__aarch64__)
enum { RK_REGISTER_FP = 29, RK_REGISTER_RETURN, RK_REGISTER_SP, RK_REGISTER_PC, RK_REGISTERS };
enum { RK_ELF_MACHINE = EM_AARCH64, RK_CODE_ADDRESS_BITS = 48 };
#define RK_MACHINE_NAME "aarch64"
#else
#error "The unwinder does not know this machine."
#endif

typedef struct {
    uint64_t value[RK_REGISTERS];
    uint64_t known;          // a bit for each
    bool has_return_address; // in the program counter, rather than an instruction that was interrupted
} RkRegisters;

#define RK_REGISTER_BIT(number) (UINT64_C(1) << (number))

// A return address without its signature, which aarch64 may keep in the high bits.
static inline uint64_t rk_code_address(uint64_t word)
{
    return word & UINT64_MAX >> (64 - RK_CODE_ADDRESS_BITS);
}

static inline bool rk_register_known(const RkRegisters *registers, uint64_t number)
{
    return number < RK_REGISTERS && (registers->known >> number & 1);
}

static inline void rk_register_set(RkRegisters *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= RK_REGISTER_BIT(number);
}

// A load object at its place in a process.
typedef struct {
    const RkImage *image;
    uint64_t start;
    uint64_t end;
    uint64_t bias;
    uint64_t identity;      // a hash that tells its file from all others; rules are cached under it
    uint16_t number;        // what a walk's frames call it; never 0
    uint64_t frame_pointer; // that of its innermost frame on this stack, if a walk from outside is told it; else 0
    uint8_t vms;            // a bit for the virtual machine that it holds, if any
} RkLoadedObject;

enum { RK_CACHED_RULES = 1 << 13, RK_FIRST_CACHED_RULES = 1 << 7 };

typedef struct {
    _Atomic uint64_t key_xor_rule; // so that a torn entry matches no key
    _Atomic uint64_t rule;
} RkCachedRule;

// All zeros when empty. Threads and processes may share one.
typedef struct {
    // A short process needs few rules, and each page that it touches costs a fault. So only the first are used at
    // first.
    _Atomic uint32_t grown_mask;
    _Atomic uint32_t misses;
    RkCachedRule entries[RK_CACHED_RULES];
} RkRuleCache;

typedef struct RkGeneratedCode RkGeneratedCode;
typedef struct RkAddressSpace RkAddressSpace;
struct RkAddressSpace {
    // Both may fail. An object must stay valid to the end of the walk.
    const RkLoadedObject *(*find_object)(RkAddressSpace *space, uint64_t address);
    bool (*read_word)(RkAddressSpace *space, uint64_t address, uint64_t *word);

    // A part of the stack that can be read without the callback.
    const uint8_t *window;
    uint64_t window_address;
    uint64_t window_size;

    RkRuleCache *rules;
    RkGeneratedCode *generated; // see walk.h; or NULL
    uint8_t vms_met;            // by the last walk: the bits of its objects
};

static inline bool rk_space_read(RkAddressSpace *space, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - space->window_address;
    if (offset >= space->window_size || space->window_size - offset < sizeof *word)
        return space->read_word(space, address, word);
    __builtin_memcpy(word, space->window + offset, sizeof *word);
    return true;
}
