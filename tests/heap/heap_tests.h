#pragma once

#include "support/programs.h"

void add_model_tests(Suite *suite);
void add_program_tests(Suite *suite);
void add_peer_tests(Suite *suite);
