// Every version reads the experiments in fixtures/ as the version that recorded them did. See scripts/fixtures.
#include "experiment/format/directory.h"
#include "experiment/format/schema.h"
#include "faults/suite.h"

#include <math.h>

// An object may have gained keys. `place` is for the message.
static void assert_holds(json_object *found, json_object *expected, const char *place)
{
    if (json_object_is_type(expected, json_type_object)) {
        json_object_object_foreach(expected, key, value)
        {
            g_autofree char *inner = g_strdup_printf("%s.%s", place, key);
            json_object *counterpart = NULL;
            ck_assert_msg(json_object_object_get_ex(found, key, &counterpart), "%s is gone", inner);
            assert_holds(counterpart, value, inner);
        }
    } else if (json_object_is_type(expected, json_type_array) && json_object_is_type(found, json_type_array) &&
               json_object_array_length(found) == json_object_array_length(expected)) {
        for (size_t i = 0; i < json_object_array_length(expected); i++) {
            g_autofree char *inner = g_strdup_printf("%s[%zu]", place, i);
            assert_holds(json_object_array_get_idx(found, i), json_object_array_get_idx(expected, i), inner);
        }
    } else {
        double number = json_object_get_double(expected);
        bool is_near = found && json_object_is_type(expected, json_type_double) &&
                       fabs(json_object_get_double(found) - number) <= 1e-12 * fabs(number);
        ck_assert_msg(is_near || json_object_equal(found, expected), "%s is %.600s, and was %.600s", place,
                      json_object_to_json_string(found), json_object_to_json_string(expected));
    }
}

// A file of reports has pairs of lines: the arguments of `analyze`, and what it printed.
START_TEST(old_experiments_give_their_old_reports)
{
    g_auto(GStrv) names =
        lines_of("cd \"$RK_SOURCE_DIR/tests/faults/fixtures\" && ls */*.reports | sed 's/.reports$//'");
    for (char **name = names; *name; name++) {
        copy_fixture(*name);
        g_autofree char *command = g_strdup_printf("cat \"$RK_SOURCE_DIR/tests/faults/fixtures/%s.reports\"", *name);
        g_auto(GStrv) lines = lines_of(command);
        ck_assert_ptr_nonnull(lines[0]);
        for (char **line = lines; *line; line += 2) {
            g_autoptr(json_object) found = test_report("%s x.er", line[0]), expected = json_tokener_parse(line[1]);
            g_autofree char *place = g_strdup_printf("%s, %s: ", *name, line[0]);
            ck_assert_ptr_nonnull(expected);
            if (json_object_array_length(json_object_object_get(expected, "warnings")) > 0)
                json_object_object_del(expected, "warnings"); // their words are free to change
            assert_holds(found, expected, place);
        }
    }
}

START_TEST(the_current_format_has_a_fixture_of_every_packet_type)
{
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        g_free(test_output("ls \"$RK_SOURCE_DIR\"/tests/faults/fixtures/%d.%d/*/recordings/*/%s", RK_FORMAT_MAJOR,
                           RK_FORMAT_MINOR, rk_schema_packet(type)->name));
}

START_TEST(a_newer_format_is_refused_by_name)
{
    copy_fixture("1.0/traces");
    g_autofree char *before = test_output("analyze x.er");
    g_autofree char *minor = test_output("sed -i 's/format 1.0/format 1.99/' x.er/reckon && analyze x.er");
    ck_assert_str_eq(minor, before);
    g_autoptr(TestRun) major = test_run("sed -i 's/format 1.99/format 27.3/' x.er/reckon && analyze x.er");
    ck_assert(major->status == 2 && !*major->out);
    assert_contains(major->err, "x.er/reckon says format 27.3, which is newer");
}

void add_compatibility_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "compatibility");
    tcase_add_test(tests, old_experiments_give_their_old_reports);
    tcase_add_test(tests, the_current_format_has_a_fixture_of_every_packet_type);
    tcase_add_test(tests, a_newer_format_is_refused_by_name);
}
