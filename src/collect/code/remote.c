#include "collect/code/remote.h"

#include "collect/shared/protocol.h"
#include "collect/shared/syscall.h"
#include "unwind/machine.h"

#include <unistd.h>

enum {
    SNAPSHOT_SIZE = 2 * RK_PAGE_SIZE,
    BLOCK_SIZE = 8 * RK_PAGE_SIZE,
    WALK_OBJECTS = RK_WALK_MAX_FRAMES,
    MAPS_COST_RATIO = 50, // a process can have very many mappings, and generated code always looks new
};

typedef struct {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t file_start; // where the file's first page is mapped
    const char *path;
    RkModule *module; // found when first needed
} Code;

struct RkRemote {
    pid_t pid; // of the thread last walked, since /proc shows no memory for a main thread that has ended
    int memory;
    uint64_t readable_address;
    GArray *mappings;
    GArray *code; // of Code, in order; it borrows the mappings' paths
    int64_t maps_time;
    int64_t next_maps_time;
    RkVms vms;
};

struct RkRemoteWalk {
    RkAddressSpace space; // first, so that its callbacks find the walk
    RkModules *modules;
    RkVmReader *vm_reader;
    RkVmThread thread;
    RkRemote *remote;
    RkRegisters registers;
    int64_t since;
    uint64_t wrapper_frame;
    RkRemoteStack result;

    size_t object_count;
    RkLoadedObject objects[WALK_OBJECTS];
    RkModule *object_modules[WALK_OBJECTS];

    uint64_t block_address;
    uint64_t block_size;
    uint8_t block[BLOCK_SIZE];
    uint8_t snapshot[SNAPSHOT_SIZE];
    RkWalkFrame frames[RK_WALK_MAX_FRAMES];
    RkRuleCache rules;
};

RkRemote *rk_remote_new(pid_t pid)
{
    return RK_NEW((RkRemote){.pid = pid, .memory = -1, .code = g_array_new(FALSE, FALSE, sizeof(Code))});
}

void rk_remote_free(RkRemote *remote)
{
    if (remote->memory >= 0)
        close(remote->memory);
    g_clear_pointer(&remote->mappings, g_array_unref);
    g_array_unref(remote->code);
    g_free(remote);
}

RkVms *rk_remote_vms(RkRemote *remote)
{
    return &remote->vms;
}

RkVmThread rk_remote_thread(RkRemote *remote, pid_t tid, uint64_t sp)
{
    remote->pid = tid;
    if (remote->memory < 0) {
        remote->memory = rk_proc_open_memory(remote->pid);
        remote->readable_address = sp;
    }
    return (RkVmThread){tid, remote->memory, &remote->vms, NULL};
}

static size_t read_memory(const RkRemote *remote, uint64_t address, void *bytes, size_t size)
{
    ssize_t got = pread(remote->memory, bytes, size, (off_t)address);
    return MAX(got, 0);
}

bool rk_remote_is_stale(const RkRemote *remote)
{
    char byte;
    return remote->memory >= 0 && pread(remote->memory, &byte, 1, (off_t)remote->readable_address) == 0;
}

static bool read_word(RkAddressSpace *space, uint64_t address, uint64_t *word)
{
    RkRemoteWalk *walk = (RkRemoteWalk *)space;
    walk->result.read_more = true;
    if (address < walk->block_address || address - walk->block_address + sizeof *word > walk->block_size) {
        walk->block_address = address & ~(uint64_t)(RK_PAGE_SIZE - 1);
        walk->block_size = read_memory(walk->remote, walk->block_address, walk->block, sizeof walk->block);
    }
    uint64_t offset = address - walk->block_address;
    if (offset + sizeof *word > walk->block_size)
        return false;
    memcpy(word, walk->block + offset, sizeof *word);
    return true;
}

// False if the mappings are no older than the thread's state, or were read too recently.
static bool reread_maps(RkRemoteWalk *walk)
{
    RkRemote *remote = walk->remote;
    if (remote->maps_time > walk->since)
        return false;
    int64_t start = rk_now();
    if (start < remote->next_maps_time) {
        walk->result.worth_retry = true;
        return false;
    }
    g_clear_pointer(&remote->mappings, g_array_unref);
    remote->mappings = rk_proc_mappings(remote->pid);
    g_array_set_size(remote->code, 0);
    const RkMapping *first = NULL;
    RK_EACH (const RkMapping, mapping, remote->mappings) {
        // lld maps several segments from the first page.
        if (mapping->offset == 0)
            first = mapping;
        if (mapping->executable && first && g_str_equal(first->path, mapping->path)) {
            Code code = {mapping->start, mapping->end, mapping->offset, first->start, mapping->path, NULL};
            g_array_append_val(remote->code, code);
        }
    }
    remote->maps_time = start;
    remote->next_maps_time = start + MIN((rk_now() - start) * MAPS_COST_RATIO, RK_SECOND / 4);
    return true;
}

static int compare_code(const void *address, const void *element)
{
    const Code *code = element;
    return *(const uint64_t *)address < code->start ? -1 : *(const uint64_t *)address >= code->end;
}

// The code at `address`, if its file is still the one that is mapped there.
static const Code *find_code(RkRemoteWalk *walk, uint64_t address)
{
    RkRemote *remote = walk->remote;
    Code *code =
        remote->code->len ? bsearch(&address, remote->code->data, remote->code->len, sizeof *code, compare_code) : NULL;
    uint8_t head[RK_MODULE_HEAD_SIZE];
    if (!code || read_memory(remote, code->file_start, head, sizeof head) != sizeof head)
        return NULL;
    if (!code->module)
        code->module = rk_modules_find(
            walk->modules, &(RkModuleQuery){.pid = remote->pid, .path = code->path, .address = address, .head = head});
    return rk_module_starts_with(code->module, head) ? code : NULL;
}

static const RkLoadedObject *find_object(RkAddressSpace *space, uint64_t address)
{
    RkRemoteWalk *walk = (RkRemoteWalk *)space;
    for (size_t i = 0; i < walk->object_count; i++)
        if (address >= walk->objects[i].start && address < walk->objects[i].end)
            return &walk->objects[i];
    const Code *code = find_code(walk, address);
    if (!code && reread_maps(walk))
        code = find_code(walk, address);
    uint64_t bias;
    if (!code || walk->object_count == WALK_OBJECTS || !rk_module_bias(code->module, code->start, code->offset, &bias))
        return NULL;
    size_t index = walk->object_count++;
    walk->object_modules[index] = code->module;
    walk->objects[index] = (RkLoadedObject){rk_module_image(code->module),
                                            code->start,
                                            code->end,
                                            bias,
                                            rk_module_identity(code->module),
                                            index + 1,
                                            rk_module_is_agent(code->module) ? walk->wrapper_frame : 0,
                                            rk_vms_meet(&walk->remote->vms, walk->modules, code->module, bias)};
    return &walk->objects[index];
}

RkRemoteWalk *rk_remote_walk_new(RkModules *modules)
{
    RkRemoteWalk *walk = g_new0(RkRemoteWalk, 1);
    walk->modules = modules;
    walk->vm_reader = rk_vm_reader_new(modules);
    walk->space = (RkAddressSpace){
        .find_object = find_object, .read_word = read_word, .window = walk->snapshot, .rules = &walk->rules};
    return walk;
}

void rk_remote_walk_free(RkRemoteWalk *walk)
{
    rk_vm_reader_free(walk->vm_reader);
    g_free(walk);
}

bool rk_remote_snapshot(RkRemoteWalk *walk, RkRemote *remote, pid_t tid, const RkSyscallState *state)
{
    walk->thread = rk_remote_thread(remote, tid, state->sp);
    walk->remote = remote;
    walk->space.window_address = state->sp;
    walk->space.window_size = read_memory(remote, state->sp, walk->snapshot, sizeof walk->snapshot);
    rk_machine_from_syscall(&walk->registers, state->sp, state->pc, state->number >= 0 ? state->arguments : NULL);
    return remote->memory >= 0 && state->pc != 0;
}

RkRemoteStack rk_remote_walk(RkRemoteWalk *walk, int64_t since, uint64_t wrapper_frame)
{
    walk->wrapper_frame = wrapper_frame;
    walk->since = since;
    walk->object_count = 0;
    walk->block_size = 0;
    walk->result = (RkRemoteStack){.frames = walk->frames};
    walk->result.depth = rk_vm_reader_walk(walk->vm_reader, walk->thread, &walk->space, &walk->registers, walk->frames);
    walk->result.is_mixed =
        walk->space.vms_met || (walk->thread.vms->count && walk->frames[0] == RK_FRAME_UNWIND_FAILED);
    walk->result.thread_name = rk_vm_reader_thread_name(walk->vm_reader);
    walk->result.read_more |= walk->result.is_mixed;
    bool has_gap = walk->frames[0] == RK_FRAME_UNWIND_FAILED;
    for (size_t i = 0; i < walk->result.depth; i++)
        has_gap |= walk->frames[i] == RK_FRAME_UNKNOWN_CODE || rk_frame_is_generated(walk->frames[i]);
    walk->result.worth_retry &= has_gap;
    return walk->result;
}

RkModule *rk_remote_module(const RkRemoteWalk *walk, RkWalkFrame frame)
{
    return rk_frame_object(frame) ? walk->object_modules[rk_frame_object(frame) - 1] : NULL;
}

RkWalkFrame rk_remote_frame(RkRemoteWalk *walk, uint64_t address)
{
    const RkLoadedObject *object = find_object(&walk->space, address);
    return object ? rk_frame(object->number, address - object->bias) : RK_FRAME_UNKNOWN_CODE;
}
