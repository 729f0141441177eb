// The packets of one or more experiments, of any format, as chunks of columns.
#pragma once

#include "experiment/catalog/catalog.h"
#include "experiment/catalog/sources.h"
#include "experiment/format/schema.h"

typedef struct RkDataset RkDataset;

// A line of `analyze -header`.
typedef struct {
    const char *key;   // for scripts: "command"
    const char *title; // for people: "Command"
    const char *value;
} RkFact;

// One path that was opened, or one member of a group file. Everything in it belongs to the dataset.
typedef struct {
    const char *path;
    GArray *facts;          // of RkFact
    size_t group;           // its EXPGRID
    const char *group_path; // as it was given: `path`, or the group file's
} RkExperiment;

// NULL if it has none of that key.
const char *rk_experiment_fact(const RkExperiment *experiment, const char *key);

// The whole dataset's figures. NAN stands for unknown.
typedef struct {
    double duration;    // seconds, summed over experiments
    double exit_status; // the first that is not 0; 128 plus the signal for a killed program
    double lost;        // packets
    bool partial;       // a run crashed, lost data, or is not over
    double gc_duration; // seconds, summed over processes; known if there is RK_COLLECTIONS_FEATURE
} RkRunSummary;

// A kind of `hwc` packet: those whose HWCTAG is its index.
typedef struct {
    const char *name; // of its metric: "samples"
    const char *title;
    RkValueKind kind;  // of HWCINT
    const char *event; // as another profiler names it: "hw-cpu-cycles"; or NULL
} RkCounter;

// Tells each path's format by its content. `paths` ends with NULL.
RkDataset *rk_dataset_open(const char *const *paths, GError **error);
void rk_dataset_free(RkDataset *dataset);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkDataset, rk_dataset_free)

#define RK_WHOLE_DATASET SIZE_MAX

// One experiment, counted from 0, as a dataset of its own with the same catalog and counters. Borrows `dataset`.
// RK_WHOLE_DATASET stands for them all.
RkDataset *rk_dataset_slice(const RkDataset *dataset, size_t experiment);

// Whether the experiment is a differential profile, which holds the run that it is to be compared with.
// RK_WHOLE_DATASET stands for any.
bool rk_dataset_has_baseline(const RkDataset *dataset, size_t experiment);

// A slice with one of those two runs alone. For any other experiment, the later run is all of it.
RkDataset *rk_dataset_slice_run(const RkDataset *dataset, size_t experiment, bool earlier);

// Whether some packets are those of a baseline, with a negative HWCINT, so that sums are differences.
bool rk_dataset_is_difference(const RkDataset *dataset);

// False only in a slice, for a counter that just other experiments have.
bool rk_dataset_has_counter(const RkDataset *dataset, const RkCounter *counter);

// Whether some of the counter's packets have an HWCFRAC, which counts 1 / RK_FRACTION_SCALE.
bool rk_dataset_has_fractions(const RkDataset *dataset, const RkCounter *counter);
enum { RK_FRACTION_SCALE = 1000000000 };

const RkCatalog *rk_dataset_catalog(const RkDataset *dataset);
RkLocator *rk_dataset_locator(const RkDataset *dataset);
RkSources *rk_dataset_sources(const RkDataset *dataset);
const RkExperiment *rk_dataset_experiments(const RkDataset *dataset, size_t *count);
const RkCounter *rk_dataset_counters(const RkDataset *dataset, size_t *count);
RkRunSummary rk_dataset_summary(const RkDataset *dataset);

// Sentences about what is missing or doubtful, each naming its experiment. Ends with NULL.
const char *const *rk_dataset_warnings(const RkDataset *dataset);

// Adds a warning about packets that a query could not read, and marks that experiment as partial.
void rk_dataset_note_damage(RkDataset *dataset, size_t experiment, const char *sentence);

// Whether any experiment recorded `feature` (see schema.h), even if it then saw no such packet.
bool rk_dataset_has_feature(const RkDataset *dataset, const char *feature);

// The schema's properties, in its order; those of `rk_regions_time_property`; and the labels of imported samples.
const RkProperty *rk_dataset_properties(const RkDataset *dataset, size_t *count);

// One of those, or NULL. A label is known only as it is spelt, so that `user` and `pid` leave USER and PID alone.
const RkProperty *rk_dataset_find_property(const RkDataset *dataset, const char *name);

// Whether packets of that type have a value for the property in this dataset. Text properties of the type always do.
bool rk_dataset_has_property(const RkDataset *dataset, RkPacketType type, const RkProperty *property);

uint64_t rk_dataset_packet_count(const RkDataset *dataset, RkPacketType type);
size_t rk_dataset_chunk_count(const RkDataset *dataset, RkPacketType type);

enum { RK_CHUNK_MAX_ROWS = 1 << 16 };

// Decodes the chosen properties of one chunk at a time. Each thread needs a cursor of its own.
typedef struct RkCursor RkCursor;

// With `unspliced_stacks`, a thread's stack is its own, and not that stack under its submitter's.
RkCursor *rk_cursor_new(const RkDataset *dataset, RkPacketType type, const RkProperty *const *properties,
                        size_t property_count, bool unspliced_stacks);
void rk_cursor_free(RkCursor *cursor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkCursor, rk_cursor_free)

// Sets `columns[i]` to the values of the i-th property, valid until the next call, or to NULL if this chunk's
// experiment lacks that property. Stacks and texts are checked to lie in the catalog. Fails on damaged data.
bool rk_cursor_read(RkCursor *cursor, size_t chunk, const int64_t **columns, size_t *rows, GError **error);
