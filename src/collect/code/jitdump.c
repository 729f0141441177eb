#include "collect/code/jitdump.h"

#include "unwind/bytes.h"

#include <glib.h>
#include <unistd.h>

enum { MAGIC = 0x4a695444, FILE_HEADER_SIZE = 40, RECORD_HEADER_SIZE = 16, LOAD_SIZE = 56, MOVE_SIZE = 64 };
enum { CODE_LOAD, CODE_MOVE };

static bool read_header(RkJitdump *dump, int fd)
{
    struct {
        uint32_t magic, version, size;
    } header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header)
        return false;
    if (header.magic != MAGIC || header.size < FILE_HEADER_SIZE)
        dump->fault = "it is no jitdump";
    else
        dump->offset = header.size;
    return !dump->fault;
}

// Both kinds start with the ids of process and thread, and an address that the next ones repeat.
static void parse_code(RkBytes record, uint32_t kind, RkJitdumpCode *code)
{
    rk_bytes_take(&record, RECORD_HEADER_SIZE + 2 * sizeof(uint32_t) + sizeof(uint64_t));
    code->moved_from = kind == CODE_MOVE ? rk_bytes_u64(&record) : 0;
    code->start = rk_bytes_u64(&record);
    code->size = rk_bytes_u64(&record);
    rk_bytes_u64(&record); // its serial number
    g_snprintf(code->name, sizeof code->name, "%.*s", (int)rk_bytes_left(record), (const char *)record.at);
}

bool rk_jitdump_next(RkJitdump *dump, int fd, RkJitdumpCode *code)
{
    if (dump->fault || (dump->offset == 0 && !read_header(dump, fd)))
        return false;
    uint8_t bytes[LOAD_SIZE + RK_JITDUMP_NAME_SIZE];
    for (ssize_t count; (count = pread(fd, bytes, sizeof bytes, dump->offset)) >= RECORD_HEADER_SIZE;) {
        RkBytes header = {.at = bytes, .end = bytes + count};
        uint32_t kind = rk_bytes_u32(&header), size = rk_bytes_u32(&header);
        if (size < (kind == CODE_LOAD ? LOAD_SIZE : kind == CODE_MOVE ? MOVE_SIZE : RECORD_HEADER_SIZE)) {
            dump->fault = "a record is too short";
            return false;
        }
        size_t wanted = MIN(size, sizeof bytes);
        if ((size_t)count < wanted)
            return false;
        dump->offset += size;
        if (kind == CODE_LOAD || kind == CODE_MOVE) {
            parse_code((RkBytes){.at = bytes, .end = bytes + wanted}, kind, code);
            return true;
        }
    }
    return false;
}
