#include "experiment/cluster/sharing.h"
#include "experiment/read/recording_reader.h"

struct RkFollower {
    const RkCluster *cluster;
    RkDataset *dataset;
    RkJointLog *joint; // between reading and loading
};

RkFollower *rk_follower_new(const RkCluster *cluster)
{
    return RK_NEW((RkFollower){.cluster = cluster});
}

void rk_follower_free(RkFollower *follower)
{
    g_clear_pointer(&follower->joint, rk_joint_log_free);
    rk_dataset_free(follower->dataset);
    g_free(follower);
}

static void read_logs(RkFollower *follower, RkMessage *request)
{
    bool starts_dataset = rk_message_take_number(request);
    if (starts_dataset) {
        rk_dataset_free(follower->dataset);
        follower->dataset = rk_dataset_new(NULL);
    }
    size_t count = rk_message_take_number(request);
    g_autofree const char **folders = g_new0(const char *, count + 1);
    for (size_t i = 0; i < count; i++)
        folders[i] = rk_message_take_text(request);
    g_clear_pointer(&follower->joint, rk_joint_log_free);
    follower->joint = rk_joint_log_read(folders, count);
    g_autoptr(RkMessage) answer = rk_message_new();
    rk_joint_log_put(follower->joint, answer);
    follower->cluster->send(RK_LEADER, answer->bytes);
}

// Experiments have the leader's numbers, though the follower has no part in some.
static void reach_experiment(RkDataset *dataset, size_t experiment)
{
    size_t count;
    for (rk_dataset_experiments(dataset, &count); count <= experiment; count++)
        rk_dataset_begin_experiment(dataset, "");
}

static void load(RkFollower *follower, RkMessage *request)
{
    g_autoptr(RkJointLog) joint = g_steal_pointer(&follower->joint);
    reach_experiment(follower->dataset, rk_message_take_number(request));
    g_auto(RkNumbering) numbering = {.texts = rk_message_take_array(request)};
    numbering.stacks = rk_message_take_array(request);
    numbering.unspliced_stacks = rk_message_take_array(request);
    const char *folder = rk_message_take_text(request);
    for (size_t i = 0; folder && i < joint->members->len; i++) {
        RkMember *member = joint->members->pdata[i];
        if (!g_str_equal(member->folder, folder))
            continue;
        RkRecording *recording = rk_recording_load(follower->dataset, &numbering, member);
        rk_recording_load_packets(follower->dataset, recording, member, &(uint64_t){0}, &(uint64_t){0});
        folder = rk_message_take_text(request);
    }
}

static void replace(GArray **array, RkMessage *request)
{
    g_clear_pointer(array, g_array_unref);
    *array = rk_message_take_array(request);
}

static void update(RkFollower *follower, RkMessage *request)
{
    // The leader may have labels of imported samples, which no packet here has.
    GArray *properties = rk_dataset_edit_properties(follower->dataset);
    for (size_t count = rk_message_take_number(request); properties->len < count;)
        g_array_append_vals(properties, &(RkProperty){.name = "", .source = RK_SOURCE_LABEL}, 1);

    const GPtrArray *recordings = rk_dataset_recordings(follower->dataset);
    RK_EACH_POINTER (RkRecording, recording, recordings) {
        replace(&recording->threads, request);
        replace(&recording->counters, request);
        replace(&recording->intervals, request);
        recording->delay = rk_message_take_number(request);
        recording->group = rk_message_take_number(request);
    }
}

static void send_numbers(const RkFollower *follower, RkMessage *request)
{
    const RkRecording *recording = rk_dataset_recordings(follower->dataset)->pdata[rk_message_take_number(request)];
    g_autoptr(RkMessage) answer = rk_message_new();
    rk_message_put_array(answer, recording->texts);
    rk_message_put_array(answer, recording->stacks);
    rk_message_put_array(answer, recording->unspliced_stacks);
    follower->cluster->send(RK_LEADER, answer->bytes);
}

void rk_follower_obey(RkFollower *follower, RkRequestKind kind, RkMessage *request)
{
    if (kind == RK_REQUEST_READ_LOGS)
        read_logs(follower, request);
    else if (kind == RK_REQUEST_LOAD)
        load(follower, request);
    else if (kind == RK_REQUEST_UPDATE)
        update(follower, request);
    else
        send_numbers(follower, request);
}

RkDataset *rk_follower_dataset(RkFollower *follower, RkMessage *request)
{
    size_t experiment = rk_message_take_number(request);
    if (experiment != RK_WHOLE_DATASET)
        reach_experiment(follower->dataset, experiment);
    g_autoptr(GArray) processes = rk_message_take_array(request);
    g_autoptr(GArray) timed = rk_message_take_array(request);
    g_array_append_vals(g_array_set_size(rk_dataset_timed_regions(follower->dataset), 0), timed->data, timed->len);
    RkDataset *slice = rk_dataset_slice(follower->dataset, experiment);
    rk_dataset_match(slice, rk_dataset_edit_catalog(slice), processes);
    return slice;
}
