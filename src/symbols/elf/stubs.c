#include "symbols/elf/stubs.h"

#include "unwind/bytes.h"

#include <string.h>

#define X86_ENDBR64 "\xf3\x0f\x1e\xfa"
#define X86_BND "\xf2"
#define X86_JMP_INDIRECT "\xff\x25"
#define X86_JMP_32 "\xe9"
#define X86_JMP_8 "\xeb"
#define X86_PUSH_32 "\x68"
#define X86_MOV_R11D "\x41\xbb"
#define A64_BTI_C "\x5f\x24\x03\xd5"
#define A64_AUTIA1716 "\x9f\x21\x03\xd5"
#define A64_BR_X17 "\x20\x02\x1f\xd6"

// Steps over `bytes` if they come next.
static bool accept(RkBytes *code, const char *bytes)
{
    size_t size = strlen(bytes);
    if ((size_t)(code->end - code->at) < size || memcmp(code->at, bytes, size) != 0)
        return false;
    code->at += size;
    return true;
}

// Reads the displacement that ends an x86 instruction. `start` holds the bytes of `address`.
static uint64_t x86_relative(RkBytes *code, int size, const uint8_t *start, uint64_t address)
{
    int64_t displacement = rk_bytes_signed(code, size);
    return address + (code->at - start) + displacement;
}

static bool x86_plt_stub(RkBytes code, uint64_t address, RkPltStub *stub)
{
    const uint8_t *start = code.at;
    bool has_landing_pad = accept(&code, X86_ENDBR64);
    if (has_landing_pad && accept(&code, X86_PUSH_32)) {
        *stub = (RkPltStub){.size = 16, .lazy_index = rk_bytes_unsigned(&code, 4)};
        return !code.failed;
    }
    if (accept(&code, X86_MOV_R11D))
        rk_bytes_take(&code, 4);
    accept(&code, X86_BND);
    if (!accept(&code, X86_JMP_INDIRECT))
        return false;
    uint64_t slot = x86_relative(&code, 4, start, address);
    bool is_long = code.at - start > 8 || accept(&code, X86_PUSH_32);
    *stub = (RkPltStub){.size = is_long ? 16 : 8, .slot = slot};
    return !code.failed;
}

// adrp x16, PAGE; ldr x17, [x16, OFFSET]; add x16, x16, OFFSET; br x17
static bool a64_plt_stub(RkBytes code, uint64_t address, RkPltStub *stub)
{
    const uint8_t *start = code.at;
    accept(&code, A64_BTI_C);
    uint64_t page = (address + (code.at - start)) & ~UINT64_C(0xfff);
    uint32_t adrp = rk_bytes_unsigned(&code, 4);
    uint32_t ldr = rk_bytes_unsigned(&code, 4);
    rk_bytes_take(&code, 4);
    accept(&code, A64_AUTIA1716);
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211 || !accept(&code, A64_BR_X17))
        return false;
    int64_t pages = rk_extend_sign((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);
    *stub = (RkPltStub){.size = code.at - start, .slot = page + pages * 4096 + (ldr >> 10 & 0xfff) * 8};
    return true;
}

bool rk_plt_stub_decode(GElf_Half machine, const uint8_t *code, size_t size, uint64_t address, RkPltStub *stub)
{
    if (machine == EM_X86_64)
        return x86_plt_stub(rk_bytes(code, size), address, stub);
    return machine == EM_AARCH64 && a64_plt_stub(rk_bytes(code, size), address, stub);
}

uint64_t rk_jump_target(const RkElfFile *file, uint64_t address)
{
    Elf_Data *data = rk_elf_file_bytes(file, address, 16);
    if (!data)
        return 0;
    const uint8_t *start = data->d_buf;
    RkBytes code = rk_bytes(start, data->d_size);
    if (file->header.e_machine == EM_X86_64) {
        accept(&code, X86_ENDBR64);
        if (accept(&code, X86_JMP_32))
            return x86_relative(&code, 4, start, address);
        if (accept(&code, X86_JMP_8))
            return x86_relative(&code, 1, start, address);
    } else if (file->header.e_machine == EM_AARCH64) {
        accept(&code, A64_BTI_C);
        uint64_t place = address + (code.at - start);
        uint32_t branch = rk_bytes_unsigned(&code, 4);
        if (branch >> 26 == 5)
            return place + rk_extend_sign(branch, 26) * 4;
    }
    return 0;
}
