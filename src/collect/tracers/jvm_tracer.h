// Takes in what the agent tells of a Java machine: its pauses, and the names of its compiled code.
#pragma once

#include "collect/shared/jvm_records.h"
#include "collect/watch/watch.h"

void rk_jvm_read(RkProcess *process, const RkJvmRecord *record);
