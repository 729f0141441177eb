#include "collect/ledger/siblings.h"

#include <glib.h>

enum { CAPACITY = 64 };

typedef struct {
    RkThreadSample samples[CAPACITY];
    size_t given;
    size_t taken;
} Memory;

struct RkSiblings {
    Memory pools[RK_POOLS];
};

RkSiblings *rk_siblings_new(void)
{
    return g_new0(RkSiblings, 1);
}

void rk_siblings_remember(RkSiblings *siblings, const RkThreadSample *sample)
{
    Memory *memory = &siblings->pools[sample->pool];
    memory->samples[memory->given++ % CAPACITY] = *sample;
}

const RkThreadSample *rk_siblings_recall(RkSiblings *siblings, RkPool pool)
{
    Memory *memory = siblings ? &siblings->pools[pool] : NULL;
    return memory && memory->given ? &memory->samples[memory->taken++ % MIN(memory->given, CAPACITY)] : NULL;
}
