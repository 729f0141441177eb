#include "experiment/import/perf/call_chains.h"

#include "experiment/import/perf/file/deferred.h"
#include "unwind/goroutine.h"
#include "unwind/machine.h"

enum {
    CACHE_BITS = 15,
    LOADED_LIMIT = 64,
    FRAME_LIMIT = (1 << 13) + 1, // what fits in a record, and the sample's own address
    USUAL_CHAIN_LIMIT = 127,
};

// The first part of a cache key: the version of an address space, or one of these.
#define WALK_FRAME UINT64_MAX
#define IN_KERNEL (UINT64_C(1) << 62)

typedef struct {
    uint64_t address;
    unsigned mode; // a PERF_RECORD_MISC_ processor mode
} Frame;

// Most frames have been seen under the same callers before, and then need no look-up of mapping, site or stack.
typedef struct {
    uint64_t space, address;
    uint32_t parent, stack;
} Known;

struct RkPerfStacks {
    RkAddressSpace space; // first, so that the unwinder's callbacks find the rest
    RkPerfObjects *objects;
    RkHiperfTables *tables;
    RkPerfStackFaults *faults;
    RkCatalog *catalog;
    const RkPerfMaps *user, *kernel;

    RkLoadedObject loaded[LOADED_LIMIT];
    size_t loaded_count;
    uint64_t loaded_version;
    uint64_t frame_pointer; // as sampled
    bool read_beyond_copy;
    RkRuleCache rules;
    RkWalkFrame walked[RK_WALK_MAX_FRAMES];

    Frame frames[FRAME_LIMIT]; // innermost first
    size_t frame_count;
    Known cache[1 << CACHE_BITS];
};

static const RkLoadedObject *find_object(RkAddressSpace *space, uint64_t address)
{
    RkPerfStacks *stacks = (RkPerfStacks *)space;
    for (size_t i = 0; i < stacks->loaded_count; i++)
        if (address >= stacks->loaded[i].start && address < stacks->loaded[i].end)
            return &stacks->loaded[i];
    const RkPerfMapping *mapping = rk_perf_maps_find(stacks->user, address);
    if (!mapping || stacks->loaded_count == LOADED_LIMIT ||
        !rk_perf_objects_load(stacks->objects, mapping, address, &stacks->loaded[stacks->loaded_count]))
        return NULL;
    return &stacks->loaded[stacks->loaded_count++];
}

// Only the copy of the stack was recorded.
static bool read_word(RkAddressSpace *space, uint64_t address, uint64_t *word)
{
    enum { LARGEST_FRAME = 8 << 20, RED_ZONE = 128 };
    RkPerfStacks *stacks = (RkPerfStacks *)space;
    stacks->read_beyond_copy |= address - space->window_address < LARGEST_FRAME;
    // An epilogue's unwind entry still points to registers that have been popped. Only the frame pointer matters.
    *word = stacks->frame_pointer;
    return space->window_address - address - 1 < RED_ZONE;
}

RkPerfStacks *rk_perf_stacks_new(RkPerfObjects *objects, RkHiperfTables *tables, RkPerfStackFaults *faults)
{
    RkPerfStacks *stacks = g_new0(RkPerfStacks, 1);
    stacks->space = (RkAddressSpace){.find_object = find_object, .read_word = read_word, .rules = &stacks->rules};
    stacks->objects = objects;
    stacks->tables = tables;
    stacks->faults = faults;
    stacks->catalog = rk_dataset_edit_catalog(objects->dataset);
    return stacks;
}

void rk_perf_stacks_free(RkPerfStacks *stacks)
{
    g_free(stacks);
}

// Its `stack` is 0 if the frame is not in the cache.
static Known *look_up(RkPerfStacks *stacks, uint64_t space, uint64_t address, uint32_t parent)
{
    uint64_t hash = (address + (space << 20) + ((uint64_t)parent << 32)) * UINT64_C(0x9e3779b97f4a7c15);
    Known *known = &stacks->cache[hash >> (64 - CACHE_BITS)];
    if (known->space != space || known->address != address || known->parent != parent)
        *known = (Known){space, address, parent, 0};
    return known;
}

static uint32_t add_named(RkPerfStacks *stacks, uint32_t parent, const char *name)
{
    return rk_catalog_add_stack(stacks->catalog, parent, rk_catalog_add_named_site(stacks->catalog, name));
}

static uint32_t add_frame(RkPerfStacks *stacks, uint32_t parent, Frame frame)
{
    bool is_kernel = frame.mode == PERF_RECORD_MISC_KERNEL;
    if (!is_kernel && frame.mode != PERF_RECORD_MISC_USER)
        return add_named(stacks, parent, frame.mode == PERF_RECORD_MISC_HYPERVISOR ? "<Hypervisor>" : "<Guest>");
    const RkPerfMaps *maps = is_kernel ? stacks->kernel : stacks->user;
    Known *known = look_up(stacks, rk_perf_maps_version(maps) | (is_kernel ? IN_KERNEL : 0), frame.address, parent);
    if (known->stack)
        return known->stack;
    // Recorders have described the kernel's own mapping in many ways, some of them wrong.
    RkPerfMapping whole_kernel = {.object = stacks->objects->kernel};
    const RkPerfMapping *mapping = rk_perf_maps_find(maps, frame.address);
    bool is_in_other_half = (int64_t)whole_kernel.object->base < 0 && (int64_t)frame.address >= 0;
    if (!mapping && (!is_kernel || is_in_other_half))
        return known->stack = add_named(stacks, parent, "<Unknown>");
    mapping = mapping ? mapping : &whole_kernel;
    uint64_t address = rk_perf_objects_address(stacks->objects, mapping, frame.address);
    uint32_t site = rk_perf_objects_site(stacks->objects, mapping->object, address);
    return known->stack = rk_catalog_add_stack(stacks->catalog, parent, site);
}

static uint32_t add_walked(RkPerfStacks *stacks, uint32_t parent, RkWalkFrame frame)
{
    Known *known = look_up(stacks, WALK_FRAME, frame, parent);
    if (known->stack)
        return known->stack;
    RkPerfObject *object = stacks->objects->by_walk_number->pdata[rk_frame_object(frame)];
    if (!object)
        return known->stack = add_named(stacks, parent, rk_frame_stand_in_name(frame));
    uint32_t site = rk_perf_objects_site(stacks->objects, object, rk_frame_address(frame));
    return known->stack = rk_catalog_add_stack(stacks->catalog, parent, site);
}

// Returns the user's part of the stack, or 0 if it cannot be unwound.
static uint32_t unwind(RkPerfStacks *stacks, const struct perf_event_attr *attr, const RkPerfSample *sample)
{
    RkRegisters registers;
    const char *machine = stacks->objects->header->machine;
    if ((*machine && !g_str_equal(machine, RK_MACHINE_NAME)) || sample->register_abi != PERF_SAMPLE_REGS_ABI_64 ||
        !rk_machine_from_perf(&registers, attr->sample_regs_user, sample->registers.at)) {
        stacks->faults->other_machine++;
        return 0;
    }
    // Halfway through an exec, the registers are those of a program that is gone.
    if (!rk_bytes_left(sample->stack) && stacks->frames[0].mode == PERF_RECORD_MISC_KERNEL &&
        !rk_perf_maps_find(stacks->user, registers.value[RK_REGISTER_PC]))
        return 0;
    if (stacks->loaded_version != rk_perf_maps_version(stacks->user) || stacks->loaded_count > LOADED_LIMIT / 4)
        stacks->loaded_count = 0;
    stacks->loaded_version = rk_perf_maps_version(stacks->user);
    stacks->space.window = sample->stack.at;
    stacks->space.window_address = registers.value[RK_REGISTER_SP];
    stacks->space.window_size = rk_bytes_left(sample->stack);
    stacks->frame_pointer = registers.value[RK_REGISTER_FP];
    stacks->read_beyond_copy = false;
    size_t count = rk_walk(&stacks->space, &registers, stacks->walked);
    if (count > 0 && stacks->walked[0] == RK_FRAME_UNWIND_FAILED) {
        bool was_cut =
            stacks->read_beyond_copy && rk_bytes_left(sample->stack) + sizeof(uint64_t) > attr->sample_stack_user / 2;
        stacks->walked[0] = was_cut ? RK_FRAME_TRUNCATED : RK_FRAME_UNWIND_FAILED;
        stacks->faults->copy_too_short += was_cut;
        stacks->faults->unwind_failed += !was_cut;
    }
    const GPtrArray *objects = stacks->objects->by_walk_number;
    size_t number = count > 0 ? rk_frame_object(stacks->walked[0]) : 0;
    const RkPerfObject *outermost = number < objects->len ? objects->pdata[number] : NULL;
    if (outermost)
        count = rk_add_goroutine(&stacks->space, &outermost->image,
                                 rk_perf_chain_part(sample->chain, PERF_CONTEXT_USER), stacks->walked, count);
    uint32_t stack = 0;
    for (size_t i = 0; i < count; i++)
        if (rk_frame_object(stacks->walked[i]) < objects->len)
            stack = add_walked(stacks, stack, stacks->walked[i]);
    return stack;
}

static void push(RkPerfStacks *stacks, uint64_t address, unsigned mode)
{
    if (stacks->frame_count < FRAME_LIMIT)
        stacks->frames[stacks->frame_count++] = (Frame){address, mode};
}

static unsigned mode_of_mark(uint64_t mark)
{
    return mark == PERF_CONTEXT_KERNEL ? PERF_RECORD_MISC_KERNEL
           : mark == PERF_CONTEXT_USER ? PERF_RECORD_MISC_USER
           : mark == PERF_CONTEXT_HV   ? PERF_RECORD_MISC_HYPERVISOR
                                       : PERF_RECORD_MISC_GUEST_KERNEL;
}

// The first address of each mode is an interrupted instruction, and the others follow their calls.
// Returns how many addresses the chain has.
static size_t push_chain(RkPerfStacks *stacks, RkBytes chain, bool *is_deferred)
{
    uint64_t thumb_bit = rk_perf_header_is_arm(stacks->objects->header);
    unsigned mode = stacks->frames[0].mode, last_mode = mode;
    size_t count = 0;
    while (rk_bytes_left(chain)) {
        uint64_t address = rk_bytes_u64(&chain);
        if ((*is_deferred = address == RK_PERF_CONTEXT_USER_DEFERRED))
            break;
        if (address >= PERF_CONTEXT_MAX) {
            mode = mode_of_mark(address);
            continue;
        }
        // The sample's own address is there already, and may be more precise.
        if (mode != last_mode)
            push(stacks, address, mode);
        else if (count > 0 && address)
            push(stacks, (address & ~thumb_bit) - 1, mode);
        last_mode = mode;
        count++;
    }
    return count;
}

static void drop_user_frames(RkPerfStacks *stacks, size_t kept)
{
    for (size_t i = 0; i < stacks->frame_count; i++)
        if (stacks->frames[i].mode == PERF_RECORD_MISC_USER)
            stacks->frame_count = MIN(i + kept, stacks->frame_count);
}

static void push_calls(RkPerfStacks *stacks, RkBytes branches)
{
    drop_user_frames(stacks, 1);
    while (rk_bytes_left(branches)) {
        RkBytes branch = rk_bytes_take_array(&branches, 1, sizeof(struct perf_branch_entry));
        push(stacks, rk_bytes_u64(&branch), PERF_RECORD_MISC_USER);
    }
}

uint32_t rk_perf_stacks_add(RkPerfStacks *stacks, const RkPerfRecord *record, const RkPerfSample *sample,
                            const RkPerfMaps *user, const RkPerfMaps *kernel)
{
    const struct perf_event_attr *attr = &record->event->attr;
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    stacks->user = user;
    stacks->kernel = kernel;
    stacks->frame_count = 0;
    push(stacks, sample->ip, mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN ? PERF_RECORD_MISC_USER : mode);

    uint32_t stack = 0;
    RkBytes chain = sample->chain;
    if (sample->shared_stack && !rk_hiperf_chain(stacks->tables, sample->pid, sample->shared_stack, &chain)) {
        stacks->faults->not_in_table++;
        stack = add_walked(stacks, 0, RK_FRAME_UNWIND_FAILED);
    }
    bool is_deferred = false;
    size_t depth = push_chain(stacks, chain, &is_deferred);
    stacks->faults->other_machine += sample->awaits_unwinding;
    if (rk_bytes_left(sample->registers) && attr->sample_type & PERF_SAMPLE_STACK_USER &&
        (stack = unwind(stacks, attr, sample))) {
        drop_user_frames(stacks, 0);
    } else if (rk_bytes_left(sample->branches) && attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) {
        push_calls(stacks, sample->branches);
    } else if (is_deferred) {
        stacks->faults->still_deferred++;
        stack = add_walked(stacks, 0, RK_FRAME_UNWIND_FAILED);
    } else if (depth == (attr->sample_max_stack ? attr->sample_max_stack : USUAL_CHAIN_LIMIT)) {
        stacks->faults->chain_too_deep++;
        stack = add_walked(stacks, 0, RK_FRAME_TRUNCATED);
    }
    for (size_t i = stacks->frame_count; i-- > 0;)
        stack = add_frame(stacks, stack, stacks->frames[i]);
    return stack;
}
