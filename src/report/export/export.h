// The writers of `-export`, whose table is in commands/export_command.c.
#pragma once

#include "report/session/session.h"

// What a format's writer gets. The experiments are open.
typedef struct {
    RkSession *session;
    RkReport *report;   // takes the captions of queries, such as the filter
    const char *format; // "pprof"
    const char *path;
    FILE *out; // its errors are seen afterwards
} RkExport;

// The experiments' paths, to name the export by. The caller frees it.
char *rk_export_title(const RkExport *export);

bool rk_export_pprof(const RkExport *export, GError **error);
bool rk_export_folded(const RkExport *export, GError **error);
bool rk_export_speedscope(const RkExport *export, GError **error);
bool rk_export_callgrind(const RkExport *export, GError **error);
bool rk_export_trace(const RkExport *export, GError **error);
bool rk_export_sqlite(const RkExport *export, GError **error);

// In report/html/, since they are for people: a page to explore, and a picture.
bool rk_export_html(const RkExport *export, GError **error);
bool rk_export_svg(const RkExport *export, GError **error);
