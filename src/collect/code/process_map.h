// What one process image has mapped, as of the record that is being read. The process itself has moved on by then.
#pragma once

#include "collect/code/modules.h"
#include "symbols/base/address_map.h"

typedef struct {
    RK_ADDRESS_RANGE;
    uint64_t inode;
    const char *path; // interned; "" for anonymous memory
    bool executable;
    bool is_examined; // the next two have been looked for
    RkModule *module;
    uint64_t bias;
} RkRegion;

typedef struct {
    pid_t pid;
    RkModules *modules;
    RkAddressMap *regions;
    GArray *code; // of uint64_t: where files were mapped as code
    int64_t next_search;
} RkProcessMap;

// Empty, or else a copy of `parent`.
RkProcessMap *rk_process_map_new(RkModules *modules, pid_t pid, const RkProcessMap *parent);
void rk_process_map_free(RkProcessMap *map);

// It replaces whatever was there. No sideband record tells of munmap.
void rk_process_map_add(RkProcessMap *map, RkRegion region);
void rk_process_map_read_proc(RkProcessMap *map, pid_t tid);

// No sideband record tells of mremap, so this reads /proc/PID/maps for what is now at the address and in other gaps,
// unless it has just done so.
void rk_process_map_find_moved(RkProcessMap *map, uint64_t address);

// Whether new anonymous memory is where the heap of brk begins. PERF_RECORD_MMAP2 says "[heap]" only once it grows.
bool rk_process_map_is_first_break(const RkProcessMap *map, uint64_t start);

// The region that holds the address, or else the next above it, or NULL. Valid until the map changes.
RkRegion *rk_process_map_at_or_above(const RkProcessMap *map, uint64_t address);

// The region that holds the address, if that is the code of a module.
const RkRegion *rk_process_map_code(RkProcessMap *map, uint64_t address);
