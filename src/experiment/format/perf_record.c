#include "experiment/format/perf_record.h"

#include <glib.h>
#include <sys/sysmacros.h>

// Newer than some systems' headers.
enum { BRANCH_HARDWARE_INDEX = 1 << 17, BRANCH_COUNTERS = 1 << 19, SAMPLE_WEIGHTS = 1 << 24 };
enum { MISC_MMAP_BUILD_ID = 1 << 14 };

enum { WORD = sizeof(uint64_t) };

static uint64_t word_if(RkBytes *body, bool is_present)
{
    return is_present ? rk_bytes_u64(body) : 0;
}

static RkBytes take_readings(RkBytes *body, uint64_t format)
{
    unsigned times = rk_perf_count_bits(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    size_t words = 1 + rk_perf_count_bits(format & (PERF_FORMAT_ID | RK_PERF_FORMAT_LOST));
    if (!(format & PERF_FORMAT_GROUP))
        return rk_bytes_take_array(body, words + times, WORD);
    uint64_t members = rk_bytes_u64(body);
    rk_bytes_take_array(body, times, WORD);
    return rk_bytes_take_array(body, members, words * WORD);
}

bool rk_perf_sample_next_reading(RkPerfSample *sample, uint64_t format, uint64_t *id, uint64_t *count)
{
    RkBytes *body = &sample->readings;
    *count = rk_bytes_u64(body);
    if (!(format & PERF_FORMAT_GROUP)) {
        word_if(body, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
        word_if(body, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
    }
    *id = word_if(body, format & PERF_FORMAT_ID);
    word_if(body, format & RK_PERF_FORMAT_LOST);
    return !body->failed;
}

static RkBytes take_branches(RkBytes *body, uint64_t type)
{
    uint64_t count = rk_bytes_u64(body);
    word_if(body, type & BRANCH_HARDWARE_INDEX);
    RkBytes branches = rk_bytes_take_array(body, count, sizeof(struct perf_branch_entry));
    rk_bytes_take_array(body, type & BRANCH_COUNTERS ? count : 0, WORD);
    return branches;
}

static RkBytes take_registers(RkBytes *body, uint64_t mask, uint64_t *abi)
{
    *abi = rk_bytes_u64(body);
    return rk_bytes_take_array(body, *abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : rk_perf_count_bits(mask), WORD);
}

static RkBytes take_stack(RkBytes *body)
{
    RkBytes stack = rk_bytes_take(body, rk_bytes_u64(body));
    uint64_t filled = word_if(body, rk_bytes_left(stack));
    return rk_bytes_take(&stack, MIN(rk_bytes_left(stack), filled));
}

void rk_perf_read_sample_rest(RkBytes *body, const struct perf_event_attr *attr, RkPerfSample *sample)
{
    uint64_t type = attr->sample_type;
    if (type & PERF_SAMPLE_BRANCH_STACK)
        sample->branches = take_branches(body, attr->branch_sample_type);
    if (type & PERF_SAMPLE_REGS_USER)
        sample->registers = take_registers(body, attr->sample_regs_user, &sample->register_abi);
    if (type & PERF_SAMPLE_STACK_USER)
        sample->stack = take_stack(body);
    if (!(type & PERF_SAMPLE_PHYS_ADDR))
        return;
    word_if(body, type & (PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHTS));
    word_if(body, type & PERF_SAMPLE_DATA_SRC);
    word_if(body, type & PERF_SAMPLE_TRANSACTION);
    if (type & PERF_SAMPLE_REGS_INTR)
        take_registers(body, attr->sample_regs_intr, &(uint64_t){0});
    sample->physical_address = rk_bytes_u64(body);
}

// A trailer has its fields in a sample's order, but for the identifier, which comes last.
static void take_identity(RkBytes *body, uint64_t type, RkPerfSample *sample)
{
    *sample = (RkPerfSample){.id = word_if(body, type & PERF_SAMPLE_IDENTIFIER), .pid = -1, .tid = -1, .cpu = -1};
    sample->ip = word_if(body, type & PERF_SAMPLE_IP);
    if (type & PERF_SAMPLE_TID) {
        sample->pid = rk_bytes_u32(body);
        sample->tid = rk_bytes_u32(body);
    }
    sample->time = word_if(body, type & PERF_SAMPLE_TIME);
    sample->address = word_if(body, type & PERF_SAMPLE_ADDR);
    if (type & PERF_SAMPLE_ID)
        sample->id = rk_bytes_u64(body);
    word_if(body, type & PERF_SAMPLE_STREAM_ID);
    if (type & PERF_SAMPLE_CPU)
        sample->cpu = (uint32_t)rk_bytes_u64(body);
}

void rk_perf_read_sample_start(RkBytes *body, const struct perf_event_attr *attr, RkPerfSample *sample)
{
    uint64_t type = attr->sample_type;
    take_identity(body, type, sample);
    sample->period = type & PERF_SAMPLE_PERIOD ? rk_bytes_u64(body) : attr->freq ? 1 : attr->sample_period;
    if (type & PERF_SAMPLE_READ)
        sample->readings = take_readings(body, attr->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        sample->chain = rk_bytes_take_array(body, rk_bytes_u64(body), WORD);
    if (type & PERF_SAMPLE_RAW)
        sample->raw = rk_bytes_take(body, rk_bytes_u32(body));
}

bool rk_perf_read_trailer(RkBytes body, uint64_t sample_type, RkPerfSample *sample)
{
    uint64_t type = sample_type & RK_PERF_TRAILER;
    rk_bytes_take(&body, rk_bytes_left(body) - (size_t)rk_perf_count_bits(type) * WORD);
    take_identity(&body, type & ~PERF_SAMPLE_IDENTIFIER, sample);
    if (type & PERF_SAMPLE_IDENTIFIER)
        sample->id = rk_bytes_u64(&body);
    return !body.failed;
}

RkBytes rk_perf_chain_part(RkBytes chain, uint64_t context)
{
    while (rk_bytes_remain(&chain) && rk_bytes_u64(&chain) != context)
        continue;
    size_t length = 0;
    for (RkBytes rest = chain; rk_bytes_remain(&rest) && rk_bytes_u64(&rest) < PERF_CONTEXT_MAX;)
        length++;
    return rk_bytes_take_array(&chain, length, WORD);
}

RkPerfMmap rk_perf_read_mmap(RkBytes *body, uint32_t type, uint16_t misc)
{
    enum { ID_START = 4, LONGEST_ID = 20 };
    RkPerfMmap mapping = {.pid = (int32_t)rk_bytes_u64(body)}; // and the thread
    mapping.start = rk_bytes_u64(body);
    if (__builtin_add_overflow(mapping.start, rk_bytes_u64(body), &mapping.end))
        mapping.end = UINT64_MAX;
    mapping.offset = rk_bytes_u64(body);
    if (type == PERF_RECORD_MMAP2) {
        RkBytes file = rk_bytes_take(body, ID_START + LONGEST_ID);
        if (misc & MISC_MMAP_BUILD_ID) {
            uint8_t size = rk_bytes_unsigned(&file, ID_START);
            mapping.build_id = rk_bytes_take(&file, MIN(size, LONGEST_ID));
        } else {
            uint32_t major = rk_bytes_u32(&file), minor = rk_bytes_u32(&file);
            mapping.device = makedev(major, minor);
            mapping.inode = rk_bytes_u64(&file);
            mapping.generation = rk_bytes_u64(&file);
        }
        mapping.protection = (uint32_t)rk_bytes_u64(body); // and the flags
    }
    mapping.path = rk_bytes_text(body);
    return mapping;
}

RkPerfComm rk_perf_read_comm(RkBytes *body)
{
    int32_t pid = rk_bytes_u32(body), tid = rk_bytes_u32(body);
    return (RkPerfComm){pid, tid, rk_bytes_text(body)};
}

RkPerfFork rk_perf_read_fork(RkBytes *body)
{
    int32_t pid = rk_bytes_u32(body), parent_pid = rk_bytes_u32(body);
    int32_t tid = rk_bytes_u32(body), parent_tid = rk_bytes_u32(body);
    return (RkPerfFork){pid, parent_pid, tid, parent_tid};
}

uint64_t rk_perf_read_lost(RkBytes *body)
{
    rk_bytes_u64(body); // the event's id
    return rk_bytes_u64(body);
}
