// The recorder's side of runtimes/vm.h: it reads a thread's frames from outside its process.
#pragma once

#include "collect/code/modules.h"

typedef struct RkVmReader RkVmReader;

// Borrows `modules`.
RkVmReader *rk_vm_reader_new(RkModules *modules);
void rk_vm_reader_free(RkVmReader *reader);

// Adds the machine that the module holds, if any, to those of a process. Returns its bit, or 0.
uint8_t rk_vms_meet(RkVms *vms, RkModules *modules, RkModule *module, uint64_t bias);

// A lock of a machine's own, such as the interpreter lock. `address` stands for all its parts; 0 if there is none.
typedef struct {
    uint64_t address;
    const char *name;
} RkVmLock;
RkVmLock rk_vms_own_lock_at(const RkVms *vms, uint64_t address);

// What the kernel copied of a thread that has run on since.
typedef struct {
    int64_t time;
    RkBytes registers;
    RkBytes stack; // from the stack pointer up
} RkVmSample;

// A thread, and the machines that its process is known to have. The walk's `find_object` may add to them.
typedef struct {
    pid_t tid;
    int memory; // its /proc/PID/mem
    RkVms *vms;
    const RkVmSample *sample; // NULL if the thread is blocked
} RkVmThread;

// As `rk_walk_mixed`. The frames have the experiment's numbers for their sites.
size_t rk_vm_reader_walk(RkVmReader *reader, RkVmThread thread, RkAddressSpace *space, const RkRegisters *registers,
                         RkWalkFrame frames[RK_WALK_MAX_FRAMES]);

// What a machine calls the thread that was walked last, or "".
const char *rk_vm_reader_thread_name(const RkVmReader *reader);
