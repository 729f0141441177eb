// What expressions over clock packets mean for pieces of spans (experiment/pieces.h), and for whole threads.
// Private to src/metrics.
#pragma once

#include "metrics/packets/packets.h"

// Whether `value` is in proportion to NTICK_USEC. If so, `share` is a piece's part of it.
bool rk_spans_share(RkPackets *packets, RkRef value, RkRef *share);

// Whether the node depends on nothing but the thread and the time.
bool rk_spans_is_of_thread(const RkPackets *packets, RkRef node);

// Those of the tests joined by `&&` in `condition` that do.
RkRef rk_spans_tests_of_threads(RkPackets *packets, RkRef condition);

// Whether the node depends on nothing but the thread, the time, the interval between snapshots and the region: those
// properties that mark out stretches of wall time.
bool rk_spans_is_of_stretch(const RkPackets *packets, RkRef node);

// Whether `condition` may hold, as far as those properties tell.
RkRef rk_spans_may_hold(RkPackets *packets, RkRef condition);

// Whether every experiment has spans for its threads in all states. Nothing else tells when a recording was paused.
bool rk_spans_cover_all_time(const RkDataset *dataset);
