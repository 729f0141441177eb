// The agent's part in `-r race`.
#include "collect/agent/threads/traced_call.h"
#include "collect/shared/preload.h"
#include "collect/shared/race_records.h"

#include <string.h>
#include <sys/random.h>

// The usual layout, since `collect` passes on to the user whatever is no race. tsan_report.c reads the end of it.
#define FRAME_FORMAT "    #%n %f %S (%m+%o) %p"

static uint64_t log_number;

// Moves the user's variable out of the memory that /proc/self/environ shows, and returns its value.
static const char *set_aside_options(char **environment)
{
    const char *value = NULL;
    for (; *environment; environment++) {
        size_t size = rk_after_prefix(*environment, RK_TSAN_VARIABLE) ? strlen(*environment) + 1 : 0;
        char *copy = size ? rk_map_private(size) : NULL;
        if (!copy)
            continue;
        rk_append_text(copy, *environment);
        memset(*environment, 0, size);
        *environment = copy;
        value = rk_after_prefix(copy, RK_TSAN_VARIABLE);
    }
    return value ?: "";
}

// ThreadSanitizer takes an empty variable for the end, so what has been erased becomes variables of spaces.
static void fill_gaps(char **arguments, const char *end)
{
    while (arguments[0] && arguments[1])
        arguments++;
    for (char *at = *arguments ? *arguments + strlen(*arguments) + 1 : NULL; at && at < end; at += strlen(at) + 1)
        for (char *gap = at; !gap[0] && !gap[1]; gap++)
            *gap = ' ';
}

// ThreadSanitizer reads /proc/self/environ, and the program reads `environ`. So each can be given its own.
static void redirect_reports(char **arguments, char **environment, const RkInvitation *invitation)
{
    if (!(rk_shared->trace.kinds & RK_TRACE_RACE) || !*rk_shared->race_logs)
        return;
    const char *users = set_aside_options(environment);
    if (invitation->room_size < RK_TSAN_OPTIONS_ROOM + strlen(users))
        return;
    log_number = invitation->birth;
    RK_SYSCALL(getrandom, &log_number, sizeof log_number, GRND_NONBLOCK); // others can write in that folder
    char *end = rk_append_text(rk_append_text(invitation->room, RK_TSAN_VARIABLE), users);
    end = rk_append_text(end, " color=never log_exe_name=0 log_suffix='' strip_path_prefix=''"
                              " stack_trace_format='" FRAME_FORMAT "' log_path=\"");
    rk_append_text(rk_append_number(rk_append_text(end, rk_shared->race_logs), log_number), "\"");
    fill_gaps(arguments, invitation->room);
}
RK_AT_LOAD(redirect_reports);

static void announce(const char *program)
{
    RkRaceRecord record = {.header.kind = RK_RECORD_RACE, .log = log_number};
    if (rk_traces(RK_TRACE_RACE))
        rk_trace(&record.header, sizeof record, program, strlen(program), RK_WITHOUT_STACK);
}

static void announce_process(bool is_forked __attribute__((unused)))
{
    announce(rk_program_path);
}
RK_AT_START(announce_process);

static void announce_thread(void)
{
    announce("");
}
RK_AT_THREAD_START(announce_thread);
