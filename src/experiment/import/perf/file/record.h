// A record of perf.data: finds its event, and allows for hiperf's ways before format/perf_record.h decodes it.
#pragma once

#include "experiment/format/perf_record.h"
#include "experiment/import/perf/file/header.h"

typedef struct {
    uint32_t type;
    uint16_t misc;
    RkBytes body;
    const RkPerfEvent *event; // NULL if it names an unknown one
    uint64_t time;            // 0 if it has none
    uint64_t offset;          // in the input; for a compressed record, that of the one which holds it
} RkPerfRecord;

// Sets the event and the time. The header must have an event. False if the record is too short.
bool rk_perf_record_identify(RkPerfRecord *record, const RkPerfHeader *header);

// Takes a sample, or any other record for the process, thread and processor at its end. False if it is too short.
bool rk_perf_record_decode(const RkPerfRecord *record, const RkPerfHeader *header, RkPerfSample *sample);

// Says that the record is too short, and returns false.
bool rk_perf_record_refuse(const RkPerfRecord *record, const char *path, GError **error);
