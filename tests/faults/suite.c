#include "faults/suite.h"

void copy_fixture(const char *name)
{
    g_free(test_output("rm -rf x.er && cp -r \"$RK_SOURCE_DIR/tests/faults/fixtures/%s\" x.er && chmod -R u+w x.er",
                       name));
}

GStrv lines_of(const char *command)
{
    g_autofree char *out = g_strchomp(test_output("%s", command));
    return g_strsplit(out, "\n", -1);
}

int count_seeds(void)
{
    return (int)g_ascii_strtoll(g_getenv("RK_SEEDS") ?: "1", NULL, 10);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("faults");
    add_compatibility_tests(suite);
    add_damage_tests(suite);
    add_interruption_tests(suite);
    add_limits_tests(suite);
    add_neighbour_tests(suite);
    add_stranger_tests(suite);
    return suite;
}
