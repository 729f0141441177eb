// The names that reports give to files, pipes and sockets.
#pragma once

#include "collect/shared/io_records.h"

// The record must be whole. The caller frees the name.
char *rk_io_name(const RkIoNameRecord *record);
