// What threads say that they are working on: regions and tickets. These become the tags of experiment/tags.h.
#pragma once

#include "collect/shared/mark_records.h"
#include "collect/watch/watch.h"

void rk_marks_free(RkMarks *marks);

// `task` is NULL for a thread that has already ended.
void rk_marks_read(RkProcess *process, RkTask *task, uint32_t thread, uint32_t stack, const RkMarkRecord *record);

// From `time` on, the thread is a worker in an OpenMP region that `stack` has opened.
void rk_task_join_team(RkTask *task, int64_t time, uint32_t stack);

void rk_thread_marks_free(RkThreadMarks *marks);
