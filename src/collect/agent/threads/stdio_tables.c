#include "collect/agent/threads/stdio_tables.h"

#include "collect/agent/base/linking.h"
#include "collect/agent/threads/call_timer.h"
#include "collect/agent/threads/traced_call.h"

#include <sys/param.h>

// Where the slots start, and how far from the exported table the others may lie.
enum { FIRST_SLOT = 14 * sizeof(void *), NEIGHBOURHOOD = 8 << 10 };

RkStreamSlots rk_file_slots;
static const void *libc_read, *libc_write;

#define TIME_STREAM(name, its_role, call)                                               \
    if (!rk_times_calls())                                                              \
        return call;                                                                    \
    RkTimedCall timed = {.function = libc_##name,                                       \
                         .arguments = {stream->_fileno, (uint64_t)data, size},          \
                         .type = {SYS_##name, RK_WAIT_BY_SYSCALL, .role = (its_role)}}; \
    RK_BEGIN_CALL(&timed);                                                              \
    return rk_end_call(&timed, call)

ssize_t rk_read_stream(FILE *stream, void *data, ssize_t size)
{
    TIME_STREAM(read, RK_ROLE_READ, rk_file_slots.read(stream, data, size));
}

ssize_t rk_write_stream(FILE *stream, const void *data, ssize_t size)
{
    TIME_STREAM(write, RK_ROLE_WRITE, rk_file_slots.write(stream, data, size));
}

typedef struct {
    uintptr_t start, end;
} Range;

static Range find_segment(const struct dl_find_object *libc, uintptr_t address)
{
    const ElfW(Ehdr) *header = libc->dlfo_map_start;
    const ElfW(Phdr) *segments = (const void *)((const char *)header + header->e_phoff);
    for (size_t i = 0; i < header->e_phnum; i++) {
        uintptr_t start = libc->dlfo_link_map->l_addr + segments[i].p_vaddr;
        if (segments[i].p_type == PT_LOAD && address - start < segments[i].p_memsz)
            return (Range){start, start + segments[i].p_memsz};
    }
    return (Range){0};
}

static bool is_file_table(const RkStreamSlots *slots)
{
    return slots->read == rk_file_slots.read && slots->write == rk_file_slots.write &&
           slots->seek == rk_file_slots.seek && slots->stat == rk_file_slots.stat;
}

// Only two of the tables are exported. Those for popen and for mapped files are known by their contents.
bool rk_divert_streams(void (*divert)(RkStreamSlots *slots))
{
    char *table = rk_find_next("_IO_file_jumps", NULL);
    struct dl_find_object libc;
    if (!table || _dl_find_object(table, &libc) != 0)
        return false;
    RkStreamSlots real = rk_file_slots = *(const RkStreamSlots *)(table + FIRST_SLOT);
    if (real.read != rk_find_next("_IO_file_read", NULL) || real.write != rk_find_next("_IO_file_write", NULL))
        return false;
    libc_read = rk_find_symbol(libc.dlfo_link_map, "read", NULL);
    libc_write = rk_find_symbol(libc.dlfo_link_map, "write", NULL);
    Range data = find_segment(&libc, (uintptr_t)table), tables = {0};
    uintptr_t start = MAX((uintptr_t)table - NEIGHBOURHOOD, data.start);
    uintptr_t end = MIN((uintptr_t)table + NEIGHBOURHOOD, data.end) - sizeof real;
    for (uintptr_t at = start; data.start && at <= end; at += sizeof(void *))
        if (is_file_table((const RkStreamSlots *)at))
            tables = (Range){tables.start ?: at, at + sizeof real};
    if (!tables.start)
        return false;
    // All at once, since each mprotect adds microseconds to the start of every process.
    uintptr_t changed[(tables.end - tables.start) / sizeof(uintptr_t)];
    for (size_t i = 0; i < sizeof changed / sizeof *changed; i++)
        changed[i] = ((const volatile uintptr_t *)tables.start)[i];
    for (uintptr_t at = tables.start; at + sizeof real <= tables.end; at += sizeof(void *))
        if (is_file_table((const RkStreamSlots *)at))
            divert((RkStreamSlots *)((char *)changed + (at - tables.start)));
    return rk_overwrite((void *)tables.start, changed, sizeof changed);
}

static void time_stream(RkStreamSlots *slots)
{
    slots->read = rk_read_stream;
    slots->write = rk_write_stream;
}

// agent/io diverts them itself, and leads on to the same two.
static void start_streams(bool is_forked)
{
    if (!is_forked && rk_times_calls() && !rk_traces(RK_TRACE_DESCRIPTORS))
        rk_divert_streams(time_stream);
}
RK_AT_START(start_streams);
