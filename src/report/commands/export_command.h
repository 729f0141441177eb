// `-export FORMAT:FILE`, and the table of its formats.
#pragma once

#include "report/session/session.h"

// The report has no table, but the file, which appears when the report is printed.
RkReport *rk_view_export(RkSession *session, const char *argument, GError **error);

// `-html FILE` is `-export html:FILE`.
RkReport *rk_view_html(RkSession *session, const char *path, GError **error);
