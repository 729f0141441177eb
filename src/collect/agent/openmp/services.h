// What the agent exports for its companion, libreckon-openmp.so. Each does nothing in a thread that is not recorded.
#pragma once

#include "collect/shared/openmp_records.h"

#pragma GCC visibility push(default)

RkOpenmpMode rk_agent_openmp_mode(void);
void rk_agent_openmp_note(RkOpenmpFinding finding);

// Returns the state before.
RkOpenmpState rk_agent_openmp_state(RkOpenmpState state);

// The calling thread opens a region, and ends the last that it opened.
RkOpenmpTeam rk_agent_open_team(void);
void rk_agent_close_team(void);

// The calling thread works in a region that another has opened.
void rk_agent_join_team(RkOpenmpTeam team);

#pragma GCC visibility pop
