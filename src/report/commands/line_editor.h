// Lines from standard input. On a terminal, and if libedit was found, with editing, history and completion.
#pragma once

#include "report/session/session.h"

typedef struct RkLineEditor RkLineEditor;

// Borrows `session`, for completion.
RkLineEditor *rk_line_editor_new(RkSession *session);
void rk_line_editor_free(RkLineEditor *editor);

// NULL at the end of the input, or after a signal. The prompt is shown only on a terminal.
char *rk_line_editor_read(RkLineEditor *editor, const char *prompt);
