// The processes and threads of a recording, as they are at the record that is being read.
#pragma once

#include "experiment/dataset/dataset_builder.h"
#include "experiment/import/perf/maps.h"

// An exec starts a new one.
typedef struct {
    int32_t pid, parent_pid;
    RkText name;
    RkPerfMaps *maps;
    int64_t start, end; // since the recording started; `end` is 0 while it lives
    int64_t number;     // its EXPID, once it has a packet
    int64_t other_threads;
    size_t living_threads;
    bool began_with_exec;
    bool is_descendant; // by a fork or an exec during the recording. The first exec is that of the program itself
} RkImportedProcess;

// The time since a thread left its processor.
typedef struct {
    bool is_open;
    int64_t since;
    uint32_t stack;
    int32_t cpu;
    RkThreadState state;
} RkPerfAbsence;

typedef struct {
    RkImportedProcess *process;
    int32_t tid;
    RkText name;
    bool has_exited;
    size_t row; // in the recording's threads, once it has a packet
    RkPerfAbsence absence;
} RkImportedThread;

// A process keeps its mappings for its last samples, until this many others have ended.
enum { RK_PERF_LINGERING = 1024 };

// It owns all threads and processes, which stay valid to its end.
typedef struct {
    RkDataset *dataset;
    RkRecording *recording;
    GPtrArray *threads, *processes;
    GHashTable *threads_by_id, *processes_by_id;
    size_t processes_with_packets;
    RkImportedProcess *ended[RK_PERF_LINGERING];
    size_t ended_count;
} RkPerfTasks;

RkPerfTasks *rk_perf_tasks_new(RkDataset *dataset, RkRecording *recording);
void rk_perf_tasks_free(RkPerfTasks *tasks);

// Makes one up if it has not been heard of.
RkImportedThread *rk_perf_tasks_thread(RkPerfTasks *tasks, int32_t pid, int32_t tid, int64_t time);

// The last thread that had this id, or NULL.
RkImportedThread *rk_perf_tasks_find(const RkPerfTasks *tasks, int32_t tid);

// `parent` made a thread or a process. A process that perf found running has not got its parent's mappings.
void rk_perf_tasks_fork(RkPerfTasks *tasks, const RkImportedThread *parent, int32_t pid, int32_t tid, bool shares_maps,
                        int64_t time);

// Returns the thread as which `thread` goes on.
RkImportedThread *rk_perf_tasks_exec(RkPerfTasks *tasks, RkImportedThread *thread, bool keeps_maps, int64_t time);

// The thread stays known, since it is still sampled while the kernel takes it apart.
void rk_perf_tasks_exit(RkPerfTasks *tasks, RkImportedThread *thread, int64_t time);

// Returns the value of its packets' RK_THREAD_COLUMN.
int64_t rk_perf_tasks_row(RkPerfTasks *tasks, RkImportedThread *thread);

// Completes the recording's threads, and tells the header how many had packets.
void rk_perf_tasks_finish(RkPerfTasks *tasks, int64_t end);
