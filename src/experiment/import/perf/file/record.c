#include "experiment/import/perf/file/record.h"

// Newer than some systems' headers.
enum { BRANCH_HARDWARE_INDEX = 1 << 17, BRANCH_COUNTERS = 1 << 19, SAMPLE_WEIGHTS = 1 << 24 };

enum {
    WORD = sizeof(uint64_t),
    HIPERF_LONGEST_REST = 64 * WORD, // of a sample that holds registers, but no copy of the stack
    BEFORE_TIME = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID,
    BEFORE_ID = BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
    TRAILER_FROM_ID = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
    TRAILER = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | TRAILER_FROM_ID,
};

static unsigned count_bits(uint64_t bits)
{
    unsigned count = 0;
    for (; bits; bits &= bits - 1)
        count++;
    return count;
}

static uint64_t word_if(RkBytes *fields, bool is_present)
{
    return is_present ? rk_bytes_u64(fields) : 0;
}

static RkBytes last_words(RkBytes fields, size_t count)
{
    rk_bytes_take(&fields, rk_bytes_left(fields) - count * WORD);
    return fields;
}

// Where the event's id is, in a way that all events of a recording share.
static RkBytes find_id(const RkPerfRecord *record, uint64_t type)
{
    RkBytes fields = record->body;
    if (record->type != PERF_RECORD_SAMPLE)
        return last_words(fields, type & PERF_SAMPLE_IDENTIFIER ? 1 : count_bits(type & TRAILER_FROM_ID));
    rk_bytes_take_array(&fields, type & PERF_SAMPLE_IDENTIFIER ? 0 : count_bits(type & BEFORE_ID), WORD);
    return fields;
}

// hiperf writes these itself, and they end at their name.
static bool has_trailer(const RkPerfRecord *record, const RkPerfHeader *header, const RkPerfEvent *event)
{
    bool has_name =
        record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2 || record->type == PERF_RECORD_COMM;
    return event->attr.sample_id_all && !(header->is_hiperf && has_name);
}

bool rk_perf_record_identify(RkPerfRecord *record, const RkPerfHeader *header)
{
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    const RkPerfEvent *first = record->event = header->events->pdata[0];
    if (!is_sample && !has_trailer(record, header, first))
        return true;
    if (header->events->len > 1 && first->attr.sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) {
        RkBytes fields = find_id(record, first->attr.sample_type);
        uint64_t id = rk_bytes_u64(&fields);
        const RkPerfEvent *owner = rk_perf_header_event(header, id);
        if (fields.failed)
            return false;
        // The records that perf makes up have no id, and the first event's fields.
        if (owner || (id && is_sample))
            record->event = owner;
    }
    uint64_t type = record->event ? record->event->attr.sample_type : 0;
    if (!(type & PERF_SAMPLE_TIME))
        return true;
    RkBytes fields = record->body;
    if (is_sample)
        rk_bytes_take_array(&fields, count_bits(type & BEFORE_TIME), WORD);
    else
        fields = last_words(fields, 1 + count_bits(type & TRAILER_FROM_ID));
    record->time = rk_bytes_u64(&fields);
    if (record->time > INT64_MAX) // all bits set stand for none
        record->time = 0;
    return !fields.failed;
}

static RkBytes take_readings(RkBytes *fields, uint64_t format)
{
    unsigned times = count_bits(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    size_t words = 1 + count_bits(format & (PERF_FORMAT_ID | RK_PERF_FORMAT_LOST));
    if (!(format & PERF_FORMAT_GROUP))
        return rk_bytes_take_array(fields, words + times, WORD);
    uint64_t members = rk_bytes_u64(fields);
    rk_bytes_take_array(fields, times, WORD);
    return rk_bytes_take_array(fields, members, words * WORD);
}

bool rk_perf_sample_next_reading(RkPerfSample *sample, const RkPerfEvent *event, uint64_t *id, uint64_t *count)
{
    uint64_t format = event->attr.read_format;
    RkBytes *fields = &sample->readings;
    *count = rk_bytes_u64(fields);
    if (!(format & PERF_FORMAT_GROUP)) {
        word_if(fields, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
        word_if(fields, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
    }
    *id = word_if(fields, format & PERF_FORMAT_ID);
    word_if(fields, format & RK_PERF_FORMAT_LOST);
    return !fields->failed;
}

static RkBytes take_branches(RkBytes *fields, uint64_t type)
{
    uint64_t count = rk_bytes_u64(fields);
    word_if(fields, type & BRANCH_HARDWARE_INDEX);
    RkBytes branches = rk_bytes_take_array(fields, count, sizeof(struct perf_branch_entry));
    rk_bytes_take_array(fields, type & BRANCH_COUNTERS ? count : 0, WORD);
    return branches;
}

static RkBytes take_registers(RkBytes *fields, uint64_t mask, uint64_t *abi)
{
    *abi = rk_bytes_u64(fields);
    return rk_bytes_take_array(fields, *abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : count_bits(mask), WORD);
}

static RkBytes take_stack(RkBytes *fields)
{
    RkBytes stack = rk_bytes_take(fields, rk_bytes_u64(fields));
    uint64_t filled = word_if(fields, rk_bytes_left(stack));
    return rk_bytes_take(&stack, MIN(rk_bytes_left(stack), filled));
}

static void take_machine_state(RkBytes *fields, const struct perf_event_attr *attr, RkPerfSample *sample)
{
    uint64_t type = attr->sample_type;
    if (type & PERF_SAMPLE_BRANCH_STACK)
        sample->branches = take_branches(fields, attr->branch_sample_type);
    if (type & PERF_SAMPLE_REGS_USER)
        sample->registers = take_registers(fields, attr->sample_regs_user, &sample->register_abi);
    if (type & PERF_SAMPLE_STACK_USER)
        sample->stack = take_stack(fields);
    if (!(type & PERF_SAMPLE_PHYS_ADDR))
        return;
    word_if(fields, type & (PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHTS));
    word_if(fields, type & PERF_SAMPLE_DATA_SRC);
    word_if(fields, type & PERF_SAMPLE_TRANSACTION);
    if (type & PERF_SAMPLE_REGS_INTR)
        take_registers(fields, attr->sample_regs_intr, &(uint64_t){0});
    sample->physical_address = rk_bytes_u64(fields);
}

// A trailer has its fields in a sample's order, but for the identifier, which comes last.
static void take_identity(RkBytes *fields, uint64_t type, RkPerfSample *sample)
{
    sample->id = word_if(fields, type & PERF_SAMPLE_IDENTIFIER);
    sample->ip = word_if(fields, type & PERF_SAMPLE_IP);
    if (type & PERF_SAMPLE_TID) {
        sample->pid = rk_bytes_u32(fields);
        sample->tid = rk_bytes_u32(fields);
    }
    word_if(fields, type & PERF_SAMPLE_TIME);
    sample->address = word_if(fields, type & PERF_SAMPLE_ADDR);
    if (type & PERF_SAMPLE_ID)
        sample->id = rk_bytes_u64(fields);
    word_if(fields, type & PERF_SAMPLE_STREAM_ID);
    if (type & PERF_SAMPLE_CPU)
        sample->cpu = (uint32_t)rk_bytes_u64(fields);
}

bool rk_perf_record_decode(const RkPerfRecord *record, const RkPerfHeader *header, RkPerfSample *sample)
{
    const struct perf_event_attr *attr = &record->event->attr;
    uint64_t type = attr->sample_type;
    RkBytes fields = record->body;
    *sample = (RkPerfSample){.pid = -1, .tid = -1, .cpu = -1};
    if (record->type != PERF_RECORD_SAMPLE) {
        type &= has_trailer(record, header, record->event) ? TRAILER : 0;
        fields = last_words(fields, count_bits(type));
        take_identity(&fields, type & ~PERF_SAMPLE_IDENTIFIER, sample);
        return !fields.failed;
    }
    take_identity(&fields, type, sample);
    sample->period = type & PERF_SAMPLE_PERIOD ? rk_bytes_u64(&fields) : attr->freq ? 1 : attr->sample_period;
    if (type & PERF_SAMPLE_READ)
        sample->readings = take_readings(&fields, attr->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        sample->chain = rk_bytes_take_array(&fields, rk_bytes_u64(&fields), WORD);
    if (type & PERF_SAMPLE_RAW)
        sample->raw = rk_bytes_take(&fields, rk_bytes_u32(&fields));
    // hiperf has fields of its own among the rest, and usually unwinds before it writes.
    if (!header->is_hiperf) {
        take_machine_state(&fields, attr, sample);
    } else if (type & PERF_SAMPLE_STACK_USER && rk_bytes_left(fields) > HIPERF_LONGEST_REST) {
        sample->awaits_unwinding = true;
    } else if (type & PERF_SAMPLE_CALLCHAIN && !rk_bytes_left(sample->chain) && rk_bytes_left(fields) >= WORD) {
        fields = last_words(fields, 1);
        sample->shared_stack = rk_bytes_u64(&fields);
    }
    return !fields.failed;
}

bool rk_perf_record_refuse(const RkPerfRecord *record, const char *path, GError **error)
{
    return rk_perf_damaged(path, record->offset, error, "a record of type %u is shorter than its fields", record->type);
}
