// A dataset whose recordings are shared out among a cluster, as the layers above see it.
#pragma once

#include "experiment/cluster/cluster.h"
#include "experiment/dataset/dataset.h"

// For the leader. A cluster serves one dataset at a time: the last that was opened. Borrows `search`, the user's word
// on where files are, for as long as the dataset lives. It and `cluster` may be NULL.
RkDataset *rk_dataset_open_shared(const char *const *paths, RkSearch *search, const RkCluster *cluster, GError **error);

// Adds to the request what `rk_follower_dataset` takes from it. NULL if no follower has any part in the dataset.
const RkCluster *rk_dataset_begin_request(const RkDataset *dataset, RkMessage *request);

// What a follower holds.
typedef struct RkFollower RkFollower;

RkFollower *rk_follower_new(const RkCluster *cluster);
void rk_follower_free(RkFollower *follower);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkFollower, rk_follower_free)

// For the kinds that come before RK_REQUEST_SCAN.
void rk_follower_obey(RkFollower *follower, RkRequestKind kind, RkMessage *request);

// Its part of the dataset that the request is about, for the caller to free. Cursors give the numbers of the leader's
// catalog; its own is empty.
RkDataset *rk_follower_dataset(RkFollower *follower, RkMessage *request);
