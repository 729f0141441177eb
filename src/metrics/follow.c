#include "metrics/follow.h"

#include "metrics/imbalance/imbalance_scan.h"
#include "metrics/scan/shared_scan.h"

void rk_cluster_follow(const RkCluster *team)
{
    g_autoptr(RkFollower) follower = rk_follower_new(team);
    for (;;) {
        g_autoptr(RkMessage) request = rk_cluster_receive(team, RK_ANY_PROCESS);
        RkRequestKind kind = rk_message_take_number(request);
        if (kind < RK_REQUEST_SCAN) {
            rk_follower_obey(follower, kind, request);
            continue;
        }
        rk_cluster_pass_down(team, request);
        if (kind == RK_REQUEST_END)
            return;
        g_autoptr(RkDataset) dataset = rk_follower_dataset(follower, request);
        if (kind == RK_REQUEST_SCAN)
            rk_scan_answer(team, dataset, request);
        else
            rk_imbalance_answer(team, dataset, request);
    }
}

void rk_cluster_dismiss(const RkCluster *team)
{
    g_autoptr(RkMessage) request = rk_request_new(RK_REQUEST_END);
    rk_cluster_pass_down(team, request);
}
