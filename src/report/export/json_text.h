// Exports are too large to build as trees, so they print their JSON, and only its texts need a library.
#pragma once

#include <stdio.h>

// Any bytes as a JSON string, with its quotes. The caller frees it.
char *rk_json_string(const char *text);

void rk_json_print_string(const char *text, FILE *out);
