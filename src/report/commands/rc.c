#include "report/commands/rc.h"

#include "report/base/error.h"
#include "report/commands/arguments.h"
#include "report/commands/commands.h"

#include <string.h>
#include <sys/stat.h>

#define RC_NAME ".analyzerc"
#define BLANKS " \t"
#define NO_BREAK_SPACE "\u00a0"

static bool refuse_command(const char *word, const RkCommand *command, GError **error)
{
    g_autofree char *default_name = g_strconcat("d", command->name, NULL);
    const RkCommand *instead = rk_command_named(default_name);
    if (instead && (instead->traits & RK_IN_RC))
        return rk_refuse(error, "'%s' cannot stand in an rc file: write %s", word, instead->name);
    return rk_refuse(error,
                     "'%s' cannot stand in an rc file, which holds only definitions and settings: give -%s on "
                     "the command line",
                     word, command->name);
}

static const RkCommand *find_setting(const char *word, bool has_argument, bool is_home, GError **error)
{
    if (word[0] == '-')
        return rk_refuse_null(error, "a line of an rc file starts without a dash: write %s", word + strspn(word, "-"));
    if (strstr(word, NO_BREAK_SPACE))
        return rk_refuse_null(error, "this line has a no-break space (U+00A0): type a plain one");
    const RkCommand *command = rk_command_find(word, RK_IN_RC, error);
    if (command && !(command->traits & RK_IN_RC))
        refuse_command(word, command, error);
    else if (command && (command->traits & RK_ONLY_IN_HOME_RC) && !is_home)
        rk_refuse(error, "'%s' can stand only in ~/" RC_NAME " or on the command line", word);
    else if (command && !has_argument && rk_arguments_least(command->argument) > 0)
        rk_refuse(error, "%s needs a value: %s %s", command->name, command->name, command->argument);
    else
        return command;
    return NULL;
}

static bool run(RkSession *session, const RkCommand *command, const char *rest, GError **error)
{
    g_auto(GStrv) arguments = rk_arguments_split(command->argument, rest);
    if (g_strv_length(arguments) < rk_arguments_least(command->argument))
        return rk_refuse(error, "%s lacks an argument: %s %s", command->name, command->name, command->argument);
    return rk_command_run(command, session, (const char *const *)arguments, error);
}

static bool apply(RkSession *session, const RkSetting *setting, bool is_home, GError **error)
{
    size_t word_length = strcspn(setting->text, BLANKS);
    size_t rest = word_length + strspn(setting->text + word_length, BLANKS);
    g_autofree char *word = g_strndup(setting->text, word_length);
    g_free(session->origin);
    session->origin = g_strdup_printf("%s:%d", setting->file, setting->line);

    g_autoptr(GError) problem = NULL;
    const RkCommand *command = find_setting(word, setting->text[rest] != '\0', is_home, &problem);
    session->is_in_rc = true;
    if (!command)
        rk_setting_error(setting, 0, word_length, error, "%s", problem->message);
    else if (!run(session, command, setting->text + rest, &problem))
        rk_setting_error(setting, rest, strlen(setting->text + rest), error, "%s", problem->message);
    session->is_in_rc = false;
    return problem == NULL;
}

static bool read_file(RkSession *session, const char *path, bool is_home, GError **error)
{
    rk_session_definitions_changed(session);
    g_autoptr(GPtrArray) settings = rk_definitions_load(session->definitions, path, error);
    if (!settings)
        return false;
    session->default_metrics.position = session->default_sorts.position = 0;
    for (size_t i = 0; i < settings->len; i++)
        if (!apply(session, settings->pdata[i], is_home, error))
            return false;
    return true;
}

bool rk_rc_read(RkSession *session, const char *path, GError **error)
{
    return read_file(session, path, false, error);
}

bool rk_rc_read_usual(RkSession *session, GError **error)
{
    g_autofree char *home_path = g_build_filename(g_get_home_dir(), RC_NAME, NULL);
    struct stat home, here;
    bool at_home = stat(home_path, &home) == 0, is_here = stat(RC_NAME, &here) == 0;
    bool same = at_home && is_here && home.st_dev == here.st_dev && home.st_ino == here.st_ino;
    if (at_home && !same && !read_file(session, home_path, true, error))
        return false;
    // The folder may be somebody else's, and a FIFO or one of the kernel's files, which have no size, would never end.
    if (is_here && !same && !S_ISREG(here.st_mode))
        return rk_refuse(error, "./" RC_NAME " is not a regular file; remove it, or give -norc");
    return !is_here || (!same && here.st_size == 0) || read_file(session, RC_NAME, same, error);
}
