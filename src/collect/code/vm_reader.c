#include "collect/code/vm_reader.h"

#include <unistd.h>

enum { REMEMBERED_SITES = 1 << 16 };

struct RkVmReader {
    RkVmWalk walk; // first, so that its callbacks find the rest
    RkModules *modules;
    int memory;
    GHashTable *sites; // by RkVmFrame.key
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

RkVmReader *rk_vm_reader_new(RkModules *modules)
{
    RkVmReader *reader = g_new0(RkVmReader, 1);
    reader->walk.memory.load_page = load_page;
    reader->walk.name = name_frame;
    reader->modules = modules;
    reader->sites = g_hash_table_new(NULL, NULL);
    return reader;
}

void rk_vm_reader_free(RkVmReader *reader)
{
    g_hash_table_unref(reader->sites);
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

size_t rk_vm_reader_walk(RkVmReader *reader, RkVmThread thread, RkAddressSpace *space, const RkRegisters *registers,
                         RkWalkFrame frames[RK_WALK_MAX_FRAMES])
{
    reader->walk.tid = thread.tid;
    reader->memory = thread.memory;
    return rk_walk_mixed(&reader->walk, thread.vms, space, registers, frames);
}
