// A program or library that another profiler's recording had mapped. Its sites are left for the namer.
#pragma once

#include "experiment/dataset/dataset_builder.h"
#include "symbols/binary.h"
#include "symbols/elf/elf_file.h"

// NULL unless it is a regular file in ELF.
RkElfFile *rk_foreign_open_elf(const char *path);

// Whether it has not changed since `date`, in nanoseconds since 1970.
bool rk_foreign_is_older(const RkElfFile *elf, int64_t date);

// Whether a recorded build id is that of a file. perf cuts a long one to 20 bytes, and may fill a short one up to that
// with zeros, which tools that convert its recordings then keep.
bool rk_foreign_build_id_matches(const char *recorded, const char *actual);

// The paths where a file with that recorded build id may be, best first.
GPtrArray *rk_foreign_candidates(const RkLocator *locator, const char *path, const char *build_id);

// Of RkElfFile: the files that -pathmap and -debugdir offer for one whose build id was not recorded, best first. The
// file at `path` itself is not among them, since it has been found to be another.
GPtrArray *rk_foreign_stand_ins(const RkLocator *locator, const char *path);

// Says that one of those is used, though nothing proves it to be the recorded file.
void rk_foreign_warn_of_stand_in(RkDataset *dataset, const char *experiment, const char *path, const RkElfFile *file);

typedef struct {
    const char *experiment;
    const char *path;     // as recorded
    const char *build_id; // "" if none was recorded
    const char *copy;     // the recording's own copy of the file, or NULL
    int64_t date;         // nanoseconds since 1970, or 0. Lacking a build id, a file that is older is the recorded one
} RkForeignOrigin;

typedef struct {
    RkLocator *locator;
    uint32_t object;  // its number in the catalog
    GArray *segments; // of GElf_Phdr: the loaded ones; none if the file is not to be had
    GElf_Shdr plt;    // the stubs through which it calls other files
    RkBinary *binary; // NULL until a symbol is asked for
} RkForeignFile;

RkForeignFile *rk_foreign_file_new(RkDataset *dataset, const RkForeignOrigin *origin);
void rk_foreign_file_free(RkForeignFile *file);

// The file's own address for one in a mapping of it, which began at `start` with the file's byte `offset`.
uint64_t rk_foreign_file_address(const RkForeignFile *file, uint64_t start, uint64_t offset, uint64_t address);

// NULL if the file is not to be found. Valid while `file` is.
RkBinary *rk_foreign_file_binary(RkForeignFile *file);
