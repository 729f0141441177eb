// The logs of several recordings, with the texts, objects, sites, frames, stacks, splices and sources that they have in
// common stated once. Rows keep the order in which they first appear, so joining is associative: however threads and
// processes share out the reading, the result is the same.
#pragma once

#include "experiment/base/message.h"
#include "experiment/format/log_reader.h"

// One recording.
typedef struct {
    char *folder;
    RkLog *log;      // its own tables, which refer to the common ones; NULL if it could not be read
    GError *failure; // the reason
    bool was_finished;
    int64_t file_sizes[RK_PACKET_TYPES]; // -1 where there is no regular file

    // Of uint32_t: the common row for each number in its packets. NULL if they are the same, or if it was read
    // elsewhere.
    GArray *texts;
    GArray *stacks;
    int follower; // the process of the cluster that read it; 0 for this one
} RkMember;

typedef struct RkJoiner RkJoiner;

typedef struct {
    RkLog *common;
    GPtrArray *members;
    RkJoiner *joiner;
} RkJointLog;

// Has no member yet.
RkJointLog *rk_joint_log_new(void);

// Reads the recordings in those folders, on several threads. One that fails is a member too.
RkJointLog *rk_joint_log_read(const char *const *folders, size_t count);

void rk_joint_log_free(RkJointLog *joint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkJointLog, rk_joint_log_free)

// Tables of uint32_t, which give a new number for each old one.
typedef struct {
    GArray *texts;
    GArray *stacks;
    GArray *unspliced_stacks; // see RkRecording; may be NULL
} RkNumbering;

void rk_numbering_clear(RkNumbering *numbering);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkNumbering, rk_numbering_clear)

GArray *rk_numbers_new(size_t count);

// A table that does `first` and `then`, for the caller to free. A NULL `first` changes nothing; a NULL `then` gives
// NULL.
GArray *rk_numbers_chain(const GArray *first, GArray *then);

// Takes over `later`, and appends its members to a log from `rk_joint_log_new`. Sets `moves`, unless that is NULL, to
// where its common rows went.
void rk_joint_log_join(RkJointLog *joint, RkJointLog *later, RkNumbering *moves);

// All but the members' `texts` and `stacks`, which only the process that reads their packets needs.
void rk_joint_log_put(const RkJointLog *joint, RkMessage *message);
RkJointLog *rk_joint_log_take(RkMessage *message, int follower);
