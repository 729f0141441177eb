#include "collect/perf/user_stack.h"

#include "collect/shared/protocol.h"
#include "unwind/machine.h"

#include <sys/uio.h>

enum { WALK_OBJECTS = RK_WALK_MAX_FRAMES, BLOCK_PAGES = 4 };

typedef enum { LIVE_UNCHECKED, LIVE_SAME, LIVE_CHANGED } Live;

struct RkUserStackWalk {
    RkAddressSpace space; // first, so that its callbacks find the walk
    RkProcessMap *map;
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
        struct iovec pages[BLOCK_PAGES]; // a read stops only between these
        for (size_t i = 0; i < BLOCK_PAGES; i++)
            pages[i] = (struct iovec){(void *)(walk->block_address + i * RK_PAGE_SIZE), RK_PAGE_SIZE};
        ssize_t size = process_vm_readv(walk->sample->tid, &(struct iovec){walk->block, sizeof walk->block}, 1, pages,
                                        BLOCK_PAGES, 0);
        walk->block_size = MAX(size, 0);
    }
    if (address - walk->block_address + sizeof *word > walk->block_size)
        return false;
    memcpy(word, walk->block + (address - walk->block_address), sizeof *word);
    return true;
}

// What lies beyond the copy is read from the thread as it is now, if the copy's outermost return address is still in
// its place.
static bool read_word(RkAddressSpace *space, uint64_t address, uint64_t *word)
{
    RkUserStackWalk *walk = (RkUserStackWalk *)space;
    const RkRingRecord *sample = walk->sample;
    uint64_t offset = address - walk->sp, now;
    if (offset < sample->body_size && sample->body_size - offset >= sizeof *word) {
        memcpy(word, sample->body + offset, sizeof *word);
        walk->outermost_read = MAX(walk->outermost_read, address);
        return true;
    }
    if (!walk->outermost_read || address < walk->sp)
        return false;
    if (walk->live == LIVE_UNCHECKED)
        walk->live = read_live(walk, walk->outermost_read, &now) &&
                             memcmp(&now, sample->body + (walk->outermost_read - walk->sp), sizeof now) == 0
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
    return &walk->objects[index];
}

RkUserStackWalk *rk_user_stack_walk_new(void)
{
    RkUserStackWalk *walk = g_new0(RkUserStackWalk, 1);
    walk->space = (RkAddressSpace){.find_object = find_object, .read_word = read_word, .rules = &walk->rules};
    return walk;
}

uint64_t rk_user_stack_pointer(const RkRingRecord *sample)
{
    // A sample has every register that is numbered before this one.
    return sample->registers ? sample->registers[rk_machine_perf_numbers[RK_REGISTER_SP]] : 0;
}

size_t rk_dump_chain(const RkRingRecord *sample, uint64_t context, const uint64_t **addresses)
{
    const uint64_t *at = sample->chain, *end = at + sample->chain_length;
    while (at < end && *at++ != context) {
    }
    for (*addresses = at; at < end && *at < PERF_CONTEXT_MAX;)
        at++;
    return at - *addresses;
}

static RkWalkFrame caller_frame(RkUserStackWalk *walk, uint64_t return_address)
{
    const RkLoadedObject *object = find_object(&walk->space, return_address - 1);
    return object ? rk_frame(object->number, return_address - 1 - object->bias) : RK_FRAME_UNKNOWN_CODE;
}

// Go does some work for a goroutine on another stack, and the copy shows only that one. The kernel's walk by frame
// pointers crosses over.
static size_t add_goroutine(RkUserStackWalk *walk, size_t depth)
{
    RkModule *module = walk->modules[rk_frame_object(walk->frames[0])];
    if (!module || !rk_module_image(module)->go_table)
        return depth;
    const char *name = rk_module_symbol(module, rk_frame_address(walk->frames[0])) ?: "";
    if (!g_str_has_prefix(name, "runtime.systemstack") && !g_str_has_prefix(name, "runtime.asmcgocall") &&
        !g_str_has_prefix(name, "runtime.nanotime") && !g_str_has_prefix(name, "time.now"))
        return depth;
    const uint64_t *chain;
    size_t length = rk_dump_chain(walk->sample, PERF_CONTEXT_USER, &chain), first = depth > 1, end;
    while (depth > 1 && first < length && caller_frame(walk, chain[first]) != walk->frames[0])
        first++;
    for (end = ++first; end < length && rk_frame_object(caller_frame(walk, chain[end]));)
        end++;
    size_t added = MIN(end - first, RK_WALK_MAX_FRAMES - depth);
    memmove(walk->frames + added, walk->frames, depth * sizeof *walk->frames);
    for (size_t i = 0; i < added; i++)
        walk->frames[added - 1 - i] = caller_frame(walk, chain[first + i]);
    return depth + added;
}

RkUserStack rk_user_stack_walk(RkUserStackWalk *walk, RkProcessMap *map, const RkRingRecord *sample)
{
    RkUserStack stack = {.frames = walk->frames, .modules = walk->modules};
    RkRegisters registers;
    if (!sample->registers ||
        !rk_machine_from_perf(&registers, rk_machine_perf_mask(), (const uint8_t *)sample->registers))
        return stack;
    walk->map = map;
    walk->sample = sample;
    walk->sp = rk_user_stack_pointer(sample);
    walk->outermost_read = walk->object_count = walk->block_size = 0;
    walk->live = LIVE_UNCHECKED;
    stack.depth = add_goroutine(walk, rk_walk(&walk->space, &registers, walk->frames));
    return stack;
}
