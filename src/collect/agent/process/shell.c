// Passes the agent on through system and popen. They give the shell the program's own environment, which other
// threads may be reading, so the command is what changes: it sets the variables and runs the shell again in the same
// process. libc keeps doing the rest: signals, cancellation and pclose.
#include "collect/agent/base/connection.h"
#include "collect/agent/threads/wakeup_hooks.h"
#include "collect/shared/preload.h"

#include <paths.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LONGEST_ARGUMENT = 32 * RK_PAGE_SIZE, QUOTED_QUOTE = 4, FIXED_TEXT = 64 };

RK_DECLARE_NEXT(system);
RK_DECLARE_NEXT(popen);

typedef struct {
    const char *text;
    size_t mapped_size; // 0 if the text is the caller's
} Command;

static char *append_quoted(char *end, const char *text)
{
    *end++ = '\'';
    for (; *text; text++)
        end = *text == '\'' ? rk_append_text(end, "'\\''") : rk_append_text(end, (char[]){*text, '\0'});
    return rk_append_text(end, "' ");
}

static void free_command(const Command *command)
{
    if (command->mapped_size)
        RK_SYSCALL(munmap, command->text, command->mapped_size);
}

static Command with_agent(const char *text)
{
    Command plain = {text, 0};
    if (!text || !rk_recorder_lives() || !rk_shared->follow ||
        rk_preload_outcome(rk_shared, _PATH_BSHELL, NULL, environ) != RK_AGENT_LOADS)
        return plain;
    RK_TELL_WAKEUPS(before_child);
    char *room[rk_preload_room(rk_shared, environ)];
    char **added = rk_preload_environment(rk_shared, environ, rk_now(), room);
    size_t size = QUOTED_QUOTE * (strlen(text) + strlen(added[0]) + strlen(added[1])) + FIXED_TEXT;
    char *buffer = rk_map_private(size);
    if (!buffer)
        return plain;
    Command wrapped = {buffer, size};
    char *end = append_quoted(append_quoted(rk_append_text(buffer, "export "), added[0]), added[1]);
    end = rk_append_text(append_quoted(rk_append_text(end, "; exec " _PATH_BSHELL " -c "), text), "sh");
    if (end - wrapped.text < LONGEST_ARGUMENT)
        return wrapped;
    free_command(&wrapped);
    return plain;
}

RK_EXPORT int system(const char *text)
{
    Command command = with_agent(text);
    int64_t start = rk_traces(RK_TRACE_WAKEUP) ? rk_now() : 0;
    int status = RK_NEXT(system)(command.text);
    RK_TELL_WAKEUPS(after_shell, start);
    free_command(&command);
    return status;
}

RK_EXPORT FILE *popen(const char *text, const char *mode)
{
    Command command = with_agent(text);
    FILE *stream = RK_NEXT(popen)(command.text, mode);
    free_command(&command);
    return stream;
}
