// What a recording says about itself: its events, its machine and the build ids of its files.
// The file form has this around its records, and the pipe form in records that come first.
#pragma once

#include "experiment/import/perf/file/input.h"
#include "unwind/bytes.h"

#include <linux/perf_event.h>

typedef struct {
    struct perf_event_attr attr;
    const char *name; // as the user spelt it, or NULL
    size_t index;
} RkPerfEvent;

// How embedded symbols are written.
typedef enum { RK_SYMBOLS_HIPERF, RK_SYMBOLS_SIMPLEPERF, RK_SYMBOLS_SIMPLEPERF_PROTOBUF } RkSymbolForm;

// It owns everything in it. Texts are "" if unknown.
typedef struct {
    GStringChunk *texts;
    GPtrArray *events;
    GHashTable *events_by_id;
    GHashTable *build_ids; // hexadecimal, by path
    const char *host, *release, *machine, *processor, *command, *version, *date;

    bool is_pipe;
    uint64_t data_end;  // UINT64_MAX if the records go on to the end of the input
    bool is_unfinished; // the recorder never completed the header
    bool lacks_features;

    bool is_hiperf;
    bool is_off_cpu;
    GBytes *symbol_tables, *stack_tables; // or NULL
    RkSymbolForm symbol_form;
    uint64_t symbol_tables_offset, stack_tables_offset;
} RkPerfHeader;

// Leaves the input at the first record. The header needs clearing also after a failure.
bool rk_perf_header_read(RkPerfHeader *header, RkPerfInput *input, GError **error);
void rk_perf_header_clear(RkPerfHeader *header);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkPerfHeader, rk_perf_header_clear)

// Takes in a record if it is one of those that make up the pipe form's header. False if it is damaged.
bool rk_perf_header_add_record(RkPerfHeader *header, uint32_t type, uint16_t misc, RkBytes body);

// NULL if no event has that id.
const RkPerfEvent *rk_perf_header_event(const RkPerfHeader *header, uint64_t id);

// There, the lowest bit of an address says that the code is in the Thumb instruction set.
static inline bool rk_perf_header_is_arm(const RkPerfHeader *header)
{
    return g_str_has_prefix(header->machine, "arm") || g_str_has_prefix(header->machine, "aarch64");
}

// A text that follows its length, borrowed.
static inline const char *rk_perf_take_string(RkBytes *fields)
{
    RkBytes string = rk_bytes_take(fields, rk_bytes_u32(fields));
    const char *text = rk_bytes_left(string) ? rk_bytes_text(&string) : "";
    fields->failed |= string.failed;
    return text;
}
