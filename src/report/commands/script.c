#include "report/commands/script.h"

#include "metrics/define/rcfile.h"
#include "report/base/error.h"
#include "report/commands/arguments.h"
#include "report/render/text.h"

#include <string.h>

#define BLANKS " \t"

enum { MAX_DEPTH = 16, MAX_STEPS = 100000 };

typedef struct {
    const RkSession *session;
    GPtrArray *steps;
    int depth;
} Reader;

static bool read_file(Reader reader, const char *path, const char *origin, GError **error);

static bool add_step(Reader reader, const char *line, const char *origin, GError **error)
{
    size_t length = strcspn(line, BLANKS);
    const char *rest = line + length + strspn(line + length, BLANKS);
    g_autofree char *word = g_strndup(line, length);
    if (strstr(word, "\u00a0"))
        return rk_refuse(error, "this line has a no-break space (U+00A0): type a plain one");
    if (reader.steps->len >= MAX_STEPS)
        return rk_refuse(error, "there are more commands than the limit of %d", MAX_STEPS);

    g_auto(GStrv) arguments = NULL;
    const RkCommand *command =
        rk_steps_find_command(reader.session, reader.steps, word + strspn(word, "-"), RK_IN_SCRIPT, &arguments, error);
    if (!command)
        return false;
    if (command->kind == RK_COMMAND_NO_RC || (command->traits & RK_NOT_IN_SCRIPT))
        return rk_refuse(error, "-%s belongs on the command line", command->name);
    if (*rest && (arguments || !command->argument))
        rk_say("warning: %s%s%s takes no argument, so '%s' is dropped", origin ? origin : "", origin ? ": " : "", word,
               rest);
    if (!arguments)
        arguments = rk_arguments_split(command->argument, rest);
    if (g_strv_length(arguments) < rk_arguments_least(command->argument))
        return rk_refuse(error, "%s lacks an argument: %s %s", command->name, command->name, command->argument);
    rk_steps_add(reader.steps, command, g_steal_pointer(&arguments))->origin = g_strdup(origin);
    return true;
}

static bool read_line(Reader reader, const char *line, const char *origin, GError **error)
{
    if (!add_step(reader, line, origin, error)) {
        if (origin)
            g_prefix_error(error, "%s: ", origin);
        return false;
    }
    const RkStep *step = reader.steps->pdata[reader.steps->len - 1];
    return step->command->kind != RK_COMMAND_SCRIPT || read_file(reader, step->arguments[0], origin, error);
}

// `name` is NULL for typed text.
static bool read_text(Reader reader, const char *text, const char *name, GError **error)
{
    g_autoptr(GString) written = g_string_new(NULL);
    g_autoptr(GString) joined = g_string_new(NULL);
    for (RkRcReader lines = {text, 1}; *lines.next && !rk_steps_have_ended(reader.steps);) {
        g_autofree char *origin = name ? g_strdup_printf("%s:%d", name, lines.line) : NULL;
        rk_rc_read_line(&lines, written, joined);
        if (*g_strstrip(joined->str) && !read_line(reader, joined->str, origin, error))
            return false;
    }
    return true;
}

// `origin` is the line that names the file, or NULL.
static bool read_file(Reader reader, const char *path, const char *origin, GError **error)
{
    g_autofree char *text = NULL;
    if (++reader.depth > MAX_DEPTH)
        rk_refuse(error, "scripts are nested more than %d deep; does %s run itself?", MAX_DEPTH, path);
    else
        text = rk_rc_read_script(path, error);
    if (!text && origin)
        g_prefix_error(error, "%s: ", origin);
    return text && read_text(reader, text, strcmp(path, "-") == 0 ? "<stdin>" : path, error);
}

bool rk_script_read(const RkSession *session, const char *path, GPtrArray *steps, GError **error)
{
    return read_file((Reader){session, steps, 0}, path, NULL, error);
}

bool rk_script_read_typed(const RkSession *session, const char *text, GPtrArray *steps, GError **error)
{
    return read_text((Reader){session, steps, 0}, text, NULL, error);
}
