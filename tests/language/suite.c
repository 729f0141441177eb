#include "language/suite.h"

Suite *test_suite(void)
{
    Suite *suite = suite_create("language");
    add_callee_tests(suite);
    add_editor_tests(suite);
    add_question_tests(suite);
    add_shipped_tests(suite);
    return suite;
}
