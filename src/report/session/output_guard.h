// The one way to a file that a command writes. It never leads into an experiment, or over a recording.
#pragma once

#include "report/session/session.h"

// `name` is the user's, and "-" is standard output. `export_format` is NULL for reports; an export may replace an
// earlier one of its format. It may open the experiments, to learn which files they are.
RkWholeFile *rk_guarded_file_new(RkSession *session, const char *name, RkWriteMode mode, const char *export_format,
                                 GError **error);
