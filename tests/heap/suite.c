#include "heap/heap_tests.h"

Suite *test_suite(void)
{
    Suite *suite = suite_create("heap");
    add_model_tests(suite);
    add_program_tests(suite);
    add_peer_tests(suite);
    return suite;
}
