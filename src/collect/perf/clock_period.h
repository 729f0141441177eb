// The period of the clock event. An inherited event's period cannot be changed, so samples cannot come at random
// intervals as the agent's do. One period is drawn for the run, such that its samples spread evenly over a loop.
#pragma once

#include <glib.h>
#include <stdint.h>

// Up to a tenth less than `wanted`.
int64_t rk_draw_clock_period(int64_t wanted, GRand *random);
