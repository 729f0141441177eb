// What the parts of the importer share: one experiment, which becomes one recording, and its current process.
#pragma once

#include "experiment/heap/fates.h"
#include "experiment/import/gprofng/packet_file.h"
#include "experiment/import/packet_sink.h"

typedef struct {
    RkDataset *dataset;
    RkRecording *recording;
    const char *path;
    char *archive;     // the folder of copies
    int64_t date;      // an original that has not changed since then is the recorded file; 0 if none can be
    GHashTable *files; // by path
    RkPacketSink *sinks[RK_GP_KINDS];
    RkPacketSink *snapshots;
    RkFates *fates;
    uint64_t chunk_change; // of heap usage, over the chunk being filled
    int64_t openings;      // of files
    int64_t end;           // on the raw clock
    bool is_partial;

    uint64_t packets[RK_GP_KINDS];
    uint64_t processes, unfinished_processes, stackless_events, unusable_events;
    uint64_t blind_reallocs, lost_frees, unknown_waits;
    double sampled_seconds, used_seconds; // of CPU time, in processes that were sampled throughout
} RkGpExperiment;

typedef struct RkGpStacks RkGpStacks;

typedef struct {
    RkGpExperiment *experiment;
    const char *folder;
    const RkGpLog *log;
    RkGpStacks *stacks;
    RkThread main_thread;
    size_t first_thread;   // in the recording
    GHashTable *threads;   // their numbers there, by id
    int64_t tid, thread;   // of the last event
    int64_t end;           // on the raw clock
    uint64_t sampled_time; // microseconds
} RkGpProcess;

// The columns that come first in every packet but the heap's.
#define RK_GP_COMMON_NAMES "STACKID", RK_THREAD_COLUMN, RK_TIME_COLUMN, "CPUID"
enum { RK_GP_STACK, RK_GP_THREAD, RK_GP_TIME, RK_GP_PROCESSOR, RK_GP_COMMON };

void rk_gp_read_common(RkGpProcess *process, const RkGpEvent *event, int64_t *cells);

// Makes it on first use.
RkPacketSink *rk_gp_sink(RkGpExperiment *experiment, RkGpKind kind, const char *const *columns, size_t column_count);

// Hands the process's events of one kind to `take`, which adds packets of `columns` to that kind's sink.
bool rk_gp_replay(RkGpProcess *process, RkGpKind kind, const char *const *columns, size_t column_count, RkGpTake take,
                  void *context, GError **error);

// Warn of what could not be read.
void rk_gp_check_file(RkGpExperiment *experiment, const RkGpFile *file);
void rk_gp_check_xml(RkGpExperiment *experiment, const char *folder, const char *name, size_t first_bad_line);

bool rk_gp_import_clock(RkGpProcess *process, GError **error);
bool rk_gp_import_counters(RkGpProcess *process, GError **error);
bool rk_gp_import_sync(RkGpProcess *process, GError **error);
bool rk_gp_import_io(RkGpProcess *process, GError **error);
bool rk_gp_import_heap(RkGpProcess *process, GError **error);

// The time that an event took, from its field `began`.
static inline int64_t rk_gp_duration(const RkGpEvent *event, RkGpField began)
{
    int64_t start = rk_gp_field(event, began);
    return start > 0 && start < event->time ? event->time - start : 0;
}

// Imports the folder of one process: the experiment's own, or a descendant's.
// A forked process logs no command line, so `command` is the caller's to find.
bool rk_gp_import_process(RkGpExperiment *experiment, const char *folder, const RkGpLog *log, const char *command,
                          GError **error);

// The rest is in usage.c.
bool rk_gp_import_usage(const RkGpProcess *process, GError **error);

// Sets the time that a process's ticks stand for against the CPU time that it used.
void rk_gp_weigh_ticks(RkGpExperiment *experiment, const char *folder, const RkGpLog *log, uint64_t microseconds);
