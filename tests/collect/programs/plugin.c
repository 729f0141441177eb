// Built twice, with different names for WORK. The second copy is loaded where the first was.
#include "support/measure.h"

#ifndef WORK
#define WORK plugin_work
#endif

FRAME static void WORK(void)
{
    spin(0.1);
    usleep(100000);
}

FRAME void plugin_entry(void)
{
    WORK();
}
