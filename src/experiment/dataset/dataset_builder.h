// How the native reader and the importers fill a dataset, and what cursors then find in it.
#pragma once

#include "experiment/catalog/catalog_builder.h"
#include "experiment/dataset/dataset.h"
#include "experiment/format/property_source.h"
#include "experiment/format/spool.h"

typedef struct {
    int64_t values[RK_THREAD_SOURCES];
} RkThread;

// The packets of one type in a recording.
typedef struct {
    char *path;
    int fd;              // borrowed; -1 if the file is opened when it is needed
    GHashTable *columns; // a set of names; NULL if there are no such packets
} RkPacketFile;

typedef struct RkFateFile RkFateFile;

// A differential profile holds two runs in one experiment. Its recordings say which of them they are part of.
typedef enum {
    RK_SIDE_OWN,        // the later run, or the only one
    RK_SIDE_BASELINE,   // the earlier run, which only a comparison sees
    RK_SIDE_SUBTRACTED, // the earlier run with its values negated, which a comparison does not see
} RkSide;

// Packets that share their numbering of texts, stacks, counters and threads. The dataset owns it.
typedef struct RkRecording {
    RkPacketFile files[RK_PACKET_TYPES];
    RkFateFile *fates; // NULL unless its heap packets are stored as heap_columns.h says

    // Of uint32_t: the dataset's number for each of the recording's. NULL if the numbers are the dataset's already.
    GArray *texts;
    GArray *stacks;
    GArray *counters;
    GArray *unspliced_stacks; // like `stacks`, with no thread's stack under another; NULL if none is

    bool has_tags;
    GArray *intervals; // between snapshots, for marks_reader.c; or NULL
    GArray **regions;  // a cache, which regions.c fills under its lock

    GArray *threads; // of RkThread
    GArray *gaps;    // of RkGap; or NULL
    RkText host;
    int64_t rank; // -1 if none
    int64_t group;
    size_t experiment; // counted from 0
    int64_t raw_start; // on the machine's monotonic clock
    int64_t delay;     // from the start of the experiment to that of the recording

    RkSide side;
    char *folder; // NULL if it was imported
    int follower; // the process that reads its packets (cluster/leader.h); 0 for this one
} RkRecording;

// Chunks that lie in a row in one file. Cursors read them as one, so that small chunks are not slow.
typedef struct {
    const RkRecording *recording;
    uint64_t offset;
    uint64_t end;
    size_t rows;
    uint64_t first_row; // within a recording's own file
} RkChunkSpan;

RkCatalog *rk_dataset_edit_catalog(RkDataset *dataset);

// These add to the experiment that is being opened.
RkRecording *rk_dataset_add_recording(RkDataset *dataset);
void rk_dataset_set_fact(RkDataset *dataset, const char *key, const char *title, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
void rk_dataset_set_date(RkDataset *dataset, int64_t seconds); // of its start, since 1970; 0 if unknown
void rk_dataset_add_summary(RkDataset *dataset, RkRunSummary summary);

// A sentence that is there already is not repeated.
void rk_dataset_warn(RkDataset *dataset, const char *format, ...) G_GNUC_PRINTF(2, 3);

void rk_dataset_add_feature(RkDataset *dataset, const char *feature);

// Another profiler's name as the metric language can spell it: `_` for punctuation, and `prefix` before one that is
// empty or starts with a digit. The caller frees it.
char *rk_spell_name(const char *name, const char *prefix);

// Returns its HWCTAG. Counters of one name are the same counter.
uint32_t rk_dataset_add_counter(RkDataset *dataset, const RkCounter *counter);

// Makes `rk_dataset_has_fractions` true of it.
void rk_dataset_note_fractions(RkDataset *dataset, uint32_t tag);

// Makes a property of `hwc` packets, under a name that the language can spell, and returns the name of its column.
// Labels of one key and kind are the same property.
const char *rk_dataset_add_label(RkDataset *dataset, const char *key, RkValueKind kind);

// Returns the next EXPID.
int64_t rk_dataset_add_process(RkDataset *dataset);

void rk_recording_add_column(RkRecording *recording, RkPacketType type, const char *name);
bool rk_recording_has_column(const RkRecording *recording, RkPacketType type, const char *name);
bool rk_recording_has_property(const RkRecording *recording, RkPacketType type, const RkProperty *property);

// Appends to an array of RkChunkSpan, or lengthens its last span if the two are neighbours and small.
void rk_spans_append(GArray *spans, const RkChunkSpan *span);

// A property that users do not have: the packet's thread, as its recording numbers them.
extern const RkProperty rk_thread_index;

// The recording's thread for each packet that was last read, or NULL if no property needed it.
const int64_t *rk_cursor_threads(const RkCursor *cursor);

// Of RkChunkSpan.
GArray *rk_dataset_spans(const RkDataset *dataset, RkPacketType type);

// The same for the packets of RK_SIDE_BASELINE, which are all `hwc` packets.
GArray *rk_dataset_baseline_spans(const RkDataset *dataset);

RkSpool *rk_dataset_spool(RkDataset *dataset);

// Of RkRecording.
const GPtrArray *rk_dataset_recordings(const RkDataset *dataset);

// The numbers of the objects that one experiment names, perhaps several times.
const uint32_t *rk_dataset_objects_of(const RkDataset *dataset, size_t experiment, size_t *count);

// Gives a new slice of an unmatched dataset another catalog, which it borrows, and the values of EXPID_CMP: int64_t by
// EXPID, or NULL to leave them equal to EXPID.
void rk_dataset_match(RkDataset *slice, RkCatalog *catalog, GArray *processes);
GArray *rk_dataset_matched_processes(const RkDataset *dataset);
int64_t rk_dataset_match_of_process(const RkDataset *dataset, int64_t process);

// Of RkText: the names that `rk_regions_time_property` has been given.
GArray *rk_dataset_timed_regions(const RkDataset *dataset);

// Of RkProperty.
GArray *rk_dataset_edit_properties(const RkDataset *dataset);

// The experiment that it is a slice of, or RK_WHOLE_DATASET.
size_t rk_dataset_sliced_experiment(const RkDataset *dataset);

// What a dataset that a cluster shares asks of its leader (cluster/leader.h).
typedef struct RkLeader RkLeader;
typedef struct {
    // Gets a follower's recording ready to be read here, for what wants the packets themselves and not their sums.
    void (*fetch)(RkLeader *leader, const RkRecording *recording);
    void (*free)(RkLeader *leader);
} RkLeaderCalls;

// NULL unless a cluster shares the dataset. Setting hands it over.
RkLeader *rk_dataset_leader(const RkDataset *dataset);
void rk_dataset_set_leader(RkDataset *dataset, RkLeader *leader, RkLeaderCalls calls);
void rk_dataset_fetch(const RkDataset *dataset, const RkRecording *recording);

// Where cursors get PATHTIME (latency/path_cache.h). Threads may call `read` at the same time.
typedef struct {
    void *data;
    bool (*read)(const RkDataset *dataset, const RkChunkSpan *chunk, int64_t *values, GError **error);
    void (*free)(void *data);
} RkPathSource;

const RkPathSource *rk_dataset_path_source(const RkDataset *dataset);
void rk_dataset_set_path_source(RkDataset *dataset, RkPathSource source);
bool rk_dataset_read_path_times(const RkDataset *dataset, const RkChunkSpan *chunk, int64_t *values, GError **error);

// The rest is for `rk_dataset_open`.
RkDataset *rk_dataset_new(RkSearch *search);
void rk_dataset_begin_group(RkDataset *dataset, const char *path);
void rk_dataset_begin_experiment(RkDataset *dataset, const char *path);
