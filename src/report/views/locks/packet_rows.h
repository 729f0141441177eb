// Single packets, for the views that list findings rather than sum them.
#pragma once

#include "report/session/session.h"

typedef struct {
    RkPacketType type;
    const char *metric;            // one that counts such packets
    const char *const *properties; // the first three tell a packet from every other, and give the order
    size_t count;
} RkPacketRows;

// The packets that pass the filter: each element has an int64_t for each property. NULL on failure.
GArray *rk_packet_rows_read(RkSession *session, const RkPacketRows *wanted, RkReport *report, GError **error);

// "Thread 2 (worker)", without a name that is only the program's. The caller frees it.
char *rk_thread_text(const RkCatalog *catalog, int64_t number, RkText name, RkText program);
