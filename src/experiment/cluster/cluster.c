#include "experiment/cluster/cluster.h"

RkMessage *rk_request_new(RkRequestKind kind)
{
    RkMessage *request = rk_message_new();
    rk_message_put_number(request, kind);
    return request;
}

RkMessage *rk_cluster_receive(const RkCluster *cluster, int from)
{
    RkMessage *message = rk_message_new();
    cluster->receive(from, message->bytes);
    return message;
}

// A process's children differ from it in one bit, below its lowest.
static int count_children(const RkCluster *cluster)
{
    int count = 0;
    while (!(cluster->process >> count & 1) && cluster->process + (1L << count) < cluster->size)
        count++;
    return count;
}

void rk_cluster_pass_down(const RkCluster *cluster, const RkMessage *request)
{
    for (int bit = count_children(cluster); bit-- > 0;)
        cluster->send(cluster->process + (1 << bit), request->bytes);
}

GPtrArray *rk_cluster_gather(const RkCluster *cluster)
{
    GPtrArray *answers = g_ptr_array_new_with_free_func((GDestroyNotify)rk_message_free);
    for (int bit = 0; bit < count_children(cluster); bit++)
        g_ptr_array_add(answers, rk_cluster_receive(cluster, cluster->process + (1 << bit)));
    return answers;
}

void rk_cluster_pass_up(const RkCluster *cluster, const RkMessage *answer)
{
    cluster->send(cluster->process & (cluster->process - 1), answer->bytes);
}
