// The processes of `analyze -mpi`. Process 0 leads: it alone runs commands and prints. The others follow its requests.
#pragma once

#include "experiment/base/message.h"

#include <stdbool.h>

enum { RK_LEADER = 0, RK_ANY_PROCESS = -1 };

// Whoever carries the messages fills this in. A call that cannot be done ends the whole cluster. One thread at a time.
typedef struct {
    int process;
    int size;
    void (*send)(int to, const GString *bytes); // returns once the other has begun to receive
    void (*receive)(int from, GString *bytes);
    void (*leave)(void);
} RkCluster;

// The first number of a request. The last three reach every process through a binomial tree, and their answers are
// merged on the way back.
typedef enum {
    RK_REQUEST_READ_LOGS,
    RK_REQUEST_LOAD,
    RK_REQUEST_UPDATE,
    RK_REQUEST_NUMBERS,
    RK_REQUEST_SCAN,
    RK_REQUEST_IMBALANCE,
    RK_REQUEST_END,
} RkRequestKind;

RkMessage *rk_request_new(RkRequestKind kind);
RkMessage *rk_cluster_receive(const RkCluster *cluster, int from);

// To the processes just below this one in the tree.
void rk_cluster_pass_down(const RkCluster *cluster, const RkMessage *request);

// Their answers (RkMessage), in the order of the processes. The caller frees them.
GPtrArray *rk_cluster_gather(const RkCluster *cluster);

void rk_cluster_pass_up(const RkCluster *cluster, const RkMessage *answer);
