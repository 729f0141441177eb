#include "collect/runtimes/v8/v8.h"

// Those of Node 18, 20, 22 and 24.
static const RkV8Version versions[] = {
    {10, 2, 0, 16, 24, 32, 2, 6, 7, 0, 0},
    {11, 3, 8, 16, 24, 32, 2, 6, 7, 0, 0},
    {12, 4, 8, 8, 16, 24, 2, 6, 7, 0, 0},
    {13, 6, 8, 8, 16, 24, 3, 7, 8, 3, 4},
};

enum { OPERAND_WIDTHS = 3 };

// -1 if it is not exported.
static int64_t exported_int(const RkExports *exports, const char *name)
{
    uint64_t address = rk_exports_find(exports, name).st_value;
    RkBytes bytes = rk_image_bytes(exports->image, address);
    return address ? (int64_t)rk_bytes_u32(&bytes) : -1;
}

static bool read_constant(const RkExports *exports, const char *const *names, uint16_t *constant)
{
    for (; *names; names++) {
        char symbol[128] = "v8dbg_";
        for (size_t i = 0; (*names)[i]; i++)
            symbol[sizeof "v8dbg_" - 1 + i] = (*names)[i];
        int64_t value = exported_int(exports, symbol);
        *constant = value;
        if (value > 0)
            return true;
    }
    return false;
}

static bool read_constants(RkV8 *v8, const RkExports *exports)
{
#define READ(field, ...) &&read_constant(exports, (const char *const[]){__VA_ARGS__, NULL}, &v8->field)
    return exported_int(exports, "v8dbg_TaggedSize") == RK_V8_WORD RK_V8_CONSTANTS(READ);
}

bool rk_v8_recognize(RkVm *vm, const RkExports *exports)
{
    // Not by a variable, which a program may hold a copy of.
    vm->code = rk_exports_find(exports, "_ZN2v82V810GetVersionEv").st_value;
    if (!vm->code)
        return false;
    int64_t major = exported_int(exports, "_ZN2v88internal7Version6major_E");
    int64_t minor = exported_int(exports, "_ZN2v88internal7Version6minor_E");
    for (size_t i = 0; i < sizeof versions / sizeof *versions; i++)
        if (versions[i].major == major && versions[i].minor == minor)
            vm->v8.version = versions[i];
    Elf64_Sym sizes = rk_exports_find(exports, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE");
    RkBytes bytes = rk_image_bytes(exports->image, sizes.st_value);
    vm->v8.bytecode_sizes = bytes.at;
    vm->v8.opcode_count = sizes.st_value && rk_bytes_left(bytes) >= sizes.st_size ? sizes.st_size / OPERAND_WIDTHS : 0;
    if (RK_ELF_MACHINE != EM_X86_64)
        vm->refusal = "a build of V8 for another processor than x86-64";
    else if (!vm->v8.version.major)
        vm->refusal = "a version of V8 other than those of Node 18, 20, 22 and 24";
    else if (!read_constants(&vm->v8, exports))
        vm->refusal = "a build of V8 with compressed pointers, or without its metadata for debuggers";
    return true;
}
