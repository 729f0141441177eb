// Whether a person is reading.
#pragma once

#include <stdio.h>

// 0 unless the stream is a terminal.
int rk_terminal_width_of(FILE *stream);

// From now on no stream counts as one. `mpirun` gives its processes terminals, wherever their output ends up.
void rk_terminal_disown(void);
