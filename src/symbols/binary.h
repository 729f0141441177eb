// An ELF file and its debug information: from an address to function, inline chain and line.
// Addresses are the file's own virtual addresses, that is, run-time addresses less the load bias.
#pragma once

#include "symbols/elf/debuginfod.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// Reads symbols and DWARF only when first asked for them. Not for use by two threads at once.
typedef struct RkBinary RkBinary;

// One function at an address. Its strings belong to the binary.
typedef struct {
    // The linkage name, still mangled: "NAME@plt" for a PLT entry, NULL for code that no symbol names. A compiler's
    // clones and cold parts (`f.cold`, `f.isra.0`) are `f`, and a function has the same name inlined or not.
    const char *symbol;
    const char *file;      // the full path of the file that defines the function, or NULL
    uint64_t entry;        // where the function starts, by symbol or by unwind entry; 0 if it is inlined here
    uint64_t size;         // of its code; 0 if unknown or inlined here
    const char *line_file; // the place within this function: the line itself, or the call of the next inlined one
    uint32_t line;         // 0 if unknown
    uint32_t first_line;   // where the function's definition starts in `file`; 0 if unknown
} RkSourceFrame;

// Takes over `fd`, also on failure. `path` is where the program loaded the file from, which guides the search for
// separate debug files; it need not exist. `debug_dirs` (NULL-terminated, or NULL) are searched before the system's.
RkBinary *rk_binary_open(int fd, const char *path, const char *const *debug_dirs, GError **error);
void rk_binary_free(RkBinary *binary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkBinary, rk_binary_free)

// Lets it fetch the debug files that are not on this machine; without this it never uses the network. Borrows
// `servers`, which may be NULL.
void rk_binary_use_servers(RkBinary *binary, RkDebuginfod *servers);

// Lower-case hexadecimal, or "" if the file has none.
const char *rk_binary_build_id(RkBinary *binary);

// Replaces the contents of `frames` (of RkSourceFrame) with the function that holds `address`, followed by those
// inlined there, outermost first. There is always at least one. Where no symbol or unwind entry bounds the
// code, its entry is where the gap between known functions starts.
void rk_binary_resolve(RkBinary *binary, uint64_t address, GArray *frames);

// Whether it has DWARF, is a separate debug file, or has found one.
bool rk_binary_has_debug_information(RkBinary *binary);

// The MD5 that the unit which holds `address` gives for one of its source files, in hexadecimal; or NULL. The caller
// frees it.
char *rk_binary_source_md5(RkBinary *binary, uint64_t address, const char *path);

// False for a separate debug file.
bool rk_binary_has_code(RkBinary *binary);

// The ELF number of its processor, such as EM_X86_64.
unsigned rk_binary_machine(RkBinary *binary);

// Finds the unbroken stretch of one function's code that holds `address`: its body, a clone or a cold part. Reads DWARF
// only if no symbol or unwind entry bounds it.
bool rk_binary_stretch(RkBinary *binary, uint64_t address, uint64_t *start, uint64_t *end);

// The bytes from `start` to `end`, or to the end of their segment; NULL if the file lacks them.
GBytes *rk_binary_code(RkBinary *binary, uint64_t start, uint64_t end);

// The symbol that covers `address`, or NULL. Quick: it reads the file's own symbol tables and no DWARF.
const char *rk_binary_symbol_at(RkBinary *binary, uint64_t address);

// Whether any name of that symbol starts with `prefix`. As quick.
bool rk_binary_has_alias(RkBinary *binary, uint64_t address, const char *prefix);

// Whether its own symbol tables name such a function. As quick.
bool rk_binary_defines(RkBinary *binary, const char *symbol);

// The mangled name of the variable that covers `address`, or NULL; `offset` is set to how far into it that lies.
// Reads no DWARF, but a stripped file's separate symbols.
const char *rk_binary_variable_at(RkBinary *binary, uint64_t address, uint64_t *offset);

// The mangled name of the function or variable whose address the loader stores at `address`, or NULL.
const char *rk_binary_slot_at(RkBinary *binary, uint64_t address);
