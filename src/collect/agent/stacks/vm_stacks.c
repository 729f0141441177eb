#include "collect/agent/stacks/vm_stacks.h"

#include "collect/agent/base/connection.h"
#include "collect/runtimes/vm.h"
#include "collect/shared/preload.h"

enum { SITE_BUCKETS = 1 << 14 };
_Static_assert((int)RK_THREAD_VM_SITES < SITE_BUCKETS, "a search must end at an empty bucket");

struct RkOwnVms {
    RkVmWalk walk; // first, so that its callbacks find the rest
    RkAgentThread *thread;
    int64_t time;
    RkVms vms;
    uint64_t thread_name; // a hash of the last that was sent, and its thread
    size_t site_count;
    uint16_t numbers[SITE_BUCKETS]; // of the sites that have been sent; 0 for none
    uint64_t keys[RK_THREAD_VM_SITES + 1];
    char texts[RK_VM_NAME_SIZE + RK_VM_FILE_SIZE];
};

_Atomic uint64_t rk_generating_vm;

static const uint8_t *load_page(RkVmMemory *memory, uint64_t page, size_t entry __attribute__((unused)))
{
    return rk_is_readable(((RkOwnVms *)memory)->thread, page) ? (const uint8_t *)page : NULL;
}

static bool send_site(RkOwnVms *own, RkVm *vm, const RkVmFrame *frame, uint16_t number)
{
    RkVmSite *site = &own->walk.site;
    if (!rk_vm_kind(vm->id)->describe(vm, &own->walk.memory, frame, site))
        return false;
    RkVmSiteRecord record = {{.kind = RK_RECORD_VM_SITE, .time = own->time}, number, vm->id, site->line};
    const char *end = rk_append_text(rk_append_text(own->texts, site->name) + 1, site->file) + 1;
    return rk_ring_push(own->thread, &record.header, sizeof record, own->texts, end - own->texts);
}

static RkWalkFrame name_frame(RkVmWalk *walk, RkVm *vm, const RkVmFrame *frame)
{
    RkOwnVms *own = (RkOwnVms *)walk;
    size_t bucket = frame->key % SITE_BUCKETS;
    while (own->numbers[bucket] && own->keys[own->numbers[bucket]] != frame->key)
        bucket = (bucket + 1) % SITE_BUCKETS;
    if (!own->numbers[bucket]) {
        uint16_t number = own->site_count + 1;
        if (number > RK_THREAD_VM_SITES || !send_site(own, vm, frame, number))
            return RK_FRAME_TORN;
        own->site_count = number;
        own->keys[number] = frame->key;
        atomic_signal_fence(memory_order_seq_cst); // a signal handler may leave by longjmp
        own->numbers[bucket] = number;
    }
    return rk_vm_frame(own->numbers[bucket]);
}

static RkOwnVms *new_own_vms(RkAgentThread *thread)
{
    RkOwnVms *own = rk_map_private(sizeof *own);
    if (!own)
        return NULL;
    RK_SYSCALL(madvise, own, sizeof *own, MADV_DONTFORK);
    own->walk.memory.load_page = load_page;
    own->walk.name = name_frame;
    own->thread = thread;
    atomic_signal_fence(memory_order_seq_cst);
    return own;
}

void rk_meet_vm(RkAgentThread *thread, RkKnownObject *object)
{
    RkVm vm;
    if (!rk_vm_recognize(&vm, &object->image) || vm.refusal || !(thread->vms = thread->vms ?: new_own_vms(thread)))
        return;
    vm.identity = object->loaded.identity;
    vm.bias = object->loaded.bias;
    vm.is_permanent = object->is_permanent;
    object->loaded.vms = rk_vms_add(&thread->vms->vms, &vm);
    if (rk_vm_kind(vm.id)->leave_code)
        rk_generating_vm = vm.bias + vm.code;
}

bool rk_has_chaining_vm(const RkAgentThread *thread)
{
    for (size_t i = 0; thread->vms && i < thread->vms->vms.count; i++)
        if (rk_vm_kind(thread->vms->vms.vms[i].id)->hash_chain)
            return true;
    return false;
}

static void send_thread_name(RkOwnVms *own)
{
    const char *name = own->walk.thread_name, *end = name;
    uint64_t hash = own->thread->tid;
    while (*end)
        hash = rk_vm_hash(hash, (uint8_t)*end++);
    RkRecord record = {.kind = RK_RECORD_VM_THREAD, .time = own->time};
    if (*name && hash != own->thread_name && rk_ring_push(own->thread, &record, sizeof record, name, end + 1 - name))
        own->thread_name = hash;
}

size_t rk_walk_with_vms(RkAgentThread *thread, const RkRegisters *registers, bool is_at_call, int64_t time)
{
    RkOwnVms *own = thread->vms;
    if (own->site_count > RK_THREAD_VM_SITES - RK_WALK_MAX_FRAMES) {
        thread->last_depth = 0; // its numbers are about to be given out again
        __builtin_memset(own->numbers, 0, sizeof own->numbers);
        atomic_signal_fence(memory_order_seq_cst);
        own->site_count = 0;
    }
    own->time = time;
    own->walk.is_at_call = is_at_call;
    size_t depth = rk_walk_mixed(&own->walk, &own->vms, &thread->space, registers, thread->frames);
    send_thread_name(own);
    return depth;
}

bool rk_fingerprint_vms(RkAgentThread *thread, uint8_t bits, RkFrameChain chain, RkFingerprint *fingerprint)
{
    thread->vms->walk.space = &thread->space;
    return rk_vms_hash_frames(&thread->vms->walk, &thread->vms->vms, bits, chain, fingerprint);
}
