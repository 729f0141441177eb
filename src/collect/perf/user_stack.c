#include "collect/perf/user_stack.h"

#include "collect/shared/protocol.h"
#include "unwind/goroutine.h"
#include "unwind/machine.h"

#include <unistd.h>

enum { WALK_OBJECTS = RK_WALK_MAX_FRAMES, BLOCK_PAGES = 4 };

typedef enum { LIVE_UNCHECKED, LIVE_SAME, LIVE_CHANGED } Live;

struct RkUserStackWalk {
    RkAddressSpace space; // first, so that its callbacks find the walk
    RkProcessMap *map;
    RkVmReader *vm_reader;
    RkRemote *remote; // or NULL
    RkVms *vms;       // likewise
    const RkRingRecord *sample;
    uint64_t sp;
    uint64_t outermost_read; // the highest address read from the copy, or 0
    Live live;

    size_t object_count;
    RkLoadedObject objects[WALK_OBJECTS];
    RkModule *modules[WALK_OBJECTS + 1];

    uint64_t block_address;
    uint64_t block_size;
    uint8_t block[BLOCK_PAGES * RK_PAGE_SIZE];
    RkWalkFrame frames[RK_WALK_MAX_FRAMES];
    RkRuleCache rules;
};

static bool read_live(RkUserStackWalk *walk, uint64_t address, uint64_t *word)
{
    if (address < walk->block_address || address - walk->block_address + sizeof *word > walk->block_size) {
        walk->block_address = address & ~(uint64_t)(RK_PAGE_SIZE - 1);
        int memory = walk->remote ? rk_remote_thread(walk->remote, walk->sample->tid, walk->sp).memory : -1;
        ssize_t size = pread(memory, walk->block, sizeof walk->block, (off_t)walk->block_address);
        walk->block_size = MAX(size, 0);
    }
    if (address - walk->block_address + sizeof *word > walk->block_size)
        return false;
    memcpy(word, walk->block + (address - walk->block_address), sizeof *word);
    return true;
}

// What lies beyond the PERF_SAMPLE_STACK_USER copy is read from the thread as it is now, provided
// that the word at `outermost_read` has not changed since the sample.
static bool read_word(RkAddressSpace *space, uint64_t address, uint64_t *word)
{
    RkUserStackWalk *walk = (RkUserStackWalk *)space;
    const RkRingRecord *sample = walk->sample;
    RkBytes copy = sample->body;
    rk_bytes_take(&copy, address - walk->sp);
    uint64_t copied = rk_bytes_u64(&copy), now;
    if (!copy.failed) {
        *word = copied;
        walk->outermost_read = MAX(walk->outermost_read, address);
        return true;
    }
    if (!walk->outermost_read || address < walk->sp)
        return false;
    if (walk->live == LIVE_UNCHECKED)
        walk->live = read_live(walk, walk->outermost_read, &now) &&
                             memcmp(&now, sample->body.at + (walk->outermost_read - walk->sp), sizeof now) == 0
                         ? LIVE_SAME
                         : LIVE_CHANGED;
    return walk->live == LIVE_SAME && read_live(walk, address, word);
}

static const RkLoadedObject *find_object(RkAddressSpace *space, uint64_t address)
{
    RkUserStackWalk *walk = (RkUserStackWalk *)space;
    for (size_t i = 0; i < walk->object_count; i++)
        if (address >= walk->objects[i].start && address < walk->objects[i].end)
            return &walk->objects[i];
    const RkRegion *code = rk_process_map_code(walk->map, address);
    if (!code || walk->object_count == WALK_OBJECTS)
        return NULL;
    size_t index = walk->object_count++;
    walk->modules[index + 1] = code->module;
    walk->objects[index] = (RkLoadedObject){rk_module_image(code->module),    code->start,        code->end, code->bias,
                                            rk_module_identity(code->module), .number = index + 1};
    walk->objects[index].vms = walk->vms ? rk_vms_meet(walk->vms, walk->map->modules, code->module, code->bias) : 0;
    return &walk->objects[index];
}

RkUserStackWalk *rk_user_stack_walk_new(RkModules *modules)
{
    RkUserStackWalk *walk = g_new0(RkUserStackWalk, 1);
    walk->space = (RkAddressSpace){.find_object = find_object, .read_word = read_word, .rules = &walk->rules};
    walk->vm_reader = rk_vm_reader_new(modules);
    return walk;
}

void rk_user_stack_walk_free(RkUserStackWalk *walk)
{
    rk_vm_reader_free(walk->vm_reader);
    g_free(walk);
}

uint64_t rk_user_stack_pointer(const RkRingRecord *sample)
{
    RkBytes registers = sample->registers;
    // A sample has every register that is numbered before this one.
    rk_bytes_take_array(&registers, rk_machine_perf_numbers[RK_REGISTER_SP], sizeof(uint64_t));
    return rk_bytes_u64(&registers);
}

RkUserStack rk_user_stack_walk(RkUserStackWalk *walk, RkProcessMap *map, RkRemote *remote, const RkRingRecord *sample)
{
    RkUserStack stack = {.frames = walk->frames, .modules = walk->modules, .thread_name = ""};
    RkRegisters registers;
    if (!rk_bytes_remain(&sample->registers) ||
        !rk_machine_from_perf(&registers, rk_machine_perf_mask(), sample->registers.at))
        return stack;
    walk->map = map;
    walk->sample = sample;
    walk->sp = rk_user_stack_pointer(sample);
    walk->outermost_read = walk->object_count = walk->block_size = 0;
    walk->live = LIVE_UNCHECKED;
    walk->remote = remote;
    walk->vms = remote ? rk_remote_vms(remote) : NULL;
    // The first walk through a virtual machine is the one that finds it.
    if (!walk->vms || !walk->vms->count)
        stack.depth = rk_walk(&walk->space, &registers, walk->frames);
    if (walk->vms && walk->vms->count) {
        RkVmThread thread = rk_remote_thread(remote, (pid_t)sample->tid, walk->sp);
        thread.sample = &(RkVmSample){sample->time, sample->registers, sample->body};
        stack.depth = rk_vm_reader_walk(walk->vm_reader, thread, &walk->space, &registers, walk->frames);
        stack.thread_name = rk_vm_reader_thread_name(walk->vm_reader);
    }
    RkModule *outermost = walk->modules[rk_frame_object(walk->frames[0])];
    if (outermost)
        stack.depth = rk_add_goroutine(&walk->space, rk_module_image(outermost),
                                       rk_perf_chain_part(sample->chain, PERF_CONTEXT_USER), walk->frames, stack.depth);
    return stack;
}
