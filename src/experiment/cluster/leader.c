#include "experiment/cluster/leader.h"

#include "experiment/cluster/sharing.h"

typedef struct {
    RkNumbering moves;     // from its common rows to the leader's, while an experiment is being opened
    GPtrArray *recordings; // the leader's
    bool has_read;         // logs for this dataset
} Follower;

struct RkLeader {
    const RkCluster *cluster;
    Follower *followers; // by process
    size_t recordings_handed_out;
    bool shares_any;
    bool has_updated; // the followers, by send_update
    GMutex lock;
};

static void free_leader(RkLeader *leader)
{
    for (int process = 1; process < leader->cluster->size; process++) {
        rk_numbering_clear(&leader->followers[process].moves);
        g_ptr_array_unref(leader->followers[process].recordings);
    }
    g_mutex_clear(&leader->lock);
    g_free(leader->followers);
    g_free(leader);
}

static size_t first_of_process(const RkCluster *cluster, int process, size_t count)
{
    return count * process / cluster->size;
}

static void ask_for_logs(RkLeader *leader, int process, const GPtrArray *folders)
{
    size_t first = first_of_process(leader->cluster, process, folders->len);
    size_t end = first_of_process(leader->cluster, process + 1, folders->len);
    g_autoptr(RkMessage) request = rk_request_new(RK_REQUEST_READ_LOGS);
    rk_message_put_number(request, !leader->followers[process].has_read);
    leader->followers[process].has_read = true;
    rk_message_put_number(request, (int64_t)(end - first));
    for (size_t i = first; i < end; i++)
        rk_message_put_text(request, folders->pdata[i]);
    leader->cluster->send(process, request->bytes);
}

RkJointLog *rk_leader_read_logs(RkDataset *dataset, const GPtrArray *folders)
{
    RkLeader *leader = rk_dataset_leader(dataset);
    if (!leader || folders->len == 1)
        return rk_joint_log_read((const char *const *)folders->pdata, folders->len);
    const RkCluster *cluster = leader->cluster;
    leader->shares_any = true;
    for (int process = 1; process < cluster->size; process++)
        ask_for_logs(leader, process, folders);
    RkJointLog *joint = rk_joint_log_new();
    rk_joint_log_join(
        joint, rk_joint_log_read((const char *const *)folders->pdata, first_of_process(cluster, 1, folders->len)),
        NULL);
    for (int process = 1; process < cluster->size; process++) {
        g_autoptr(RkMessage) answer = rk_cluster_receive(cluster, process);
        rk_joint_log_join(joint, rk_joint_log_take(answer, process), &leader->followers[process].moves);
    }
    return joint;
}

static void put_chained(RkMessage *message, const GArray *first, GArray *then)
{
    g_autoptr(GArray) numbers = rk_numbers_chain(first, then);
    rk_message_put_array(message, numbers);
}

// A recording is known to its follower by its folder.
static void ask_to_load(RkLeader *leader, int process, size_t experiment, const RkNumbering *numbering, size_t first)
{
    Follower *follower = &leader->followers[process];
    g_autoptr(RkMessage) request = rk_request_new(RK_REQUEST_LOAD);
    rk_message_put_number(request, (int64_t)experiment);
    put_chained(request, follower->moves.texts, numbering->texts);
    put_chained(request, follower->moves.stacks, numbering->stacks);
    put_chained(request, follower->moves.stacks, numbering->unspliced_stacks);
    for (size_t i = first; i < follower->recordings->len; i++)
        rk_message_put_text(request, ((const RkRecording *)follower->recordings->pdata[i])->folder);
    rk_message_put_text(request, NULL);
    leader->cluster->send(process, request->bytes);
    rk_numbering_clear(&follower->moves);
}

void rk_leader_hand_out(RkDataset *dataset, const RkNumbering *numbering)
{
    RkLeader *leader = rk_dataset_leader(dataset);
    if (!leader || !leader->followers[1].moves.texts)
        return;
    g_autofree size_t *firsts = g_new0(size_t, leader->cluster->size);
    for (int process = 1; process < leader->cluster->size; process++)
        firsts[process] = leader->followers[process].recordings->len;
    const GPtrArray *recordings = rk_dataset_recordings(dataset);
    while (leader->recordings_handed_out < recordings->len) {
        RkRecording *recording = recordings->pdata[leader->recordings_handed_out++];
        if (recording->follower != 0)
            g_ptr_array_add(leader->followers[recording->follower].recordings, recording);
    }
    for (int process = 1; process < leader->cluster->size; process++)
        ask_to_load(leader, process, RK_COUNT_OF(rk_dataset_experiments, dataset) - 1, numbering, firsts[process]);
}

// What depends on the other recordings, which the follower does not know.
static void send_update(const RkDataset *dataset, const RkLeader *leader, int process)
{
    g_autoptr(RkMessage) request = rk_request_new(RK_REQUEST_UPDATE);
    rk_message_put_number(request, (int64_t)RK_COUNT_OF(rk_dataset_properties, dataset));
    const GPtrArray *recordings = leader->followers[process].recordings;
    RK_EACH_POINTER (const RkRecording, recording, recordings) {
        rk_message_put_array(request, recording->threads);
        rk_message_put_array(request, recording->counters);
        rk_message_put_array(request, recording->intervals);
        rk_message_put_number(request, recording->delay);
        rk_message_put_number(request, recording->group);
    }
    leader->cluster->send(process, request->bytes);
}

const RkCluster *rk_dataset_begin_request(const RkDataset *dataset, RkMessage *request)
{
    RkLeader *leader = rk_dataset_leader(dataset);
    if (!leader || !leader->shares_any)
        return NULL;
    for (int process = 1; !leader->has_updated && process < leader->cluster->size; process++)
        send_update(dataset, leader, process);
    leader->has_updated = true;
    rk_message_put_number(request, (int64_t)rk_dataset_sliced_experiment(dataset));
    rk_message_put_array(request, rk_dataset_matched_processes(dataset));
    rk_message_put_array(request, rk_dataset_timed_regions(dataset));
    return leader->cluster;
}

static void fetch(RkLeader *leader, const RkRecording *recording)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&leader->lock);
    unsigned index;
    GPtrArray *recordings = leader->followers[recording->follower].recordings;
    if (recording->texts || !g_ptr_array_find(recordings, recording, &index))
        return;
    g_autoptr(RkMessage) request = rk_request_new(RK_REQUEST_NUMBERS);
    rk_message_put_number(request, index);
    leader->cluster->send(recording->follower, request->bytes);
    g_autoptr(RkMessage) answer = rk_cluster_receive(leader->cluster, recording->follower);
    RkRecording *own = recordings->pdata[index];
    own->texts = rk_message_take_array(answer);
    own->stacks = rk_message_take_array(answer);
    own->unspliced_stacks = rk_message_take_array(answer);
}

void rk_leader_share(RkDataset *dataset, const RkCluster *cluster)
{
    RkLeader *leader = RK_NEW((RkLeader){cluster, .followers = g_new0(Follower, cluster->size)});
    for (int process = 1; process < cluster->size; process++)
        leader->followers[process].recordings = g_ptr_array_new();
    g_mutex_init(&leader->lock);
    rk_dataset_set_leader(dataset, leader, (RkLeaderCalls){fetch, free_leader});
}
