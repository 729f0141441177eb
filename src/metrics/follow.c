#include "metrics/follow.h"

#include "metrics/imbalance/imbalance_scan.h"
#include "metrics/scan/shared_scan.h"

void rk_team_follow(const RkTeam *team)
{
    g_autoptr(RkFollower) follower = rk_follower_new(team);
    for (;;) {
        g_autoptr(RkMessage) request = rk_team_receive(team, RK_ANY_PROCESS);
        RkRequestKind kind = rk_message_take_number(request);
        if (kind < RK_REQUEST_SCAN) {
            rk_follower_obey(follower, kind, request);
            continue;
        }
        rk_team_pass_down(team, request);
        if (kind == RK_REQUEST_END)
            return;
        g_autoptr(RkDataset) dataset = rk_follower_dataset(follower, request);
        if (kind == RK_REQUEST_SCAN)
            rk_scan_answer(team, dataset, request);
        else
            rk_imbalance_answer(team, dataset, request);
    }
}

void rk_team_dismiss(const RkTeam *team)
{
    g_autoptr(RkMessage) request = rk_request_new(RK_REQUEST_END);
    rk_team_pass_down(team, request);
}
