#include "export/suite.h"

#include <math.h>

void write_awkward_stacks(void)
{
    g_autoptr(GString) name = g_string_new(AWKWARD_NAME);
    g_string_replace(name, ";", "\u037e", 0);
    g_autofree char *stacks = g_strdup_printf(
        "main;%1$s 3\nmain;%1$s;leaf;%1$s 4\nmain;%1$s;leaf 5\nmain;leaf 20\nleaf;main 8\nmain 60\n", name->str);
    test_write_file("awkward.txt", stacks);
}

bool record_relay(void)
{
    if (!build_program("cc -O2 -g -D_GNU_SOURCE -I\"${root:=$(dirname \"$(command -v collect)\")/..}/include\" "
                       "-L\"$root/lib\" -Wl,-rpath,\"$root/lib\",--no-as-needed -lreckon",
                       "export/programs/relay.c"))
        return false;
    g_free(test_output("collect -o a.er -p hi -H on -i on -s all ./program"));
    return true;
}

double number_member(json_object *object, const char *key)
{
    ck_assert_msg(json_object_object_get(object, key), "%s is missing", key);
    return json_object_get_double(json_object_object_get(object, key));
}

void assert_same_functions(const char *metrics, const char *expected, const char *actual)
{
    g_autoptr(json_object) truth = test_report("-metrics %s %s", metrics, expected);
    g_autoptr(json_object) copy = test_report("-metrics %s %s", metrics, actual);
    json_object *rows = json_object_object_get(truth, "rows");
    ck_assert_uint_gt(json_object_array_length(rows), 2);
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        const char *name = text_of(json_object_array_get_idx(rows, i), "name");
        json_object_object_foreach(json_object_object_get(truth, "units"), column, unit)
        {
            double want = test_cell(truth, name, column), got = test_cell_or_zero(copy, name, column);
            ck_assert_msg(fabs(want - got) < 1e-8, "%s of %s is %.9f %s, not %.9f", column, name, got,
                          json_object_get_string(unit), want);
        }
    }
}

json_object *read_json(const char *path)
{
    g_autofree char *text = NULL;
    ck_assert(g_file_get_contents(path, &text, NULL, NULL));
    // In strict mode, json-c 0.18 takes every byte beyond ASCII for a control character.
    g_autofree char *ascii = g_strdup(text);
    for (char *at = ascii; *at; at++)
        if (*at & 0x80)
            *at = '?';
    json_tokener *tokener = json_tokener_new();
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    g_autoptr(json_object) strict = json_tokener_parse_ex(tokener, ascii, -1);
    json_tokener_free(tokener);
    ck_assert_msg(strict && g_utf8_validate(text, -1, NULL), "%s is not JSON", path);
    return json_tokener_parse(text);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("export");
    add_file_tests(suite);
    add_profile_tests(suite);
    add_sqlite_tests(suite);
    add_trace_tests(suite);
    return suite;
}
