#include "collect/runtimes/vm.h"

const RkVmKind *rk_vm_kind(RkVmId id)
{
#define KIND(id, name) &rk_##name##_vm,
    static const RkVmKind *const kinds[] = {RK_VM_KINDS(KIND)};
    return kinds[id];
}

bool rk_vm_recognize(RkVm *vm, const RkImage *image)
{
    RkExports exports = rk_exports(image);
    for (RkVmId id = 0; id < RK_VM_KIND_COUNT; id++) {
        *vm = (RkVm){.id = id};
        if (rk_vm_kind(id)->recognize(vm, &exports))
            return true;
    }
    return false;
}

uint8_t rk_vms_add(RkVms *vms, const RkVm *vm)
{
    size_t index = 0;
    while (index < vms->count && (vms->vms[index].identity != vm->identity || vms->vms[index].bias != vm->bias))
        index++;
    if (vm->refusal || index == RK_MOST_VMS)
        return 0;
    if (index == vms->count) {
        vms->vms[index] = *vm;
        __atomic_store_n(&vms->count, index + 1, __ATOMIC_RELEASE); // a signal handler may leave by longjmp
    }
    return 1U << index;
}

static bool read_frames(RkVmWalk *walk, RkVm *vm)
{
    walk->found = 0;
    walk->memory.has_failed = false;
    return rk_vm_kind(vm->id)->read_frames(vm, walk) && !walk->memory.has_failed;
}

static size_t leave_code(RkAddressSpace *space, RkRegisters *registers, bool interrupted)
{
    RkVmWalk *walk = (RkVmWalk *)((char *)space->generated - offsetof(RkVmWalk, generated));
    for (size_t i = 0; i < walk->vms->count; i++) {
        RkVm *vm = &walk->vms->vms[i];
        const RkVmKind *kind = rk_vm_kind(vm->id);
        walk->found = 0;
        if (!kind->leave_code || vm->refusal || !kind->leave_code(vm, walk, registers, interrupted))
            continue;
        space->vms_met |= 1U << i;
        walk->generated.frames[0] = RK_FRAME_TORN;
        for (size_t at = 0; at < rk_vm_kept_count(walk); at++) {
            const RkVmFrame *frame = rk_vm_kept_frame(walk, at);
            walk->generated.frames[at] = frame->key ? walk->name(walk, vm, frame) : frame->function;
        }
        return rk_vm_kept_count(walk) ?: 1;
    }
    return 0;
}

// RK_FRAME_UNWIND_FAILED stands for all that lies beyond it.
static bool holds_anchor(const RkVmWalk *walk, size_t frame, uint64_t anchor)
{
    return anchor >= walk->stack_pointers[frame] &&
           (frame ? anchor < walk->stack_pointers[frame - 1] : walk->frames[0] == RK_FRAME_UNWIND_FAILED);
}

static bool is_anchored(RkVmWalk *walk)
{
    size_t placed = 0, count = rk_vm_kept_count(walk);
    for (size_t frame = walk->depth; frame-- > 0;)
        while (placed < count && holds_anchor(walk, frame, rk_vm_kept_frame(walk, placed)->anchor))
            placed++;
    return placed == count;
}

static void set_frame(RkVmWalk *walk, size_t index, RkWalkFrame frame, uint64_t stack_pointer)
{
    walk->frames[index] = frame;
    walk->stack_pointers[index] = stack_pointer;
}

// In place, from the innermost frame outwards.
static void insert_frames(RkVmWalk *walk, RkVm *vm)
{
    size_t placed = 0, count = rk_vm_kept_count(walk), end = walk->depth + count;
    for (size_t frame = walk->depth; placed < count && frame-- > 0;) {
        while (placed < count && holds_anchor(walk, frame, rk_vm_kept_frame(walk, placed)->anchor))
            set_frame(walk, --end, walk->name(walk, vm, rk_vm_kept_frame(walk, placed++)), walk->stack_pointers[frame]);
        set_frame(walk, --end, walk->frames[frame], walk->stack_pointers[frame]);
    }
    walk->depth += count;
}

// Under the innermost frame of the machine's own object.
static void insert_stand_in(RkVmWalk *walk, const RkVm *vm)
{
    const RkLoadedObject *object = walk->space->find_object(walk->space, vm->bias + vm->code);
    size_t at = walk->depth;
    while (at > 1 && object && rk_frame_object(walk->frames[at - 1]) != object->number)
        at--;
    for (size_t frame = walk->depth++; frame > at; frame--)
        set_frame(walk, frame, walk->frames[frame - 1], walk->stack_pointers[frame - 1]);
    set_frame(walk, at, RK_FRAME_TORN, walk->stack_pointers[at - 1]);
}

static void cut_middle(RkVmWalk *walk)
{
    if (walk->depth <= RK_WALK_MAX_FRAMES)
        return;
    size_t excess = walk->depth - RK_WALK_MAX_FRAMES;
    walk->frames[RK_VM_HALF - 1] = RK_FRAME_TRUNCATED;
    for (size_t frame = RK_VM_HALF; frame < RK_WALK_MAX_FRAMES; frame++)
        set_frame(walk, frame, walk->frames[frame + excess], walk->stack_pointers[frame + excess]);
    walk->depth = RK_WALK_MAX_FRAMES;
}

size_t rk_walk_mixed(RkVmWalk *walk, RkVms *vms, RkAddressSpace *space, const RkRegisters *registers,
                     RkWalkFrame frames[RK_WALK_MAX_FRAMES])
{
    walk->space = space;
    walk->thread_name[0] = '\0';
    walk->vms = vms;
    walk->generated.leave = leave_code;
    space->generated = &walk->generated;
    walk->depth = rk_walk_with_stack_pointers(space, registers, walk->frames, walk->stack_pointers);
    space->generated = NULL;
    uint8_t met = space->vms_met;
    for (size_t i = 0; i < vms->count && walk->depth; i++) {
        RkVm *vm = &vms->vms[i];
        bool is_met = met >> i & 1;
        if (!rk_vm_kind(vm->id)->read_frames ||
            (!is_met && !(vm->is_permanent && walk->frames[0] == RK_FRAME_UNWIND_FAILED)))
            continue;
        if (!walk->is_at_call)
            rk_vm_forget_pages(&walk->memory);
        if (read_frames(walk, vm) && is_anchored(walk) && (!walk->is_as_sampled || walk->is_as_sampled(walk, vm)))
            insert_frames(walk, vm);
        else if (is_met)
            insert_stand_in(walk, vm);
        cut_middle(walk);
    }
    __builtin_memcpy(frames, walk->frames, walk->depth * sizeof *frames);
    return walk->depth;
}

bool rk_vms_hash_frames(RkVmWalk *walk, RkVms *vms, uint8_t bits, RkFrameChain chain, unsigned __int128 *hash)
{
    uint64_t low = bits, high = ~low;
    walk->depth = 0;
    for (; bits; bits &= bits - 1) {
        RkVm *vm = &vms->vms[__builtin_ctz(bits)];
        if (rk_vm_kind(vm->id)->hash_chain) {
            low = rk_vm_hash(low, rk_vm_kind(vm->id)->hash_chain(vm, walk, chain));
            high = rk_vm_hash(high, low);
        }
        if (!rk_vm_kind(vm->id)->read_frames)
            continue;
        if (!read_frames(walk, vm))
            return false;
        for (size_t i = 0; i < rk_vm_kept_count(walk); i++) {
            low = rk_vm_hash(low, rk_vm_kept_frame(walk, i)->key);
            high = rk_vm_hash(high, low);
        }
    }
    *hash += (unsigned __int128)high << 64 | low;
    return true;
}
