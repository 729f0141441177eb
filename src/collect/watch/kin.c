#include "collect/watch/kin.h"

#include <glib.h>

enum { CAPACITY = 64 };

typedef struct {
    RkSighting sightings[CAPACITY];
    size_t given;
    size_t taken;
} Memory;

struct RkKin {
    Memory running;
    Memory blocked;
};

RkKin *rk_kin_new(void)
{
    return g_new0(RkKin, 1);
}

void rk_kin_remember(RkKin *kin, bool blocked, const RkSighting *sighting)
{
    Memory *memory = blocked ? &kin->blocked : &kin->running;
    memory->sightings[memory->given++ % CAPACITY] = *sighting;
}

const RkSighting *rk_kin_recall(RkKin *kin, bool blocked)
{
    Memory *memory = !kin ? NULL : blocked ? &kin->blocked : &kin->running;
    return memory && memory->given ? &memory->sightings[memory->taken++ % MIN(memory->given, CAPACITY)] : NULL;
}
