// For formats that hold single packets.
#pragma once

#include "metrics/query/packet_walk.h"
#include "report/export/export.h"

typedef bool (*RkPacketVisit)(const RkKeptPackets *packets, void *data, GError **error);

// Visits the packets that pass the session's filter. `properties` are names, and end with NULL.
bool rk_export_packets(const RkExport *export, RkPacketType type, const char *const *properties, RkPacketVisit visit,
                       void *data, GError **error);

// The same for all packets.
bool rk_export_unfiltered_packets(const RkExport *export, RkPacketType type, const char *const *properties,
                                  RkPacketVisit visit, void *data, GError **error);

// Sets `wanted[stack]` for each stack of a packet that passes the filter.
bool rk_export_mark_stacks(const RkExport *export, RkPacketType type, bool *wanted, GError **error);

bool rk_export_is_recorded(const RkExport *export, RkPacketType type);

// The chosen metrics that are computed from packets, each once, as RkMetric. The caller frees the array.
GPtrArray *rk_export_metrics(const RkExport *export, GError **error);
