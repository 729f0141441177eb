// The metric language as users meet it: the shipped files, the manual's questions, and editors.
#pragma once

#include "support/programs.h"

void add_callee_tests(Suite *suite);
void add_editor_tests(Suite *suite);
void add_question_tests(Suite *suite);
void add_shipped_tests(Suite *suite);
