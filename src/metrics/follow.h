// The life of a process that is not its team's leader.
#pragma once

#include "experiment/team/team.h"

// Serves requests until the leader dismisses the team.
void rk_team_follow(const RkTeam *team);
void rk_team_dismiss(const RkTeam *team);
