// The recorder's side of runtimes/vm.h: it reads a thread's frames from outside its process.
#pragma once

#include "collect/code/modules.h"

typedef struct RkVmReader RkVmReader;

// Borrows `modules`.
RkVmReader *rk_vm_reader_new(RkModules *modules);
void rk_vm_reader_free(RkVmReader *reader);

// Adds the machine that the module holds, if any, to those of a process. Returns its bit, or 0.
uint8_t rk_vms_meet(RkVms *vms, RkModules *modules, RkModule *module, uint64_t bias);

// A thread, and the machines that its process is known to have. The walk's `find_object` may add to them.
typedef struct {
    pid_t tid;
    int memory; // its /proc/PID/mem
    RkVms *vms;
} RkVmThread;

// As `rk_walk_mixed`. The frames have the experiment's numbers for their sites.
size_t rk_vm_reader_walk(RkVmReader *reader, RkVmThread thread, RkAddressSpace *space, const RkRegisters *registers,
                         RkWalkFrame frames[RK_WALK_MAX_FRAMES]);
