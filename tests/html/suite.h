// The tests of `-html` and `-export svg`.
#pragma once

#include "support/programs.h"

void add_page_tests(Suite *suite);
void add_svg_tests(Suite *suite);

// Writes awkward.folded, whose names look like markup. It has 100 samples.
void write_awkward_names(void);
