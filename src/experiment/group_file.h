// gprofng's group files (*.erg): a heading, then the name of an experiment on each line.
#pragma once

#include "experiment/import/importer.h"

// Also a file that is only named like one, so that it gets a message about what it lacks.
bool rk_is_group_file(const RkImportFile *file);

// The paths of the members, of which there is at least one. The caller frees them.
GPtrArray *rk_group_file_members(const RkImportFile *file, GError **error);
