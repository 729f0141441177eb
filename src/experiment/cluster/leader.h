// How the leader of a cluster shares out the recordings of a dataset. Each follower reads the logs of some, and from
// then on their packets. The leader's dataset has every recording, but not the tables that renumber the followers'
// packets.
#pragma once

#include "experiment/cluster/cluster.h"
#include "experiment/dataset/dataset_builder.h"
#include "experiment/read/joint_log.h"

// Gives a new dataset its leader.
void rk_leader_share(RkDataset *dataset, const RkCluster *cluster);

// Reads the logs in those folders, with the cluster's help if the dataset has one.
RkJointLog *rk_leader_read_logs(RkDataset *dataset, const GPtrArray *folders);

// Once the members have become recordings, has the followers load theirs. `numbering` is from common rows to the
// catalog.
void rk_leader_hand_out(RkDataset *dataset, const RkNumbering *numbering);
