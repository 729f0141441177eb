// The formats of `-export` that are for people: a page to explore, and a picture.
#pragma once

#include "report/export/export.h"

bool rk_export_html(const RkExport *export, GError **error);
bool rk_export_svg(const RkExport *export, GError **error);
