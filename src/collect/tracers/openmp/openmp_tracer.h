// The recorder's part of --openmp: the stacks that open regions, the places of clock packets, and which states the
// runtimes that were met can reveal.
#pragma once

#include "collect/shared/openmp_records.h"
#include "collect/watch/watch.h"

RkOpenmp *rk_openmp_new(RkWatch *watch);
void rk_openmp_free(RkOpenmp *openmp);

// `task` is NULL for a thread that has already ended.
void rk_openmp_read(RkOpenmp *openmp, RkTask *task, uint32_t stack, const RkOpenmpRecord *record);

// Gives the place its final state and stack (see stacks.h).
void rk_openmp_place(RkOpenmp *openmp, RkObservation *place, bool was_sampled);

// Brings features and warnings up to date. Unless `sentences` is NULL, the run is over, and they get the warnings too.
void rk_openmp_report(RkOpenmp *openmp, GPtrArray *sentences);
