#include "collect/code/modules.h"

#include "collect/base/procfs.h"
#include "collect/code/cancellation.h"
#include "collect/shared/preload.h"
#include "experiment/catalog/catalog.h"
#include "symbols/elf/demangle.h"
#include "unwind/cfi.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

struct RkModule {
    char *path;
    char *key;
    int fd;
    uint64_t inode;
    GMappedFile *file;
    RkImage image;
    RkCancelHelpers cancel_helpers;
    uint8_t *own_build_id; // of a module without a file
    RkBinary *binary;
    bool binary_tried;
    RkVm *vm;
    bool vm_tried;
    bool is_agent;  // or libreckon
    int64_t object; // its number in the experiment; -1 until a stack has it
};

struct RkModules {
    RkWriter *writer;
    GHashTable *by_key;  // owns them
    GHashTable *by_path; // the last found under each path that a process used
    GHashTable *symbol_sites;
    GHashTable *vm_lines; // an RkVmLine for each site that is one; its texts are interned
    GArray *sites;        // of RkModuleSite, by number
    RkModule *vdso;
    uint32_t overhead_stack; // 0 until it is needed
};

static void free_module(void *data)
{
    RkModule *module = data;
    g_clear_pointer(&module->binary, rk_binary_free);
    g_clear_pointer(&module->file, g_mapped_file_unref);
    if (module->fd >= 0)
        close(module->fd);
    g_free(module->vm);
    g_free(module->own_build_id);
    g_free(module->path);
    g_free(module->key);
    g_free(module);
}

static const uint8_t *contents(const RkModule *module, size_t *size)
{
    *size = module->file ? g_mapped_file_get_length(module->file) : 0;
    return module->file ? (const uint8_t *)g_mapped_file_get_contents(module->file) : NULL;
}

// Takes over `key` and `fd`.
static RkModule *add_module(RkModules *modules, char *key, const char *path, int fd)
{
    RkModule *module = RK_NEW((RkModule){.path = g_strdup(path), .key = key, .fd = fd, .object = -1});
    const char *name = strrchr(path, '/') ?: "";
    module->is_agent = g_str_has_prefix(name, "/libreckon.so") || g_str_has_prefix(name, "/libreckon-");
    module->file = fd >= 0 ? g_mapped_file_new_from_fd(fd, FALSE, NULL) : NULL;
    size_t size;
    const uint8_t *bytes = contents(module, &size);
    rk_image_from_file(&module->image, bytes, size);
    module->cancel_helpers = rk_cancel_helpers_find(&module->image);
    g_hash_table_replace(modules->by_key, key, module);
    return module;
}

static RkModule *open_module(RkModules *modules, const char *route, const char *path)
{
    struct stat status;
    if (stat(route, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    g_autofree char *key =
        g_strdup_printf("%jx %jx %jx %jx.%lx", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino,
                        (uintmax_t)status.st_size, (uintmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    RkModule *known = g_hash_table_lookup(modules->by_key, key);
    int fd = known ? -1 : open(route, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return known;
    g_autofree char *real_path = realpath(path, NULL);
    RkModule *module = add_module(modules, g_steal_pointer(&key), real_path && route == path ? real_path : path, fd);
    module->inode = status.st_ino;
    return module;
}

// Every 64-bit process of one kernel has the same vDSO, so ours serves.
static RkModule *copy_vdso(RkModules *modules)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (fd >= 0 && write(fd, header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)) < 0) {
        close(fd);
        fd = -1;
    }
    return add_module(modules, g_strdup(RK_VDSO_PATH), RK_VDSO_PATH, fd);
}

RkModules *rk_modules_new(RkWriter *writer, const char *agent_path)
{
    RkModules *modules = g_new0(RkModules, 1);
    modules->writer = writer;
    modules->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_module);
    modules->by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    modules->symbol_sites = g_hash_table_new(NULL, NULL);
    modules->vm_lines = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    modules->sites = g_array_new(false, true, sizeof(RkModuleSite));
    modules->vdso = copy_vdso(modules);
    RkModule *agent = open_module(modules, agent_path, agent_path);
    if (agent)
        agent->is_agent = true;
    return modules;
}

void rk_modules_free(RkModules *modules)
{
    g_array_unref(modules->sites);
    g_hash_table_unref(modules->symbol_sites);
    g_hash_table_unref(modules->vm_lines);
    g_hash_table_unref(modules->by_path);
    g_hash_table_unref(modules->by_key);
    g_free(modules);
}

bool rk_module_starts_with(const RkModule *module, const uint8_t head[RK_MODULE_HEAD_SIZE])
{
    size_t size;
    const uint8_t *bytes = contents(module, &size);
    return bytes && memcmp(bytes, head, MIN(size, RK_MODULE_HEAD_SIZE)) == 0;
}

static bool matches(const RkModule *module, const RkModuleQuery *query)
{
    if (!module)
        return false;
    // An overlay may put the number of its layer in the upper bits.
    if (query->inode)
        return (uint32_t)module->inode == (uint32_t)query->inode;
    if (query->head)
        return rk_module_starts_with(module, query->head);
    return module->image.build_id_size == query->build_id_size &&
           (query->build_id_size == 0 || memcmp(module->image.build_id, query->build_id, query->build_id_size) == 0);
}

// What follows a process's name for its own folder in /proc, or NULL if the path has no such start.
static const char *within_own_proc(const char *path)
{
    return g_str_has_prefix(path, "/dev/fd/") ? path + strlen("/dev/")
                                              : rk_after_prefix(path, "/proc/self/") ?: rk_after_prefix(path, "/proc/thread-self/");
}

// A file that has gone may have been opened under another of its names, as a memfd always is.
static RkModule *find_among_open(RkModules *modules, const RkModuleQuery *query)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, modules->by_key);
    for (RkModule *module; g_hash_table_iter_next(&all, NULL, (void **)&module);)
        if (module->file && matches(module, query) &&
            (query->inode ? g_str_equal(module->path, query->path) : query->head || query->build_id_size))
            return module;
    return NULL;
}

// The path may be relative, replaced by now, or meant for another root folder.
static RkModule *open_through_process(RkModules *modules, const RkModuleQuery *query)
{
    g_autoptr(GArray) mappings = rk_proc_mappings(query->pid);
    const char *path = query->path, *own = within_own_proc(query->path);
    RK_EACH (const RkMapping, mapping, mappings)
        if (query->address >= mapping->start && query->address < mapping->end)
            path = mapping->path;
    g_autofree char *rooted = g_strdup_printf("/proc/%d/root%s", query->pid, path);
    g_autofree char *other = g_strdup_printf("/proc/%d/%s", query->pid, own ?: "exe");
    RkModule *module = open_module(modules, rooted, path);
    if (matches(module, query))
        return module;
    g_autofree char *target = g_file_read_link(other, NULL);
    module = target && g_str_has_prefix(target, path) ? open_module(modules, other, path) : NULL;
    return matches(module, query) ? module : NULL;
}

static char *to_hex(const uint8_t *bytes, size_t size)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(text, "%02x", bytes[i]);
    return g_string_free(text, FALSE);
}

static RkModule *without_file(RkModules *modules, const RkModuleQuery *query)
{
    g_autofree char *build_id = to_hex(query->build_id, query->build_id_size);
    g_autofree char *key = g_strconcat(query->path, "\n", build_id, NULL);
    RkModule *module = g_hash_table_lookup(modules->by_key, key);
    if (module)
        return module;
    module = add_module(modules, g_steal_pointer(&key), query->path, -1);
    module->image.build_id = module->own_build_id = g_memdup2(query->build_id, query->build_id_size);
    module->image.build_id_size = query->build_id_size;
    return module;
}

RkModule *rk_modules_find(RkModules *modules, const RkModuleQuery *query)
{
    if (g_str_equal(query->path, RK_VDSO_PATH))
        return modules->vdso;
    RkModule *last = g_hash_table_lookup(modules->by_path, query->path);
    if (!query->inode && matches(last, query) && last->image.build_id_size && last->file)
        return last;
    RkModule *module = within_own_proc(query->path) ? NULL : open_module(modules, query->path, query->path);
    if (!matches(module, query))
        module = open_through_process(modules, query) ?: matches(last, query) ? last : NULL;
    if (!module)
        module = find_among_open(modules, query) ?: without_file(modules, query);
    if (module->file)
        g_hash_table_replace(modules->by_path, g_strdup(query->path), module);
    return module;
}

bool rk_module_is_agent(const RkModule *module)
{
    return module && module->is_agent;
}

const char *rk_module_path(const RkModule *module)
{
    return module->path;
}

int rk_module_fd(const RkModule *module)
{
    return module->fd;
}

const RkImage *rk_module_image(const RkModule *module)
{
    return &module->image;
}

uint64_t rk_module_identity(const RkModule *module)
{
    return XXH3_64bits(module->key, strlen(module->key));
}

bool rk_module_bias(const RkModule *module, uint64_t address, uint64_t offset, uint64_t *bias)
{
    size_t size, count = 0;
    const uint8_t *bytes = contents(module, &size);
    const Elf64_Phdr *headers = rk_image_program_headers(bytes, size, &count);
    for (size_t i = 0; i < count; i++) {
        const Elf64_Phdr *header = &headers[i];
        if (header->p_type == PT_LOAD && (header->p_flags & PF_X) && offset + getpagesize() > header->p_offset &&
            offset < header->p_offset + header->p_filesz) {
            *bias = address - offset + header->p_offset - header->p_vaddr;
            return true;
        }
    }
    return false;
}

static int duplicate(int fd)
{
    return fd >= 0 ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
}

RkBinary *rk_module_binary(RkModule *module)
{
    if (!module->binary_tried && module->fd >= 0)
        module->binary = rk_binary_open(duplicate(module->fd), module->path, NULL, NULL);
    module->binary_tried = true;
    return module->binary;
}

const char *rk_module_symbol(RkModule *module, uint64_t address)
{
    return rk_module_binary(module) ? rk_binary_symbol_at(module->binary, address) : NULL;
}

char *rk_module_data_name(RkModule *module, uint64_t address)
{
    uint64_t offset = 0;
    const char *symbol = rk_module_binary(module) ? rk_binary_variable_at(module->binary, address, &offset) : NULL;
    g_autofree char *name = symbol ? rk_demangle(symbol, RK_NAME_SHORT) : g_path_get_basename(module->path);
    offset = symbol ? offset : address;
    return offset ? g_strdup_printf("%s+0x%" PRIx64, name, offset) : g_steal_pointer(&name);
}

char *rk_module_variable(RkModule *module, uint64_t address)
{
    const char *symbol =
        rk_module_binary(module) ? rk_binary_variable_at(module->binary, address, &(uint64_t){0}) : NULL;
    return symbol ? rk_demangle(symbol, RK_NAME_SHORT) : NULL;
}

char *rk_module_code_name(RkModule *module, uint64_t address)
{
    g_autoptr(GArray) frames = g_array_set_size(g_array_new(false, true, sizeof(RkSourceFrame)), 1);
    if (rk_module_binary(module))
        rk_binary_resolve(module->binary, address, frames);
    const RkSourceFrame *frame = &g_array_index(frames, RkSourceFrame, 0);
    g_autofree char *name = frame->symbol ? rk_demangle(frame->symbol, RK_NAME_SHORT) : g_strdup("<static>");
    g_autofree char *file = g_path_get_basename(frame->line && frame->line_file ? frame->line_file : module->path);
    return frame->line && frame->line_file ? g_strdup_printf("%s (%s:%" PRIu32 ")", name, file, frame->line)
                                           : g_strdup_printf("%s (%s+0x%" PRIx64 ")", name, file, address);
}

RkModulePart rk_module_part(const RkModule *module, uint64_t address)
{
    size_t size, count = 0;
    const uint8_t *bytes = contents(module, &size);
    const Elf64_Phdr *headers = rk_image_program_headers(bytes, size, &count);
    for (size_t i = 0; i < count; i++)
        if (headers[i].p_type == PT_LOAD && address - headers[i].p_vaddr < headers[i].p_memsz)
            return address - headers[i].p_vaddr < headers[i].p_filesz ? RK_MODULE_CONTENTS : RK_MODULE_ZEROS;
    return RK_MODULE_OUTSIDE;
}

uint32_t rk_modules_symbol_site(RkModules *modules, const char *object, const char *symbol)
{
    uint64_t key = symbol ? XXH3_64bits_withSeed(symbol, strlen(symbol), g_str_hash(object))
                          : (uint64_t)g_random_int() << 32 | g_random_int();
    uint32_t site = GPOINTER_TO_UINT(g_hash_table_lookup(modules->symbol_sites, GSIZE_TO_POINTER(key)));
    if (site)
        return site;
    site =
        rk_writer_add_site(modules->writer, rk_writer_add_object(modules->writer, object, "", -1), rk_site_token(key));
    if (symbol) {
        rk_writer_name_site(modules->writer, site, symbol);
        g_hash_table_insert(modules->symbol_sites, GSIZE_TO_POINTER(key), GUINT_TO_POINTER(site));
    }
    return site;
}

void rk_modules_warn_of_vm(RkModules *modules, const char *subject, const RkVm *vm)
{
    if (!vm->refusal)
        return;
    g_autofree char *key = g_strconcat("runtime ", subject, NULL);
    g_autofree char *sentence =
        g_strdup_printf("%s is %s, so its stacks have native frames alone", subject, vm->refusal);
    rk_writer_set_warning(modules->writer, key, sentence);
}

const RkVm *rk_modules_find_vm(RkModules *modules, RkModule *module)
{
    RkVm vm;
    if (!module->vm_tried && rk_vm_recognize(&vm, &module->image)) {
        module->vm = g_memdup2(&vm, sizeof vm);
        rk_modules_warn_of_vm(modules, module->path, &vm);
    }
    module->vm_tried = true;
    return module->vm;
}

uint32_t rk_modules_vm_site(RkModules *modules, RkVmLine line)
{
    bool is_own = line.line == RK_VM_OWN_CODE;
    const char *object = is_own ? rk_vm_kind(line.vm)->own_object : rk_vm_kind(line.vm)->object;
    uint64_t key = XXH3_64bits_withSeed(line.file, strlen(line.file), (uint64_t)line.line << 32 | g_str_hash(object));
    key = XXH3_64bits_withSeed(line.function, strlen(line.function), key);
    uint32_t site = GPOINTER_TO_UINT(g_hash_table_lookup(modules->symbol_sites, GSIZE_TO_POINTER(key)));
    if (site)
        return site;
    site =
        rk_writer_add_site(modules->writer, rk_writer_add_object(modules->writer, object, "", -1), rk_site_token(key));
    rk_writer_name_line(modules->writer, site, line.function, line.file, is_own ? 0 : line.line);
    line.function = g_intern_string(line.function);
    line.file = g_intern_string(line.file);
    g_hash_table_insert(modules->vm_lines, GUINT_TO_POINTER(site), g_memdup2(&line, sizeof line));
    g_hash_table_insert(modules->symbol_sites, GSIZE_TO_POINTER(key), GUINT_TO_POINTER(site));
    return site;
}

RkVmWait rk_modules_vm_wait(RkModules *modules, uint32_t stack)
{
    enum { MOST_FRAMES = 24 };
    uint64_t calls[MOST_FRAMES];
    const char *functions[MOST_FRAMES];
    RkVmWaiter waiter = {.functions = functions, .calls = calls};
    RkModule *machine = NULL;
    for (size_t depth = 0; stack && depth < MOST_FRAMES && g_hash_table_size(modules->vm_lines); depth++) {
        uint32_t site = rk_writer_pop_site(modules->writer, &stack);
        const RkVmLine *line = g_hash_table_lookup(modules->vm_lines, GUINT_TO_POINTER(site));
        RkModuleSite call = rk_modules_site(modules, site);
        if (line && (!machine || machine->vm->id != line->vm)) {
            break;
        } else if (line && line->line != RK_VM_OWN_CODE) {
            waiter.file = waiter.file ?: line->file;
            functions[waiter.function_count++] = line->function;
        } else if (line && !waiter.function_count) {
            waiter.own_code = waiter.own_code ?: line->function;
        } else if (!waiter.function_count && call.module && call.module->vm && !call.module->vm->refusal &&
                   (!machine || machine == call.module)) {
            machine = call.module;
            waiter.image = &machine->image;
            calls[waiter.call_count++] = call.address;
        }
    }
    const RkVmKind *kind = waiter.function_count ? rk_vm_kind(machine->vm->id) : NULL;
    return kind && kind->classify_wait ? kind->classify_wait(machine->vm, &waiter) : (RkVmWait){0};
}

uint32_t rk_modules_extend_named(RkModules *modules, uint32_t parent, const char *name)
{
    return rk_writer_stack(modules->writer, parent, rk_writer_named_site(modules->writer, name));
}

uint32_t rk_modules_extend(RkModules *modules, uint32_t parent, RkModule *module, RkWalkFrame frame)
{
    if (rk_frame_is_of_vm(frame))
        return rk_writer_stack(modules->writer, parent, rk_vm_frame_site(frame));
    if (!module)
        return rk_modules_extend_named(modules, parent, rk_frame_stand_in_name(frame));
    if (module->is_agent || rk_cancel_helpers_hold(&module->cancel_helpers, rk_frame_address(frame)))
        return parent;
    if (module->object < 0) {
        g_autofree char *build_id = to_hex(module->image.build_id, module->image.build_id_size);
        module->object = rk_writer_add_object(modules->writer, module->path, build_id, duplicate(module->fd));
    }
    uint32_t site = rk_writer_site(modules->writer, module->object, rk_frame_address(frame));
    if (site >= modules->sites->len) {
        g_array_set_size(modules->sites, site + 1);
        g_array_index(modules->sites, RkModuleSite, site) = (RkModuleSite){module, rk_frame_address(frame)};
    }
    return rk_writer_stack(modules->writer, parent, site);
}

RkModuleSite rk_modules_site(const RkModules *modules, uint32_t site)
{
    return site < modules->sites->len ? g_array_index(modules->sites, RkModuleSite, site) : (RkModuleSite){0};
}

uint32_t rk_modules_overhead_stack(RkModules *modules)
{
    return modules->overhead_stack = modules->overhead_stack ?: rk_modules_extend_named(modules, 0, RK_OVERHEAD_NAME);
}

bool rk_modules_is_overhead(const RkModules *modules, uint32_t stack)
{
    return stack && stack == modules->overhead_stack;
}

// Outermost first.
static GArray *sites_of(const RkModules *modules, uint32_t stack)
{
    GArray *sites = g_array_new(false, false, sizeof(uint32_t));
    while (stack)
        g_array_prepend_vals(sites, &(uint32_t){rk_writer_pop_site(modules->writer, &stack)}, 1);
    return sites;
}

static bool is_same_function(RkModuleSite one, RkModuleSite other)
{
    RkCfiFrame function;
    return one.module && one.module == other.module && rk_cfi_find(&one.module->image, one.address, &function) &&
           other.address >= function.start && other.address < function.end;
}

uint32_t rk_modules_common_stack(RkModules *modules, uint32_t stack, uint32_t other)
{
    g_autoptr(GArray) sites = sites_of(modules, stack);
    g_autoptr(GArray) other_sites = sites_of(modules, other);
    uint32_t common = 0;
    for (size_t i = 0; i < MIN(sites->len, other_sites->len); i++) {
        uint32_t site = g_array_index(sites, uint32_t, i), other_site = g_array_index(other_sites, uint32_t, i);
        if (site == other_site ||
            is_same_function(rk_modules_site(modules, site), rk_modules_site(modules, other_site)))
            common = rk_writer_stack(modules->writer, common, site);
        if (site != other_site)
            break;
    }
    return common;
}
