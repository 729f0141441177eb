#include "collect/code/jit.h"

#include "collect/base/procfs.h"
#include "collect/code/jitdump.h"
#include "collect/code/process_map.h"
#include "collect/shared/syscall.h"
#include "symbols/symbol_list.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define JIT_OBJECT "[jit]"
#define READ_PERIOD (5 * RK_MILLISECOND)
#define SEARCH_PERIOD (100 * RK_MILLISECOND)
#define CLOCK_SLACK (2 * RK_SECOND)

enum { BLOCK_SIZE = 64 << 10, LONGEST_LINE = 64 << 10, LARGEST_MAP = 1 << 30 };

typedef struct {
    RK_ADDRESS_RANGE;
    uint32_t site; // 0 until a stack has it
    char name[];
} Function;

typedef struct {
    RK_ADDRESS_RANGE; // of one byte
    uint32_t site;
} Nameless;

typedef struct {
    char *path; // within the process's root; NULL until it is known
    int fd;
} File;

struct RkJit {
    RkModules *modules;
    RkWriter *writer;
    int root;      // the process's, so that its /tmp can be found after its end
    pid_t own_pid; // the id that it has in its own namespace
    uid_t owner;   // of the process
    int64_t birth; // on the real-time clock
    File list, dump;
    off_t offset; // in the list
    RkJitdump dump_reader;
    int64_t next_read;
    RkProcessMap *map;
    GString *line;
    RkAddressMap *functions;
    RkAddressMap *pending; // of Nameless
};

RkJit *rk_jit_new(RkModules *modules, RkWriter *writer, pid_t pid)
{
    g_autofree char *root = g_strdup_printf("/proc/%d/root", pid);
    g_auto(RkProcThread) leader;
    RkStat stat;
    rk_proc_thread_init(&leader, pid, pid);
    int64_t age = rk_proc_stat(&leader, &stat) == 0 ? rk_clock(CLOCK_BOOTTIME) - stat.birth : CLOCK_SLACK;
    pid_t own_pid = (pid_t)rk_proc_status_number(pid, "NSpid", pid);
    RkJit *jit = g_new(RkJit, 1);
    *jit = (RkJit){.modules = modules,
                   .writer = writer,
                   .root = open(root, O_PATH | O_CLOEXEC),
                   .own_pid = own_pid,
                   .owner = rk_proc_status_number(pid, "Uid", geteuid()),
                   .birth = rk_clock(CLOCK_REALTIME) - age,
                   .list = {g_strdup_printf("tmp/perf-%d.map", own_pid), -1},
                   .dump = {NULL, -1},
                   .map = rk_process_map_new(modules, pid, NULL),
                   .line = g_string_new(NULL),
                   .functions = rk_address_map_new(sizeof(Function)),
                   .pending = rk_address_map_new(sizeof(Nameless))};
    if (jit->root < 0)
        jit->root = open("/", O_PATH | O_CLOEXEC);
    return jit;
}

// Anyone may write in /tmp, and an earlier process with the same id may have left a map there.
static const char *find_fault(const RkJit *jit, const struct stat *status)
{
    if (!S_ISREG(status->st_mode) || status->st_nlink > 1)
        return "it is a link, or no regular file";
    if (status->st_uid != jit->owner && status->st_uid != 0)
        return "it belongs to another user than the process";
    if (status->st_mtim.tv_sec * RK_SECOND + status->st_mtim.tv_nsec < jit->birth - CLOCK_SLACK)
        return "it is older than the process";
    return status->st_size > LARGEST_MAP ? "it is larger than 1 GiB" : NULL;
}

// Returns why a file that is there cannot be used, or NULL.
static const char *open_file(const RkJit *jit, File *file)
{
    struct stat status;
    if (file->fd >= 0 || !file->path || fstatat(jit->root, file->path, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return NULL;
    const char *fault = find_fault(jit, &status);
    int fd = fault ? -1 : openat(jit->root, file->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return fault ?: "it cannot be read";
    fault = fstat(fd, &status) == 0 ? find_fault(jit, &status) : "it cannot be read";
    if (fault)
        close(fd);
    else
        file->fd = fd;
    return fault;
}

static void name_pending(RkJit *jit, uint64_t start, uint64_t end)
{
    for (const Nameless *nameless; (nameless = rk_address_map_first(jit->pending, start, end));) {
        const Function *function = rk_address_map_find(jit->functions, nameless->start);
        rk_writer_name_site(jit->writer, nameless->site, function ? function->name : "<Unknown>");
        rk_address_map_remove(jit->pending, nameless->start);
    }
}

static void add_function(RkJit *jit, uint64_t start, uint64_t end, const char *name)
{
    if (!*name)
        return;
    Function *function = g_malloc(sizeof *function + strlen(name) + 1);
    *function = (Function){.start = start, .end = end};
    memcpy(function->name, name, strlen(name) + 1);
    rk_address_map_replace(jit->functions, function);
}

void rk_jit_add(RkJit *jit, uint64_t start, uint64_t end, const char *name)
{
    add_function(jit, start, end, name);
    name_pending(jit, start, end);
}

void rk_jit_remove(RkJit *jit, uint64_t start)
{
    rk_address_map_remove(jit->functions, start);
}

static void add_line(RkJit *jit, char *line)
{
    RkListedSymbol symbol;
    if (rk_jit_map_parse(line, &symbol))
        add_function(jit, symbol.start, symbol.start + symbol.size, symbol.name);
}

static void read_new_lines(RkJit *jit)
{
    char block[BLOCK_SIZE];
    for (ssize_t size;
         jit->offset < LARGEST_MAP && (size = pread(jit->list.fd, block, sizeof block, jit->offset)) > 0;) {
        jit->offset += size;
        for (const char *at = block; at < block + size; at++) {
            if (*at == '\n') {
                add_line(jit, jit->line->str);
                g_string_truncate(jit->line, 0);
            } else if (jit->line->len < LONGEST_LINE) {
                g_string_append_c(jit->line, *at);
            }
        }
    }
}

// A runtime shows where its dump is by mapping it as code.
static void find_dump(RkJit *jit)
{
    g_autofree char *name = g_strdup_printf("/jit-%d.dump", jit->own_pid);
    for (size_t i = 0; i < jit->map->code->len && !jit->dump.path; i++) {
        const RkRegion *region = rk_address_map_find(jit->map->regions, g_array_index(jit->map->code, uint64_t, i));
        if (region && g_str_has_suffix(region->path, name))
            jit->dump.path = g_strdup(region->path + 1);
    }
}

static void read_new_records(RkJit *jit)
{
    RkJitdumpCode code;
    while (jit->dump_reader.offset < LARGEST_MAP && rk_jitdump_next(&jit->dump_reader, jit->dump.fd, &code)) {
        const Function *moved = code.moved_from ? rk_address_map_find(jit->functions, code.moved_from) : NULL;
        if (moved) {
            g_strlcpy(code.name, moved->name, sizeof code.name);
            rk_jit_remove(jit, moved->start);
        }
        if (code.start + code.size > code.start && *code.name)
            rk_jit_add(jit, code.start, code.start + code.size, code.name);
    }
}

static void read_files(RkJit *jit, uint64_t address)
{
    if (!jit->dump.path && jit->list.fd < 0 && !rk_address_map_find(jit->functions, address))
        rk_process_map_find_moved(jit->map, address);
    find_dump(jit);
    open_file(jit, &jit->list);
    open_file(jit, &jit->dump);
    read_new_lines(jit);
    read_new_records(jit);
    jit->next_read = rk_now() + (jit->list.fd < 0 && jit->dump.fd < 0 ? SEARCH_PERIOD : READ_PERIOD);
}

uint32_t rk_jit_site(RkJit *jit, uint64_t address)
{
    if (rk_now() >= jit->next_read)
        read_files(jit, address);
    Function *function = rk_address_map_find(jit->functions, address);
    if (function)
        return function->site = function->site ?: rk_modules_symbol_site(jit->modules, JIT_OBJECT, function->name);
    const Nameless *known = rk_address_map_find(jit->pending, address);
    if (known)
        return known->site;
    uint32_t site = rk_modules_symbol_site(jit->modules, JIT_OBJECT, NULL);
    rk_address_map_add(jit->pending, &(Nameless){address, address + 1, .site = site});
    return site;
}

RkModule *rk_jit_original(RkJit *jit, uint64_t *address)
{
    if (!rk_address_map_find(jit->map->regions, *address))
        rk_process_map_find_moved(jit->map, *address);
    const RkRegion *region = rk_process_map_code(jit->map, *address);
    *address -= region ? region->bias : 0;
    return region ? region->module : NULL;
}

static void open_or_warn(RkJit *jit, File *file, const char *key)
{
    const char *fault = open_file(jit, file);
    if (!fault)
        return;
    g_autofree char *sentence =
        g_strdup_printf("/%s was not used, so generated code is <Unknown>: %s", file->path, fault);
    rk_writer_set_warning(jit->writer, key, sentence);
}

static void close_file(File *file)
{
    if (file->fd >= 0)
        close(file->fd);
    g_free(file->path);
}

void rk_jit_finish(RkJit *jit)
{
    find_dump(jit);
    open_or_warn(jit, &jit->list, "jit-map");
    open_or_warn(jit, &jit->dump, "jit-dump");
    read_new_lines(jit);
    add_line(jit, jit->line->str);
    read_new_records(jit);
    if (jit->dump_reader.fault || jit->dump_reader.offset >= LARGEST_MAP) {
        g_autofree char *sentence = g_strdup_printf(
            "/%s was read only up to byte %" PRId64 ", so generated code may be <Unknown>: %s", jit->dump.path,
            (int64_t)jit->dump_reader.offset, jit->dump_reader.fault ?: "it is larger than 1 GiB");
        rk_writer_set_warning(jit->writer, "jit-dump", sentence);
    }
    name_pending(jit, 0, UINT64_MAX);
    close_file(&jit->list);
    close_file(&jit->dump);
    close(jit->root);
    rk_address_map_free(jit->pending);
    rk_process_map_free(jit->map);
    rk_address_map_free(jit->functions);
    g_string_free(jit->line, true);
    g_free(jit);
}
