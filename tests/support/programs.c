#include "support/programs.h"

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

// The install is copied, because an ordinary user may not be able to reach the build tree.
const char *lock_down(void)
{
    g_free(test_output("cc \"$RK_SOURCE_DIR/tests/support/lockdown.c\" -o lockdown && "
                       "cp -r \"$(dirname \"$(command -v collect)\")/..\" install && chmod -R a+rX ."));
    return "./lockdown install/bin/";
}
