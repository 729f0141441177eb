#include "experiment/import/perf/file/record.h"

enum {
    WORD = sizeof(uint64_t),
    HIPERF_LONGEST_REST = 64 * WORD, // of a sample that holds registers, but no copy of the stack
    BEFORE_TIME = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID,
    BEFORE_ID = BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
};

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
        return last_words(fields,
                          type & PERF_SAMPLE_IDENTIFIER ? 1 : rk_perf_count_bits(type & RK_PERF_TRAILER_FROM_ID));
    rk_bytes_take_array(&fields, type & PERF_SAMPLE_IDENTIFIER ? 0 : rk_perf_count_bits(type & BEFORE_ID), WORD);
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
        rk_bytes_take_array(&fields, rk_perf_count_bits(type & BEFORE_TIME), WORD);
    else
        fields = last_words(fields, 1 + rk_perf_count_bits(type & RK_PERF_TRAILER_FROM_ID));
    record->time = rk_bytes_u64(&fields);
    if (record->time > INT64_MAX) // all bits set stand for none
        record->time = 0;
    return !fields.failed;
}

bool rk_perf_record_decode(const RkPerfRecord *record, const RkPerfHeader *header, RkPerfSample *sample)
{
    const struct perf_event_attr *attr = &record->event->attr;
    uint64_t type = attr->sample_type;
    RkBytes fields = record->body;
    if (record->type != PERF_RECORD_SAMPLE)
        return rk_perf_read_trailer(fields, has_trailer(record, header, record->event) ? type : 0, sample);
    rk_perf_read_sample_start(&fields, attr, sample);
    // hiperf has fields of its own among the rest, and usually unwinds before it writes.
    if (!header->is_hiperf) {
        rk_perf_read_sample_rest(&fields, attr, sample);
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
