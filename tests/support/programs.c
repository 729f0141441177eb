#include "support/programs.h"

#include <math.h>

bool has_program(const char *name)
{
    g_autofree char *path = g_find_program_in_path(name), *reason = g_strconcat(name, " is not installed", NULL);
    if (!path)
        test_skip(reason);
    return path != NULL;
}

bool can_run(const char *command, const char *reason)
{
    g_autoptr(TestRun) run = test_run("%s", command);
    if (run->status != 0)
        test_skip(reason);
    return run->status == 0;
}

bool build_program(const char *compiler_and_flags, const char *source)
{
    g_autofree char *compiler = g_strndup(compiler_and_flags, strcspn(compiler_and_flags, " "));
    if (!has_program(compiler))
        return false;
    g_free(test_output("%s -pthread -I\"$RK_SOURCE_DIR/tests\" \"$RK_SOURCE_DIR/tests/%s\" -o program",
                       compiler_and_flags, source));
    return true;
}

void assert_expectations(const char *lines, const char *experiment)
{
    enum { FUNCTION, COLUMN, VALUE, TOLERANCE, FIELDS };
    g_autoptr(json_object) report = test_report("-metrics ei.all %s", experiment);
    g_auto(GStrv) expectations = g_strsplit(lines, "\n", -1);
    g_autoptr(GString) wrong = g_string_new(NULL);
    ck_assert_msg(g_strv_length(expectations) > 1, "the program expects nothing");
    for (char **line = expectations; **line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, " ", -1);
        ck_assert_uint_eq(g_strv_length(fields), FIELDS);
        double value = test_cell(report, fields[FUNCTION], fields[COLUMN]);
        if (!(fabs(value - g_ascii_strtod(fields[VALUE], NULL)) <= g_ascii_strtod(fields[TOLERANCE], NULL)))
            g_string_append_printf(wrong, "%s %s is %f, not %s; ", fields[FUNCTION], fields[COLUMN], value,
                                   fields[VALUE]);
    }
    ck_assert_msg(wrong->len == 0, "%.1500s", wrong->str);
}

// The install is copied, because an ordinary user may not be able to reach the build tree.
const char *lock_down(void)
{
    g_free(test_output("cc \"$RK_SOURCE_DIR/tests/support/lockdown.c\" -o lockdown && "
                       "cp -r \"$(dirname \"$(command -v collect)\")/..\" install && chmod -R a+rX ."));
    return "./lockdown install/bin/";
}
