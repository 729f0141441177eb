#pragma once

#include <stddef.h>

// For reckon_snapshot.
void rk_take_named_snapshot(const char *name, size_t size);
