// Shares a thread's time on the path among its clock packets, which gives each its PATHTIME.
//
// A measured span gets what it overlaps. A sample's span does not lie where its function ran: a thread that holds a
// lock for 1 ms in every 4 has spans of 10 ms. So the path's time in such spans goes to the samples that were taken on
// the path, by their lengths. The ends of brief hand-offs are shared apart, among the samples of those calls.
#pragma once

#include "experiment/latency/critical_path.h"

// Adds to the path's `times` and `breaks`.
void rk_path_time_share(RkCriticalPath *path, const RkGraphThread *thread, const RkPathThread *segments);
