#include "report/commands/steps.h"

#include "report/base/interrupt.h"
#include "report/commands/rc.h"
#include "report/render/progress.h"
#include "report/session/index_objects.h"

static void step_free(void *data)
{
    RkStep *step = data;
    g_strfreev(step->arguments);
    g_strfreev(step->typed);
    g_free(step->origin);
    g_free(step);
}

GPtrArray *rk_steps_new(void)
{
    return g_ptr_array_new_with_free_func(step_free);
}

RkStep *rk_steps_add(GPtrArray *steps, const RkCommand *command, GStrv arguments)
{
    RkStep *step = RK_NEW((RkStep){.command = command, .arguments = arguments ? arguments : g_new0(char *, 1)});
    g_ptr_array_add(steps, step);
    return step;
}

const RkStep *rk_steps_last_of_kind(const GPtrArray *steps, RkCommandKind kind)
{
    for (size_t i = steps->len; i-- > 0;) {
        const RkStep *step = steps->pdata[i];
        if (step->command->kind == kind)
            return step;
    }
    return NULL;
}

bool rk_steps_have_ended(const GPtrArray *steps)
{
    return steps->len > 0 && ((const RkStep *)steps->pdata[steps->len - 1])->command->kind == RK_COMMAND_EXIT;
}

// Nothing has run while commands are read, so definitions are tried out in a session of their own.
static bool names_index_object(const RkSession *session, const GPtrArray *steps, const char *word)
{
    if (rk_index_object_find(session, word))
        return true;
    g_autoptr(RkSession) trial = rk_session_new();
    trial->settings.is_quiet = true;
    rk_rc_read_usual(trial, NULL);
    RK_EACH_POINTER (const RkStep, step, steps) {
        bool is_rc = step->command->set == rk_rc_read;
        // A pipe can be read only once.
        if (is_rc && !g_file_test(step->arguments[0], G_FILE_TEST_IS_REGULAR))
            continue;
        if (is_rc)
            rk_rc_read(trial, step->arguments[0], NULL);
        else if (step->command->set_with == rk_define_index_object && g_ascii_strcasecmp(step->arguments[0], word) == 0)
            return true;
    }
    return rk_index_object_find(trial, word);
}

const RkCommand *rk_steps_find_command(const RkSession *session, const GPtrArray *steps, const char *word,
                                       RkCommandTraits context, GStrv *arguments, GError **error)
{
    const RkCommand *command = rk_command_find(word, context, error);
    if (command || !names_index_object(session, steps, word))
        return command;
    g_clear_error(error);
    *arguments = g_strdupv((char *[]){rk_unconst(word), NULL});
    return rk_command_named("indxobj");
}

static bool run_step(RkSession *session, const RkStep *step, GError **error)
{
    g_free(session->origin);
    session->origin = g_strdup(step->origin ? step->origin : step->command->name);
    g_autoptr(GError) problem = NULL;
    rk_progress_begin(step->command->name);
    bool done = rk_command_run(step->command, session, (const char *const *)step->arguments, &problem);
    rk_progress_end();
    if (done)
        return true;
    if (step->origin)
        g_prefix_error(&problem, "%s: ", step->origin);
    // After a setting that failed, reports would answer another question than was asked.
    if (!step->origin || step->command->kind != RK_COMMAND_REPORT || rk_is_interrupted())
        return RK_PASS_ON(error, g_steal_pointer(&problem));
    rk_session_say_error(session, problem);
    rk_output_note_missing_report(session->output);
    session->has_failed = true;
    return true;
}

// Runs the steps up to a report, definitions first.
static bool run_stretch(RkSession *session, RkStep *const *steps, size_t count, GError **error)
{
    for (int definitions = 1; definitions >= 0; definitions--)
        for (size_t i = 0; i < count; i++)
            if ((steps[i]->command->kind == RK_COMMAND_DEFINITION) == definitions &&
                !run_step(session, steps[i], error))
                return false;
    return true;
}

bool rk_steps_run(RkSession *session, const GPtrArray *steps, GError **error)
{
    RkStep *const *all = (RkStep *const *)steps->pdata;
    for (size_t first = 0, last = 0; last < steps->len; last++) {
        if (all[last]->command->kind != RK_COMMAND_REPORT && last + 1 < steps->len)
            continue;
        if (!run_stretch(session, all + first, last + 1 - first, error))
            return false;
        first = last + 1;
    }
    return true;
}
