#include "experiment/team/team.h"

RkMessage *rk_request_new(RkRequestKind kind)
{
    RkMessage *request = rk_message_new();
    rk_message_put_number(request, kind);
    return request;
}

RkMessage *rk_team_receive(const RkTeam *team, int from)
{
    RkMessage *message = rk_message_new();
    team->receive(from, message->bytes);
    return message;
}

// A process's children differ from it in one bit, below its lowest.
static int count_children(const RkTeam *team)
{
    int count = 0;
    while (!(team->process >> count & 1) && team->process + (1L << count) < team->size)
        count++;
    return count;
}

void rk_team_pass_down(const RkTeam *team, const RkMessage *request)
{
    for (int bit = count_children(team); bit-- > 0;)
        team->send(team->process + (1 << bit), request->bytes);
}

GPtrArray *rk_team_gather(const RkTeam *team)
{
    GPtrArray *answers = g_ptr_array_new_with_free_func((GDestroyNotify)rk_message_free);
    for (int bit = 0; bit < count_children(team); bit++)
        g_ptr_array_add(answers, rk_team_receive(team, team->process + (1 << bit)));
    return answers;
}

void rk_team_pass_up(const RkTeam *team, const RkMessage *answer)
{
    team->send(team->process & (team->process - 1), answer->bytes);
}
