#include "collect/code/vm_reader.h"

#include "collect/shared/syscall.h"

#include <unistd.h>

enum { REMEMBERED_SITES = 1 << 16, REMEMBERED_THREADS = 1021 };

// Hashes of a thread's frames as they were last read, and as they were read before that sample was taken.
typedef struct {
    int64_t time;
    uint64_t last, before;
} Readings;

struct RkVmReader {
    RkVmWalk walk; // first, so that its callbacks find the rest
    RkModules *modules;
    int memory;
    const RkVmSample *sample;
    Readings readings[REMEMBERED_THREADS]; // by tid
    GHashTable *sites;                     // by RkVmFrame.key
    GHashTable *refused;                   // the identities of the machines that it has warned of
    uint8_t pages[RK_VM_PAGES][RK_VM_PAGE_SIZE];
};

static const uint8_t *load_page(RkVmMemory *memory, uint64_t page, size_t entry)
{
    RkVmReader *reader = (RkVmReader *)memory;
    bool is_read = pread(reader->memory, reader->pages[entry], RK_VM_PAGE_SIZE, (off_t)page) == RK_VM_PAGE_SIZE;
    return is_read ? reader->pages[entry] : NULL;
}

static RkWalkFrame name_frame(RkVmWalk *walk, RkVm *vm, const RkVmFrame *frame)
{
    RkVmReader *reader = (RkVmReader *)walk;
    uint32_t site = GPOINTER_TO_UINT(g_hash_table_lookup(reader->sites, GSIZE_TO_POINTER(frame->key)));
    if (site)
        return rk_vm_frame(site);
    if (!rk_vm_kind(vm->id)->describe(vm, &walk->memory, frame, &walk->site))
        return RK_FRAME_TORN;
    site = rk_modules_vm_site(reader->modules, (RkVmLine){vm->id, walk->site.name, walk->site.file, walk->site.line});
    if (g_hash_table_size(reader->sites) >= REMEMBERED_SITES)
        g_hash_table_remove_all(reader->sites);
    g_hash_table_insert(reader->sites, GSIZE_TO_POINTER(frame->key), GUINT_TO_POINTER(site));
    return rk_vm_frame(site);
}

static bool points_into(RkBytes words, uint64_t start, uint64_t size)
{
    while (rk_bytes_left(words) >= sizeof(uint64_t))
        if (rk_bytes_u64(&words) - start < size)
            return true;
    return false;
}

// The sample's stack, as far as the end of the native frame that holds the anchor.
static RkBytes stack_up_to(const RkVmWalk *walk, RkBytes stack, uint64_t anchor)
{
    size_t frame = walk->depth - 1;
    while (frame > 0 && walk->stack_pointers[frame] <= anchor)
        frame--;
    return rk_bytes_take(
        &stack, MIN(walk->stack_pointers[frame] - walk->stack_pointers[walk->depth - 1], rk_bytes_left(stack)));
}

// A machine's frames are not in the kernel's copy. They count if they were the same at the readings before and after
// the sample, and the sample itself has a pointer into the innermost function.
static bool is_as_sampled(RkVmWalk *walk, RkVm *vm)
{
    RkVmReader *reader = (RkVmReader *)walk;
    const RkVmSample *sample = reader->sample;
    const RkVmFrame *innermost = rk_vm_kept_frame(walk, 0);
    uint64_t hash = rk_vm_hash(walk->tid, walk->found ? innermost->function : 0);
    for (size_t i = 1; i < rk_vm_kept_count(walk); i++)
        hash = rk_vm_hash(hash, rk_vm_kept_frame(walk, i)->key);
    Readings *readings = &reader->readings[walk->tid % REMEMBERED_THREADS];
    *readings = (Readings){rk_now(), hash, readings->time < sample->time ? readings->last : readings->before};
    if (readings->before != hash || !walk->found)
        return false;
    uint64_t size = rk_vm_kind(vm->id)->function_size(vm, &walk->memory, innermost);
    return points_into(sample->registers, innermost->function, size) ||
           points_into(stack_up_to(walk, sample->stack, innermost->anchor), innermost->function, size);
}

RkVmReader *rk_vm_reader_new(RkModules *modules)
{
    RkVmReader *reader = g_new0(RkVmReader, 1);
    reader->walk.memory.load_page = load_page;
    reader->walk.name = name_frame;
    reader->modules = modules;
    reader->sites = g_hash_table_new(NULL, NULL);
    reader->refused = g_hash_table_new(NULL, NULL);
    return reader;
}

void rk_vm_reader_free(RkVmReader *reader)
{
    g_hash_table_unref(reader->sites);
    g_hash_table_unref(reader->refused);
    g_free(reader);
}

uint8_t rk_vms_meet(RkVms *vms, RkModules *modules, RkModule *module, uint64_t bias)
{
    const RkVm *found = rk_modules_find_vm(modules, module);
    if (!found)
        return 0;
    RkVm vm = *found;
    vm.identity = rk_module_identity(module);
    vm.bias = bias;
    vm.is_permanent = true; // a read from outside cannot fault
    return rk_vms_add(vms, &vm);
}

RkVmLock rk_vms_own_lock_at(const RkVms *vms, uint64_t address)
{
    for (const RkVm *vm = vms->vms; vm < vms->vms + vms->count; vm++) {
        const RkVmKind *kind = rk_vm_kind(vm->id);
        const char *name = kind->own_lock_at ? kind->own_lock_at(vm, address) : NULL;
        if (name)
            return (RkVmLock){vm->bias + vm->code, name};
    }
    return (RkVmLock){0};
}

size_t rk_vm_reader_walk(RkVmReader *reader, RkVmThread thread, RkAddressSpace *space, const RkRegisters *registers,
                         RkWalkFrame frames[RK_WALK_MAX_FRAMES])
{
    reader->walk.tid = thread.tid;
    reader->memory = thread.memory;
    reader->sample = thread.sample;
    reader->walk.is_as_sampled = thread.sample ? is_as_sampled : NULL;
    size_t depth = rk_walk_mixed(&reader->walk, thread.vms, space, registers, frames);
    for (const RkVm *vm = thread.vms->vms; vm < thread.vms->vms + thread.vms->count; vm++)
        if (vm->refusal && g_hash_table_add(reader->refused, GSIZE_TO_POINTER(vm->identity)))
            rk_modules_warn_of_vm(reader->modules, "the program's virtual machine", vm);
    return depth;
}

const char *rk_vm_reader_thread_name(const RkVmReader *reader)
{
    return reader->walk.thread_name;
}
