// An open ELF file. Its parts are read rather than mapped, so it is safe to keep while someone overwrites it.
#pragma once

#include "symbols/base/range_map.h"

#include <gelf.h>
#include <stdbool.h>
#include <sys/stat.h>

typedef struct {
    int fd;
    char *path;
    Elf *elf;
    GElf_Ehdr header;
    char *build_id;     // hexadecimal, or ""
    RkRangeMap *code;   // the executable sections, each with its name; or segments, if there are no sections
    struct stat opened; // the file as it was then
} RkElfFile;

// Takes over `fd`, also on failure.
RkElfFile *rk_elf_file_new(int fd, const char *path, GError **error);
// NULL if there is no ELF file at `path`.
RkElfFile *rk_elf_file_try(const char *path);
void rk_elf_file_free(RkElfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkElfFile, rk_elf_file_free)

// False if other contents have been written over the file since it was opened. Parts not yet read are then missing.
bool rk_elf_file_verify(RkElfFile *file);

// The first section of that name or type that has contents, or NULL. Fills `header` unless it is NULL.
Elf_Scn *rk_elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);
Elf_Scn *rk_elf_section_of_type(Elf *elf, GElf_Word type, GElf_Shdr *header);

// The file's bytes from a virtual address on: `size` of them, or fewer where the segment ends. The file owns them.
// NULL if there are none.
Elf_Data *rk_elf_file_bytes(const RkElfFile *file, uint64_t address, uint64_t size);

// The same bytes, for the caller to free.
GBytes *rk_elf_file_copy(const RkElfFile *file, uint64_t address, uint64_t size);

// False for a separate debug file, whose code sections are empty.
bool rk_elf_file_has_code(const RkElfFile *file);

// The caller frees the result.
char *rk_build_id_text(const void *bytes, ssize_t size);
