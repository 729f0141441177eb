// Writes small perf.data files, for what cannot be recorded on every machine.
#pragma once

#include "experiment/fixtures.h"

#include <linux/perf_event.h>

// Every sample has these fields, and a call chain. Event N has the id N + 1.
#define USUAL_FIELDS                                                                                  \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | \
     PERF_SAMPLE_PERIOD)

#define KERNEL PERF_CONTEXT_KERNEL
#define USER PERF_CONTEXT_USER
#define WORDS(...) (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__})

enum {
    FEATURE_MACHINE = 6,
    FEATURE_FILE = 128,
    FEATURE_FILE2 = 132,
    FEATURE_SYMBOLS = 192,
    FEATURE_OFF_CPU = 195,
    FEATURE_STACKS = 197,
    FEATURES = 256
};

typedef struct {
    GArray *attrs;
    GPtrArray *names;
    GByteArray *records;
    GByteArray *features[FEATURES];
    bool is_hiperf; // only samples have times, and nothing is padded

    // What the next record says.
    uint64_t time;
    uint32_t pid, tid, cpu;
    size_t event;
} PerfFile;

PerfFile *perf_file_new(void);
void perf_file_free(PerfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfFile, perf_file_free)

void put(GByteArray *bytes, uint64_t value, size_t size);
void put_string(GByteArray *bytes, const char *text);

// The result may be changed until the next call.
struct perf_event_attr *add_event(PerfFile *file, uint32_t type, uint64_t config, const char *name);
GByteArray *feature(PerfFile *file, unsigned number);
void add_build_id(PerfFile *file, const char *path, const char *digits);

typedef enum { WITHOUT_OFFSETS, WITH_OFFSETS, IN_PROTOBUF, SIMPLEPERF_FORMS } SimpleperfForm;

// A file with one function of 32 bytes.
typedef struct {
    const char *path;
    uint32_t type;
    uint64_t code_address, code_offset;
    uint64_t address;
    const char *name;
} SimpleperfSymbol;

void add_simpleperf_symbol(PerfFile *file, SimpleperfForm form, const SimpleperfSymbol *symbol);

// Adds the trailer to those of the kernel's that need one.
void add_record(PerfFile *file, uint32_t type, uint16_t misc, const void *body, size_t size);
void add_round(PerfFile *file);
void add_mapping(PerfFile *file, uint16_t mode, uint64_t start, uint64_t size, uint64_t offset, const char *path);
void add_name(PerfFile *file, uint16_t misc, const char *name);
void add_fork(PerfFile *file, uint32_t pid, uint32_t tid);

// `rest` is all that follows the period.
void add_raw_sample(PerfFile *file, uint16_t mode, uint64_t ip, uint64_t period, const void *rest, size_t size);

// The chain starts with a mark, and then the sampled address.
void add_chain(PerfFile *file, uint64_t period, const uint64_t *chain, size_t size);

// Packs the records so far into compressed ones that hold `piece` bytes each, of the older or the padded kind.
void compress_records(PerfFile *file, size_t piece, bool is_padded);

GByteArray *file_form(PerfFile *file);
GByteArray *pipe_form(PerfFile *file);
void save(const char *path, const void *bytes, size_t size);

// Saves the file form as "perf.data", and opens it.
RkDataset *open_perf_file(PerfFile *file);
