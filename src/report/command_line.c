#include "report/command_line.h"

#include "report/arguments.h"
#include "report/commands.h"
#include "report/error.h"
#include "report/rc.h"

#include <string.h>

// A command as it was typed. It borrows its texts.
typedef struct {
    const RkCommand *command;
    const char *word;
    const char *arguments[RK_MOST_ARGUMENTS + 1]; // the first may be part of `word`, after =
} Step;

static const Step *step_at(const GArray *steps, size_t i)
{
    return &g_array_index(steps, Step, i);
}

static const RkCommand *find_command(const char *word, GError **error)
{
    const char *name = strcmp(word, "-h") == 0 ? "help" : word + (word[1] == '-' ? 2 : 1);
    g_autofree char *before_equals = g_strndup(name, strcspn(name, "="));
    const RkCommand *command = rk_command_find(before_equals, RK_ON_COMMAND_LINE, error);
    if (command && !(command->traits & RK_ON_COMMAND_LINE))
        rk_refuse(error, "%s belongs in an rc file; on the command line, use -%s", command->name, command->name + 1);
    else if (command && strchr(name, '=') && !command->argument)
        rk_refuse(error, "-%s takes no argument", command->name);
    else
        return command;
    return NULL;
}

// Moves `words` on to the command's last word.
static bool parse_step(Step *step, char ***words, GError **error)
{
    const char *word = **words, *equals = strchr(word, '=');
    const RkCommand *command = find_command(word, error);
    if (!command)
        return false;
    *step = (Step){command, word, {equals ? equals + 1 : NULL}};
    size_t least = rk_arguments_least(command->argument), most = rk_arguments_most(command->argument);
    for (size_t i = equals != NULL; i < most; i++) {
        const char *next = (*words)[1];
        if (i >= least && !(next && rk_arguments_accept(command->argument, i, next)))
            break;
        if (!next)
            return rk_refuse(error, "-%s needs %s: -%s %s", command->name, least > 1 ? "more arguments" : "an argument",
                             command->name, command->argument);
        step->arguments[i] = *++*words;
    }
    return true;
}

static bool parse(char **words, GArray *steps, GPtrArray *paths, GError **error)
{
    for (bool only_paths = false; *words; words++) {
        Step step;
        if (!**words)
            return rk_refuse(error, "an argument is empty; name an experiment, or none to open the newest here");
        if (only_paths || (*words)[0] != '-' || strcmp(*words, "-") == 0)
            g_ptr_array_add(paths, g_strdup(*words));
        else if (strcmp(*words, "--") == 0)
            only_paths = true;
        else if (parse_step(&step, &words, error))
            g_array_append_val(steps, step);
        else
            return false;
    }
    return true;
}

static const Step *last_of_kind(const GArray *steps, RkCommandKind kind)
{
    for (size_t i = steps->len; i-- > 0;)
        if (step_at(steps, i)->command->kind == kind)
            return step_at(steps, i);
    return NULL;
}

static void append_word(GString *line, const char *word)
{
    bool plain = *word && !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.,:/%+=")];
    g_autofree char *quoted = plain ? g_strdup(word) : g_shell_quote(word);
    g_string_append_printf(line, " %s", quoted);
}

static void append_step(GString *line, const Step *step)
{
    append_word(line, step->word);
    for (size_t i = strchr(step->word, '=') != NULL; step->arguments[i]; i++)
        append_word(line, step->arguments[i]);
}

static bool check_order(const GArray *steps, const GPtrArray *paths, GError **error)
{
    const Step *report = last_of_kind(steps, RK_COMMAND_REPORT), *end = step_at(steps, steps->len), *late = report + 1;
    while (late < end && late->command->kind == RK_COMMAND_NO_RC)
        late++;
    if (late == end)
        return true;

    g_autoptr(GString) line = g_string_new("analyze");
    for (const Step *step = step_at(steps, 0); step < end; step++)
        if (step != report)
            append_step(line, step);
    append_step(line, report);
    for (size_t i = 0; i < paths->len; i++)
        append_word(line, paths->pdata[i]);
    return rk_refuse(error, "%s comes after the last report, so it would change nothing. Put it before %s:\n  %s",
                     late->word, report->word, line->str);
}

static bool run_kind(RkSession *session, const Step *first, const Step *last, RkCommandKind kind, GError **error)
{
    for (const Step *step = first; step <= last; step++)
        if (step->command->kind == kind && !rk_command_run(step->command, session, step->arguments, error))
            return false;
    return true;
}

static bool run_steps(RkSession *session, const GArray *steps, GError **error)
{
    static const RkCommandKind order[] = {RK_COMMAND_DEFINITION, RK_COMMAND_SETTING, RK_COMMAND_REPORT};
    for (size_t first = 0, last = 0; last < steps->len; last++) {
        if (step_at(steps, last)->command->kind != RK_COMMAND_REPORT)
            continue;
        for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
            if (!run_kind(session, step_at(steps, first), step_at(steps, last), order[i], error))
                return false;
        first = last + 1;
    }
    return true;
}

bool rk_command_line_run(RkSession *session, char **arguments, GError **error)
{
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(Step));
    if (!parse(arguments, steps, session->paths, error))
        return false;
    const Step *about = last_of_kind(steps, RK_COMMAND_ABOUT);
    if (about)
        return rk_command_run(about->command, session, about->arguments, error);

    if (!last_of_kind(steps, RK_COMMAND_REPORT)) {
        Step functions = {rk_command_named("functions"), "-functions", {NULL}};
        g_array_append_val(steps, functions);
    }
    return check_order(steps, session->paths, error) &&
           (last_of_kind(steps, RK_COMMAND_NO_RC) || rk_rc_read_usual(session, error)) &&
           run_steps(session, steps, error);
}
