// Commands that have been read and not yet run: from the command line, a script or the prompt.
#pragma once

#include "report/commands/commands.h"

typedef struct {
    const RkCommand *command;
    GStrv arguments;
    GStrv typed;  // its words on the command line; or NULL
    char *origin; // "file:line" if it comes from a script; or NULL
} RkStep;

// An array of RkStep, which it owns.
GPtrArray *rk_steps_new(void);

// Takes over `arguments`, which may be NULL.
RkStep *rk_steps_add(GPtrArray *steps, const RkCommand *command, GStrv arguments);

const RkStep *rk_steps_last_of_kind(const GPtrArray *steps, RkCommandKind kind);

// Whether `exit` has come, after which no more are read.
bool rk_steps_have_ended(const GPtrArray *steps);

// The command that `word` stands for after `steps`. If it is the name of an index object, that is `indxobj`, and
// `*arguments` is set.
const RkCommand *rk_steps_find_command(const RkSession *session, const GPtrArray *steps, const char *word,
                                       RkCommandTraits context, GStrv *arguments, GError **error);

// Stops at the first error, except that a script goes on after a report that it cannot make: that error is told, and
// noted in the session.
bool rk_steps_run(RkSession *session, const GPtrArray *steps, GError **error);
