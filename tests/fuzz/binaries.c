// What we parse of a program's file: unwind data, Go's table of functions and line programs.
#include "fuzz/fuzz.h"
#include "symbols/dwarf/line_table.h"
#include "unwind/go_table.h"
#include "unwind/machine.h"
#include "unwind/walk.h"

enum { STACK_WORDS = 32, STACK_ADDRESS = 1 << 30, BIAS = 1 << 20, CODE_BYTES = 256, STEP = 3, FIRST_CODE = 0x1000 };

typedef struct {
    RkAddressSpace space;
    RkLoadedObject object;
} Space;

static const RkLoadedObject *find_object(RkAddressSpace *space, uint64_t address)
{
    const RkLoadedObject *object = &((Space *)space)->object;
    return address >= object->start && address < object->end ? object : NULL;
}

static bool read_word(RkAddressSpace *space, uint64_t address, uint64_t *word)
{
    RkBytes bytes = rk_image_bytes(((Space *)space)->object.image, address - BIAS);
    *word = rk_bytes_unsigned(&bytes, sizeof *word);
    return !bytes.failed;
}

// From a signal, which tells every register, and from outside, which tells two.
static void walk_from(RkAddressSpace *space, uint64_t address)
{
    RkRegisters known[2] = {0};
    for (unsigned number = 0; number < RK_REGISTERS; number++)
        rk_register_set(&known[0], number, number == RK_REGISTER_PC ? address : STACK_ADDRESS + 8 * (number % 7));
    rk_machine_from_syscall(&known[1], STACK_ADDRESS, address, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        static RkWalkFrame frames[RK_WALK_MAX_FRAMES];
        size_t count = rk_walk(space, &known[i], frames);
        g_assert(count > 0 && count <= RK_WALK_MAX_FRAMES);
    }
}

// The input is an ELF file. The stack is a mixture of addresses in its code, and in the stack itself.
void fuzz_unwind(FuzzInput input)
{
    RkImage image;
    if (!rk_image_from_file(&image, input.data, input.size))
        return;
    uint64_t code = BIAS + ((const Elf64_Ehdr *)input.data)->e_entry, stack[STACK_WORDS];
    for (size_t i = 0; i < STACK_WORDS; i++)
        stack[i] = i % 3 == 2 ? STACK_ADDRESS + 8 * (i + 3) : code + i * 37 % CODE_BYTES;
    g_autofree RkRuleCache *rules = g_new0(RkRuleCache, 1);
    Space space = {{find_object, read_word, (const uint8_t *)stack, STACK_ADDRESS, sizeof stack, .rules = rules},
                   {&image, BIAS, STACK_ADDRESS, BIAS, .identity = 1, .number = 1}};
    for (uint64_t offset = 0; offset < CODE_BYTES; offset += STEP)
        walk_from(&space.space, code + offset);
}

void fuzz_go_table(FuzzInput input)
{
    RkBytes table = {.at = input.data, .end = input.data + input.size};
    for (uint64_t address = FIRST_CODE; address < FIRST_CODE + CODE_BYTES; address += STEP) {
        RkGoFunction function;
        if (!rk_go_find(table, FIRST_CODE, address, &function))
            continue;
        const char *file;
        rk_go_frame_size(&function, address);
        g_assert(rk_go_line(&function, address, &file) == 0 || strlen(file) < input.size);
        g_assert(strlen(function.name) < input.size);
    }
}

// The input is a .debug_line section.
void fuzz_line_table(FuzzInput input)
{
    RkBytes section = rk_bytes(input.data, input.size);
    g_autoptr(RkRangeMap) code = rk_range_map_new();
    rk_range_map_add(code, 1, UINT64_MAX, NULL);
    RkLineTable *table = rk_line_table_read(section, 0, code);
    for (uint64_t address = 0; address < FIRST_CODE; address += STEP * STEP) {
        const RkLine *line = rk_line_table_find(table, address);
        g_assert(!line || line->address <= address);
    }
    rk_line_table_free(table);

    const char *folder = NULL;
    g_autoptr(GArray) files = rk_line_table_files(&(RkLineSections){section, section, section}, 0, &folder);
    for (size_t i = 0; i < files->len; i++) {
        const RkLineFile *file = &g_array_index(files, RkLineFile, i);
        const uint8_t *sum = file->md5;
        g_assert(strlen(file->name ?: "") < input.size && strlen(file->folder ?: "") < input.size);
        g_assert(!sum || (sum >= input.data && sum + 16 <= input.data + input.size));
    }
}
