// A recording that samples every context switch tells where each thread left its processor. The time until it is next
// seen running becomes a clock packet on that stack.
#pragma once

#include "experiment/import/perf/file/record.h"
#include "experiment/import/perf/tasks.h"

typedef struct RkOffCpu RkOffCpu;

// NULL if it is no such recording. Borrows its arguments.
RkOffCpu *rk_off_cpu_new(RkDataset *dataset, RkRecording *recording, const RkPerfHeader *header, RkPerfTasks *tasks);
void rk_off_cpu_free(RkOffCpu *off_cpu);

// The state in which a sample found its thread, in any recording.
RkThreadState rk_perf_sample_state(const RkPerfRecord *record, const RkPerfSample *sample);

bool rk_off_cpu_sample(RkOffCpu *off_cpu, const RkPerfRecord *record, const RkPerfSample *sample,
                       RkImportedThread *thread, uint32_t stack, int64_t time, GError **error);

// Takes a PERF_RECORD_SWITCH.
bool rk_off_cpu_switch(RkOffCpu *off_cpu, uint16_t misc, RkImportedThread *thread, int64_t time, GError **error);

// `path` is for warnings.
bool rk_off_cpu_finish(RkOffCpu *off_cpu, const char *path, int64_t end, GError **error);
