#include "report/commands/command_line.h"

#include "experiment/base/files.h"
#include "report/base/error.h"
#include "report/commands/arguments.h"
#include "report/commands/rc.h"
#include "report/commands/script.h"
#include "report/commands/settings/settings.h"
#include "report/render/progress.h"
#include "report/views/views.h"

#include <string.h>
#include <unistd.h>

static const char *name_in(const char *word)
{
    return strcmp(word, "-h") == 0 ? "help" : word + (word[1] == '-' ? 2 : 1);
}

// Moves `words` on to the command's last word.
static GStrv take_arguments(const RkCommand *command, char ***words, GError **error)
{
    const char *equals = strchr(**words, '=');
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
    if (equals)
        g_ptr_array_add(arguments, g_strdup(equals + 1));
    size_t least = rk_arguments_least(command->argument), most = rk_arguments_most(command->argument);
    for (size_t i = equals != NULL; i < most; i++) {
        const char *next = (*words)[1];
        if (i >= least && !(next && rk_arguments_accept(command->argument, i, next)))
            break;
        if (!next)
            return rk_refuse_null(error, "-%s needs %s: -%s %s", command->name,
                                  least > 1 ? "more arguments" : "an argument", command->name, command->argument);
        g_ptr_array_add(arguments, g_strdup(*++*words));
    }
    g_ptr_array_add(arguments, NULL);
    return (GStrv)g_ptr_array_steal(arguments, NULL);
}

static bool parse_step(RkSession *session, GPtrArray *steps, char ***words, GError **error)
{
    char **first = *words;
    const char *name = name_in(*first);
    g_autofree char *before_equals = g_strndup(name, strcspn(name, "="));
    g_auto(GStrv) arguments = NULL;
    const RkCommand *command =
        rk_steps_find_command(session, steps, before_equals, RK_ON_COMMAND_LINE, &arguments, error);
    if (!command)
        return false;
    if (!(command->traits & RK_ON_COMMAND_LINE))
        return rk_refuse(error, "%s belongs in an rc file; on the command line, use -%s", command->name,
                         command->name + 1);
    if (strchr(name, '=') && (arguments || !command->argument))
        return rk_refuse(error, "-%s takes no argument", arguments ? arguments[0] : command->name);
    if (!arguments && !(arguments = take_arguments(command, words, error)))
        return false;

    if (command == rk_command_named("mpi"))
        return true;
    // It holds for every check, wherever it stands.
    if (command->set == rk_set_partial)
        return rk_set_partial(session, NULL, error);

    RkStep *step = rk_steps_add(steps, command, g_steal_pointer(&arguments));
    step->typed = g_new0(char *, *words - first + 2);
    for (char **word = first; word <= *words; word++)
        step->typed[word - first] = g_strdup(*word);
    return command->kind != RK_COMMAND_SCRIPT || rk_script_read(session, step->arguments[0], steps, error);
}

bool rk_command_line_wants_cluster(char **words)
{
    for (; *words && strcmp(*words, "--") != 0; words++) {
        if ((*words)[0] != '-' || !(*words)[1])
            continue;
        g_autofree char *name = g_strndup(name_in(*words), strcspn(name_in(*words), "="));
        const RkCommand *command = rk_command_find(name, RK_ON_COMMAND_LINE, NULL);
        if (command == rk_command_named("mpi"))
            return true;
        if (command)
            g_strfreev(take_arguments(command, &words, NULL));
    }
    return false;
}

static bool parse(RkSession *session, char **words, GPtrArray *steps, GError **error)
{
    g_autoptr(GPtrArray) after_exit = rk_steps_new();
    for (bool only_paths = false; *words; words++) {
        if (!**words)
            return rk_refuse(error, "an argument is empty; name an experiment, or none to open the newest here");
        if (only_paths || (*words)[0] != '-' || strcmp(*words, "-") == 0)
            g_ptr_array_add(session->paths, g_strdup(*words));
        else if (strcmp(*words, "--") == 0)
            only_paths = true;
        else if (!parse_step(session, rk_steps_have_ended(steps) ? after_exit : steps, &words, error))
            return false;
    }
    // A script's `exit` must not swallow a check.
    if (after_exit->len > 0)
        return rk_refuse(error, "%s comes after %s, so it would never run", ((RkStep *)after_exit->pdata[0])->typed[0],
                         ((RkStep *)steps->pdata[steps->len - 1])->command->name);
    return true;
}

// A lone dash is a recording that comes through a pipe, except where it can only be gprofng's request for a prompt.
static void look_for_prompt(GPtrArray *paths, GPtrArray *steps)
{
    unsigned index = 0;
    if (g_ptr_array_find_with_equal_func(paths, "-", g_str_equal, &index) &&
        (isatty(STDIN_FILENO) || (steps->len == 0 && paths->len > 1))) {
        g_ptr_array_remove_index(paths, index);
        rk_steps_add(steps, rk_command_named("interactive"), NULL)->typed = g_strsplit("-", " ", 1);
    }
}

static void append_word(GString *line, const char *word)
{
    g_autofree char *quoted = rk_shell_word(word);
    g_string_append_printf(line, " %s", quoted);
}

static void append_step(GString *line, const RkStep *step)
{
    for (char **word = step->typed; word && *word; word++)
        append_word(line, *word);
}

// Only what was typed is judged: gprofng's scripts often end by undoing their settings.
static bool check_order(GPtrArray *steps, const GPtrArray *paths, GError **error)
{
    const RkStep *typed = NULL, *report = NULL, *late = NULL;
    size_t reports = 0, place = 0;
    for (size_t i = 0; i < steps->len; i++) {
        const RkStep *step = steps->pdata[i];
        RkCommandKind kind = step->command->kind;
        typed = step->typed ? step : typed;
        if (kind == RK_COMMAND_REPORT) {
            report = typed;
            late = NULL;
            reports++;
            place = i;
        } else if (!late && step->typed && (kind == RK_COMMAND_SETTING || kind == RK_COMMAND_DEFINITION)) {
            late = step;
        }
    }
    if (!late || !report)
        return true;
    if (reports == 1 && steps->pdata[place] == report) { // the settings can only be meant for it
        g_ptr_array_add(steps, g_ptr_array_steal_index(steps, place));
        return true;
    }

    g_autoptr(GString) line = g_string_new("analyze");
    for (size_t i = 0; i < steps->len; i++)
        if (steps->pdata[i] != report)
            append_step(line, steps->pdata[i]);
    append_step(line, report);
    for (size_t i = 0; i < paths->len; i++)
        append_word(line, paths->pdata[i]);
    return rk_refuse(error, "%s comes after the last report, so it would change nothing. Put it before %s:\n  %s",
                     late->typed[0], report->typed[0], line->str);
}

static bool has_command(const GPtrArray *steps, const char *name)
{
    for (size_t i = 0; i < steps->len; i++)
        if (((const RkStep *)steps->pdata[i])->command == rk_command_named(name))
            return true;
    return false;
}

static bool show_first_screen(RkSession *session, GError **error)
{
    rk_progress_begin("summary");
    bool is_shown = rk_show_first_screen(session, error);
    rk_progress_end();
    return is_shown;
}

bool rk_command_line_run(RkSession *session, char **arguments, GError **error)
{
    g_autoptr(GPtrArray) steps = rk_steps_new();
    if (!parse(session, arguments, steps, error))
        return false;
    look_for_prompt(session->paths, steps);
    const RkStep *about = rk_steps_last_of_kind(steps, RK_COMMAND_ABOUT);
    if (about && about->typed)
        return rk_command_run(about->command, session, (const char *const *)about->arguments, error);

    if (!check_order(steps, session->paths, error))
        return false;
    bool skips_rc = rk_steps_last_of_kind(steps, RK_COMMAND_NO_RC), is_plain = steps->len == skips_rc;
    if (!skips_rc && !rk_rc_read_usual(session, error))
        return false;
    if (is_plain && rk_output_width(session->output) > 0 && session->settings.print_mode.format == RK_PRINT_TEXT)
        return show_first_screen(session, error);
    if (!about && !rk_steps_last_of_kind(steps, RK_COMMAND_REPORT)) {
        if (has_command(steps, "whatif") && !has_command(steps, "metrics"))
            rk_steps_add(steps, rk_command_named("metrics"), g_strsplit("i.critical:e.duration:e.predicted", " ", 1));
        rk_steps_add(steps, rk_command_named("functions"), NULL);
    }
    return rk_steps_run(session, steps, error);
}
