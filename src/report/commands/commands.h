// The one table of commands, which drives the command line, rc files and the help.
#pragma once

#include "report/session/session.h"

typedef enum {
    RK_COMMAND_REPORT,
    RK_COMMAND_SETTING,
    RK_COMMAND_DEFINITION, // runs ahead of the settings that lead to the same report, so that they can use it
    RK_COMMAND_NO_RC,
    RK_COMMAND_SCRIPT, // its commands follow it
    RK_COMMAND_EXIT,
    RK_COMMAND_ABOUT, // speaks of `analyze` itself; on the command line, nothing else runs
} RkCommandKind;

typedef enum {
    RK_ON_COMMAND_LINE = 1,
    RK_IN_RC = 2,       // only for settings that can neither write a file nor run a program
    RK_ABBREVIABLE = 4, // gprofng has it too
    RK_NOT_IN_SCRIPT = 8,
    RK_ONLY_IN_HOME_RC = 16,                      // other rc files may be somebody else's
    RK_IN_SCRIPT = RK_ON_COMMAND_LINE | RK_IN_RC, // as the `context` of rk_command_find
} RkCommandTraits;

// A command has one handler. `set` and `view` get the first argument; `set_with` and `view_with` get all, and then
// NULL. An argument that was left out is NULL.
typedef struct {
    const char *name;
    const char *argument; // as the help shows them, which also says how many there are (arguments.h); or NULL
    RkCommandKind kind;
    RkCommandTraits traits;
    const char *help; // NULL for one that is there only for gprofng's scripts
    bool (*set)(RkSession *session, const char *argument, GError **error);
    RkReport *(*view)(RkSession *session, const char *argument, GError **error);
    bool (*set_with)(RkSession *session, const char *const *arguments, GError **error);
    RkReport *(*view_with)(RkSession *session, const char *const *arguments, GError **error);
    const char *implied; // the argument that `view` gets if the command has none
} RkCommand;

const RkCommand *rk_commands(size_t *count);

// By its full name, in any letter case; or NULL.
const RkCommand *rk_command_named(const char *name);

// Also by a prefix that no other command of gprofng's has. `context` is where the word stands, for the message.
const RkCommand *rk_command_find(const char *word, RkCommandTraits context, GError **error);

// `arguments` ends with NULL.
bool rk_command_run(const RkCommand *command, RkSession *session, const char *const *arguments, GError **error);

// The handlers of commands that are neither views nor settings.

// `indxobj_define NAME EXPRESSION`
bool rk_define_index_object(RkSession *session, const char *const *arguments, GError **error);

// help.c: `name` is that of a command, or NULL for all.
bool rk_print_help(RkSession *session, const char *name, GError **error);
bool rk_print_version(RkSession *session, const char *argument, GError **error);

// prompt.c: `-interactive` runs commands from standard input as they come, until it ends or one is `exit`.
bool rk_prompt_run(RkSession *session, const char *argument, GError **error);

// export_command.c: the report of `-export FORMAT:FILE` has no table, but the file, which appears when it is printed.
RkReport *rk_view_export(RkSession *session, const char *argument, GError **error);
// `-html FILE` is `-export html:FILE`.
RkReport *rk_view_html(RkSession *session, const char *path, GError **error);
