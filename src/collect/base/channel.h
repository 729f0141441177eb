// `collect`'s end of the memory that it shares with the agents.
#pragma once

#include "collect/base/options.h"

#include <glib.h>

typedef struct RkChannel RkChannel;

// Made before `collect` forks, so that both of its processes have it.
RkChannel *rk_channel_new(const char *agent_path, const RkOptions *options, GError **error);
void rk_channel_free(RkChannel *channel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkChannel, rk_channel_free)

// Has a library preloaded after the agent. Call before `rk_channel_serve`.
void rk_channel_add_companion(RkChannel *channel, const char *path);

RkShared *rk_channel_shared(const RkChannel *channel);

// Makes the calling process the one that agents connect to, until it hangs up or dies.
void rk_channel_serve(RkChannel *channel);
void rk_channel_hang_up(RkChannel *channel);

// A descriptor that becomes readable when a ring should be drained at once.
int rk_channel_doorbell(const RkChannel *channel);

// Whether a descriptor is one that the channel needs.
bool rk_channel_uses(const RkChannel *channel, int fd);

// Whether any process has the memory mapped, even one that has not written to it yet.
bool rk_channel_has_agents(const RkChannel *channel);

// A record's size is at least its header's, and 8 zero bytes follow it.
typedef void RkRecordHandler(void *context, uint64_t image, uint32_t slot, const RkRecord *record);

// Hands over every record written before this call, in the order of their times.
void rk_channel_drain(RkChannel *channel, RkRecordHandler *handler, void *context);

// Frees the slots of an image that can write no more.
void rk_channel_release(RkChannel *channel, uint64_t image);
