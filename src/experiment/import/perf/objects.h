// The load objects of a recording, and the sites in them.
#pragma once

#include "experiment/import/perf/embedded.h"
#include "experiment/import/perf/kernel_names.h"
#include "experiment/import/perf/maps.h"
#include "experiment/import/perf/originals.h"
#include "unwind/space.h"

#define RK_KERNEL_PATH "[kernel.kallsyms]"

// A site's address is the same in every run of an object: the file's own address, or its offset in the file if that
// is missing; for the kernel and its modules, the distance from `base`.
typedef enum { RK_OBJECT_FILE, RK_OBJECT_KERNEL, RK_OBJECT_MODULE, RK_OBJECT_GENERATED } RkPerfObjectKind;

struct RkPerfObject {
    RkPerfObjectKind kind;
    RkPerfFileIdentity identity;
    uint64_t base;
    RkSymbolList *symbols; // of generated code, or NULL

    // The rest is set once it has been sampled.
    uint32_t number; // in the catalog
    const RkEmbeddedFile *embedded;
    const char *stand_in; // the path of the file that is taken for it on the user's word, or NULL
    GArray *segments;     // of GElf_Phdr; NULL if it was not found
    GArray *new_sites;    // of uint32_t: those that still need names
    GMappedFile *contents;
    RkImage image;
    uint16_t walk_number; // 0 until a stack is unwound through it
};

typedef struct {
    RkDataset *dataset;
    const RkPerfInput *input;
    const RkPerfHeader *header;
    GHashTable *embedded_files;

    GStringChunk *texts;
    GPtrArray *all;
    GHashTable *by_identity;
    GPtrArray *by_walk_number;
    RkPerfObject *kernel;
    const char *kernel_reference;
} RkPerfObjects;

// The first four members are borrowed, and the caller's to set beforehand.
void rk_perf_objects_init(RkPerfObjects *objects);
void rk_perf_objects_clear(RkPerfObjects *objects);

// Returns the object that has this kind, identity and base, which may be new.
RkPerfObject *rk_perf_objects_add(RkPerfObjects *objects, RkPerfObjectKind kind, const RkPerfFileIdentity *identity,
                                  uint64_t base);

// From an address at run time to the object's own.
uint64_t rk_perf_objects_address(RkPerfObjects *objects, const RkPerfMapping *mapping, uint64_t address);

// Takes an object's own address.
uint32_t rk_perf_objects_site(RkPerfObjects *objects, RkPerfObject *object, uint64_t address);

// Describes the mapping that holds `address` to the unwinder. False if there are more objects than it can number.
bool rk_perf_objects_load(RkPerfObjects *objects, const RkPerfMapping *mapping, uint64_t address,
                          RkLoadedObject *loaded);

// The object's file, if it is still there and still the same.
RkElfFile *rk_perf_objects_open(const RkPerfObjects *objects, const RkPerfObject *object);

// Gives frames to the sites that lie in no file that was found, and warns of those that have no names. It is in
// site_names.c.
void rk_perf_objects_name(RkPerfObjects *objects);
