// What short threads with the same start routine were seen to do. It stands in for those that nobody saw in time.
#pragma once

#include "collect/place.h"
#include "unwind/machine.h"

typedef struct RkKin RkKin;

typedef struct {
    RkPlace place;
    RkRanIn ran_in;
} RkSighting;

RkKin *rk_kin_new(void); // for g_free

// Only the latest are kept.
void rk_kin_remember(RkKin *kin, bool blocked, const RkSighting *sighting);

// Gives each in turn; NULL if there is none, or no `kin`.
const RkSighting *rk_kin_recall(RkKin *kin, bool blocked);
