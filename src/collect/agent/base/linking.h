// The tables of loaded objects, and ways to change them. Only one thread at a time may make a change.
#pragma once

#include "collect/agent/base/agent.h"

typedef struct {
    Elf64_Sym *first;
    Elf64_Sym *end;
    const char *names;
} RkSymbols;

// The object's dynamic symbols; none if it has no hash table.
RkSymbols rk_dynamic_symbols(const struct link_map *object);

// Copies aligned words, each at one stroke, into any part of a loaded object, and leaves its pages protected as they
// were. False if that is refused.
bool rk_overwrite(void *target, const void *source, size_t size);

typedef struct {
    const char *name;
    void *wrapper;
    void **real; // is set if the library has such a function
} RkDiversion;

// Sends other objects' calls of a library's functions to wrappers, whether they are bound already or will be later.
// Unlike an exported wrapper, this does not make a function seem to exist where no library has it.
void rk_divert(const struct link_map *library, const RkDiversion *diversions, size_t count);

bool rk_is_main_program(const struct link_map *object);
const Elf64_Phdr *rk_program_headers(const struct dl_find_object *found, size_t *count);
