// The last step of a recording: stores the function, inline chain and line of each address, and a checksum of each
// source file.
#pragma once

#include "experiment/archive.h"
#include "experiment/log_writer.h"

// `sites` (of RkCodeSite) are those of the log that have an object. Also warns of the copies that could not be made.
void rk_write_names(RkLogWriter *log, RkArchiver *archiver, GArray *sites, bool copy_sources);
