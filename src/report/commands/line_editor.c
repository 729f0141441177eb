#include "report/commands/line_editor.h"

#include "config.h"
#include "metrics/define/rcfile.h"
#include "report/commands/completion.h"
#include "report/render/terminal.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#if HAVE_LIBEDIT
#include <histedit.h>
#include <locale.h>
#endif

struct RkLineEditor {
    RkSession *session;
    const char *prompt;
#if HAVE_LIBEDIT
    EditLine *line; // NULL unless on a terminal
    History *history;
    char *history_path;
#endif
};

static char *read_plainly(const char *prompt)
{
    bool on_terminal = isatty(STDIN_FILENO);
    if (on_terminal)
        fputs(prompt, stderr);
    g_autoptr(GString) line = g_string_new(NULL);
    for (int byte = 0; byte != '\n' && line->len <= RK_MAX_RC_BYTES && (byte = getchar()) != EOF;)
        g_string_append_c(line, byte ? byte : '?');
    if (line->len > 0)
        return g_strdup(line->str);
    if (on_terminal) {
        clearerr(stdin);
        fputc('\n', stderr);
    }
    return NULL;
}

#if HAVE_LIBEDIT

enum { HISTORY_LINES = 1000, MOST_CHOICES_SHOWN = 60 };

static RkLineEditor *editor_of(EditLine *line)
{
    void *editor = NULL;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

static char *prompt_of(EditLine *line)
{
    return rk_unconst(editor_of(line)->prompt);
}

static void show_choices(const GPtrArray *choices)
{
    size_t shown = MIN(choices->len, MOST_CHOICES_SHOWN), widest = 1;
    for (size_t i = 0; i < shown; i++)
        widest = MAX(widest, strlen(choices->pdata[i]) + 2);
    size_t fitting = rk_terminal_width_of(stdout) / widest, across = fitting > 0 ? fitting : 1;
    for (size_t i = 0; i < shown; i++)
        fprintf(stderr, "%s%-*s", i % across == 0 ? "\n" : "", across > 1 ? (int)widest : 0, (char *)choices->pdata[i]);
    if (shown < choices->len)
        fprintf(stderr, "\n... and %zu more", choices->len - shown);
    fputc('\n', stderr);
}

static unsigned char complete(EditLine *line, G_GNUC_UNUSED int key)
{
    const LineInfo *info = el_line(line);
    g_autofree char *typed = g_strndup(info->buffer, info->cursor - info->buffer), *addition = NULL;
    g_autoptr(GPtrArray) choices = rk_complete(editor_of(line)->session, typed, &addition);
    if (*addition)
        return el_insertstr(line, addition) == 0 ? CC_REFRESH : CC_ERROR;
    if (choices->len < 2)
        return CC_ERROR;
    show_choices(choices);
    return CC_REDISPLAY;
}

static void start_editing(RkLineEditor *editor)
{
    // Only libedit looks at this part of the locale.
    setlocale(LC_CTYPE, "");
    editor->line = el_init("analyze", stdin, stderr, stderr);
    if (!editor->line)
        return;
    HistEvent event;
    editor->history = history_init();
    editor->history_path = g_build_filename(g_get_home_dir(), ".analyze_history", NULL);
    history(editor->history, &event, H_SETSIZE, HISTORY_LINES);
    history(editor->history, &event, H_SETUNIQUE, 1);
    history(editor->history, &event, H_LOAD, editor->history_path);
    el_set(editor->line, EL_CLIENTDATA, editor);
    el_set(editor->line, EL_PROMPT, prompt_of);
    el_set(editor->line, EL_EDITOR, "emacs");
    el_set(editor->line, EL_SIGNAL, 1);
    el_set(editor->line, EL_HIST, history, editor->history);
    el_set(editor->line, EL_ADDFN, "complete", "Complete a command or its argument", complete);
    el_set(editor->line, EL_BIND, "^I", "complete", NULL);
    el_set(editor->line, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_source(editor->line, NULL);
}

static char *read_edited(RkLineEditor *editor)
{
    int length = 0;
    // Before the prompt shows, so that no key is taken by the terminal's own editing.
    el_set(editor->line, EL_PREP_TERM, 1);
    const char *text = el_gets(editor->line, &length);
    if (!text || length <= 0) {
        fputc('\n', stderr);
        return NULL;
    }
    char *line = g_strchomp(g_strdup(text));
    HistEvent event;
    if (*line) {
        history(editor->history, &event, H_ENTER, line);
        history(editor->history, &event, H_SAVE, editor->history_path);
    }
    return line;
}

#endif

RkLineEditor *rk_line_editor_new(RkSession *session)
{
    RkLineEditor *editor = g_new0(RkLineEditor, 1);
    editor->session = session;
#if HAVE_LIBEDIT
    if (isatty(STDIN_FILENO) && isatty(STDERR_FILENO))
        start_editing(editor);
#endif
    return editor;
}

void rk_line_editor_free(RkLineEditor *editor)
{
#if HAVE_LIBEDIT
    g_clear_pointer(&editor->line, el_end);
    g_clear_pointer(&editor->history, history_end);
    g_free(editor->history_path);
#endif
    g_free(editor);
}

char *rk_line_editor_read(RkLineEditor *editor, const char *prompt)
{
    editor->prompt = prompt;
#if HAVE_LIBEDIT
    if (editor->line)
        return read_edited(editor);
#endif
    return read_plainly(prompt);
}
