// The formats of `-export` that are for people: a page to explore, and a picture.
#pragma once

#include "report/export/export.h"

// `-html FILE` is `-export html:FILE`.
RkReport *rk_view_html(RkSession *session, const char *path, GError **error);

bool rk_export_html(const RkExport *export, GError **error);
bool rk_export_svg(const RkExport *export, GError **error);
