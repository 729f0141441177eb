// Who took part in a dataset: its recordings, which in a parallel job are the ranks, and their threads.
#pragma once

#include "experiment/dataset/dataset.h"

typedef struct {
    int64_t rank; // -1 outside a parallel job
    RkText host;
    size_t experiment;
    size_t thread_count;
    bool is_own; // this process tallies its packets
} RkRecordingInfo;

size_t rk_recordings_count(const RkDataset *dataset);
RkRecordingInfo rk_recordings_info(const RkDataset *dataset, size_t participant);

// Whether all packets of a thread have the same value of the property.
bool rk_property_is_of_thread(const RkProperty *property);

// That value, for a thread counted from 0.
int64_t rk_recordings_value(const RkDataset *dataset, size_t participant, size_t thread, const RkProperty *property);

// The same for the thread that a chunk's packets call `thread`, as in WAKER. False if there is none.
bool rk_recordings_chunk_value(const RkDataset *dataset, RkPacketType type, size_t chunk, int64_t thread,
                               const RkProperty *property, int64_t *value);

typedef struct {
    int64_t number;     // EXPID_CMP
    int64_t parent;     // that of the process which forked it, or which it replaced by an exec; or 0
    int64_t start, end; // as TSTAMP; equal if they were not recorded
    bool is_exec;       // it replaced its parent
} RkProcessLife;

// Of RkProcessLife. The caller frees it.
GArray *rk_recordings_processes(const RkDataset *dataset);

// For each participant, a GArray of size_t with the numbers of its chunks. The caller frees it.
GPtrArray *rk_recordings_chunks(const RkDataset *dataset, RkPacketType type);

// Whether it is this process's job to tally the chunk.
bool rk_dataset_owns_chunk(const RkDataset *dataset, RkPacketType type, size_t chunk);

// Packets that could not be read. One rank's damage does not keep the rest of a job from being reported.
typedef struct {
    RkRecordingInfo participant;
    RkPacketType type;
    size_t chunk; // as the process that met it numbers them
    uint64_t packets;
    char *cause;
} RkDamage;

// A list is a GArray of RkDamage.
GArray *rk_damage_list_new(void);

// Adds a chunk that failed with `error`, if it is a rank's. Otherwise returns false, and the query has to fail.
bool rk_damage_list_add(GArray *list, const RkDataset *dataset, RkPacketType type, size_t chunk, const GError *error);

typedef struct {
    size_t experiment;
    char *sentence; // for the owner of the array to free
} RkDamageWarning;

// Appends an RkDamageWarning for each rank and type of packet, unless `warnings` is NULL.
void rk_damage_list_describe(GArray *list, const RkDataset *dataset, GArray *warnings);
