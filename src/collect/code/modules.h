// The files that the profiled processes have loaded, and the stacks made of addresses in them.
#pragma once

#include "collect/runtimes/vm.h"
#include "experiment/write/writer.h"
#include "symbols/binary.h"

#include <sys/types.h>

typedef struct RkModules RkModules;

// Belongs to the RkModules, and is shared by all the processes that load the same file.
typedef struct RkModule RkModule;

enum { RK_MODULE_HEAD_SIZE = 1024 };

// How to find a module's file, and how to know it.
typedef struct {
    pid_t pid;
    const char *path;
    uint64_t address; // any at which the process has it mapped
    const uint8_t *build_id;
    size_t build_id_size;
    const uint8_t *head; // the file's first RK_MODULE_HEAD_SIZE bytes, or NULL
    uint64_t inode;      // or 0; if given, it alone tells the file
} RkModuleQuery;

// Borrows the writer.
RkModules *rk_modules_new(RkWriter *writer, const char *agent_path);
void rk_modules_free(RkModules *modules);

// Never fails: a module whose file cannot be had has a name and no contents.
RkModule *rk_modules_find(RkModules *modules, const RkModuleQuery *query);

bool rk_module_is_agent(const RkModule *module); // or libreckon; takes NULL
const char *rk_module_path(const RkModule *module);
int rk_module_fd(const RkModule *module); // borrowed; -1 if it has no file
const RkImage *rk_module_image(const RkModule *module);
uint64_t rk_module_identity(const RkModule *module);
bool rk_module_starts_with(const RkModule *module, const uint8_t head[RK_MODULE_HEAD_SIZE]);

// The load bias, given that the code at `offset` in the file is mapped at `address`.
bool rk_module_bias(const RkModule *module, uint64_t address, uint64_t offset, uint64_t *bias);

// Borrowed; NULL if it has no file.
RkBinary *rk_module_binary(RkModule *module);

const char *rk_module_symbol(RkModule *module, uint64_t address);

// What to call the data at an address: "table+0x28", or "libz.so.1+0x1d040" if no symbol covers it. The caller frees
// it.
char *rk_module_data_name(RkModule *module, uint64_t address);

// The variable at an address, or NULL; and the function and line there: "parse (parse.c:40)". The caller frees them.
char *rk_module_variable(RkModule *module, uint64_t address);
char *rk_module_code_name(RkModule *module, uint64_t address);

typedef enum { RK_MODULE_OUTSIDE, RK_MODULE_CONTENTS, RK_MODULE_ZEROS } RkModulePart;
RkModulePart rk_module_part(const RkModule *module, uint64_t address);

// Interns the site of a function in an object that has no file. Without a symbol it is a new site, to be named later.
uint32_t rk_modules_symbol_site(RkModules *modules, const char *object, const char *symbol);

// The virtual machine that the module holds, with addresses in its file; or NULL. Warns of one that cannot be read.
const RkVm *rk_modules_find_vm(RkModules *modules, RkModule *module);

// The same warning for one that has been refused only as it ran.
void rk_modules_warn_of_vm(RkModules *modules, const char *subject, const RkVm *vm);

typedef struct {
    RkVmId vm;
    const char *function;
    const char *file;
    uint32_t line;
} RkVmLine;

// Interns the site of a line that a virtual machine runs.
uint32_t rk_modules_vm_site(RkModules *modules, RkVmLine line);

// What a virtual machine says of a thread that waits on a futex with this stack. The texts are static or interned.
RkVmWait rk_modules_vm_wait(RkModules *modules, uint32_t stack);

// The stack in which `parent` calls the frame, whose object is `module`. The agent's own frames are left out, and
// those of cancellation.h.
uint32_t rk_modules_extend(RkModules *modules, uint32_t parent, RkModule *module, RkWalkFrame frame);

// Where a site that `rk_modules_extend` made lies. The module is NULL for any other site.
typedef struct {
    RkModule *module;
    uint64_t address;
} RkModuleSite;
RkModuleSite rk_modules_site(const RkModules *modules, uint32_t site);

// The stack in which `parent` calls a made-up frame.
uint32_t rk_modules_extend_named(RkModules *modules, uint32_t parent, const char *name);

// The stack for the agent's own time.
uint32_t rk_modules_overhead_stack(RkModules *modules);
bool rk_modules_is_overhead(const RkModules *modules, uint32_t stack);

// The part of `stack` down to the last function that it shares with `other`.
uint32_t rk_modules_common_stack(RkModules *modules, uint32_t stack, uint32_t other);
