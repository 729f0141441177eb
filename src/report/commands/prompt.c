#include "report/commands/commands.h"

#include "metrics/define/rcfile.h"
#include "report/base/error.h"
#include "report/base/interrupt.h"
#include "report/commands/line_editor.h"
#include "report/commands/script.h"
#include "report/render/progress.h"
#include "report/render/text.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static void note_interrupt(G_GNUC_UNUSED int signal_number)
{
    rk_set_interrupted(true);
}

// Reads a line and those that continue it. Ctrl-C gives an empty command, and the end of the input NULL.
static char *read_command(RkLineEditor *editor, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    do {
        g_autofree char *line = rk_line_editor_read(editor, text->len > 0 ? "> " : "(analyze) ");
        if (rk_is_interrupted())
            return g_strdup("");
        if (!line)
            return text->len > 0 ? g_strdup(text->str) : NULL;
        if (text->len + strlen(line) > RK_MAX_RC_BYTES)
            return rk_refuse_null(error, "a command is longer than the limit of %d MiB", RK_MAX_RC_BYTES >> 20);
        g_string_append_printf(text, "%s\n", g_strchomp(line) + (g_str_has_prefix(line, "\ufeff") ? 3 : 0));
    } while (text->len > 1 && text->str[text->len - 2] == '\\');
    return g_strdup(text->str);
}

// Returns whether to go on.
static bool obey(RkSession *session, const char *text)
{
    g_autoptr(GPtrArray) steps = rk_steps_new();
    g_autoptr(GError) error = NULL;
    bool had_failed = session->has_failed;
    if (isatty(STDIN_FILENO))
        rk_output_start_afresh(session->output);
    bool done = rk_script_read_typed(session, text, steps, &error) && rk_steps_run(session, steps, &error) &&
                rk_output_print(session->output, &error);
    session->has_failed = had_failed;
    if (done)
        return !rk_steps_have_ended(steps) && rk_output_has_reader(session->output);
    rk_output_discard(session->output);
    rk_output_note_missing_report(session->output);
    rk_session_say_error(session, error);
    return true;
}

bool rk_prompt_run(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    if (rk_session_has_experiment(session) && !rk_session_dataset(session, error))
        return false;
    rk_progress_end();
    if (!rk_output_print(session->output, error))
        return false;

    // Commands from a pipe have nobody to ask what comes next, so there Ctrl-C ends the program as usual.
    struct sigaction before;
    sigaction(SIGINT, isatty(STDIN_FILENO) ? &(struct sigaction){.sa_handler = note_interrupt} : NULL, &before);
    if (isatty(STDIN_FILENO))
        rk_say("help lists the commands, and exit or Ctrl-D leaves");
    RkLineEditor *editor = rk_line_editor_new(session);
    g_autoptr(GError) problem = NULL;
    for (bool goes_on = true; goes_on;) {
        g_autofree char *text = read_command(editor, &problem);
        goes_on = text && obey(session, text);
        rk_set_interrupted(false);
    }
    rk_line_editor_free(editor);
    sigaction(SIGINT, &before, NULL);
    return !problem || rk_refuse(error, "%s", problem->message);
}
