// The life of a process that is not its team's leader.
#pragma once

#include "experiment/cluster/cluster.h"

// Serves requests until the leader dismisses the team.
void rk_cluster_follow(const RkCluster *team);
void rk_cluster_dismiss(const RkCluster *team);
