// Passing the agent to a program that is about to start. Used by `collect` and, for descendants, by the agent:
// all of it is async-signal-safe and fit for a vfork child.
//
// Two variables go at the end of the environment, and the agent removes them before the program's first instruction.
// The loader heeds the last LD_PRELOAD, so the user's own stays as it is.
#pragma once

#include "collect/shared/protocol.h"

#define RK_PRELOAD_VARIABLE "LD_PRELOAD="
#define RK_AGENT_VARIABLE "RECKON_AGENT="

// What RK_AGENT_VARIABLE holds: decimal numbers in this order, each followed by a colon.
typedef struct {
    uint64_t recorder_pid;
    uint64_t recorder_fd;
    uint64_t token;
    uint64_t birth;      // of the process, if it is new
    uint64_t companions; // how many libraries follow the agent in LD_PRELOAD, before the user's

    // With `-r race`, spaces follow. Taking the invitation leaves them as zeros in /proc/self/environ.
    char *room;
    size_t room_size;
} RkInvitation;

enum { RK_SHARED_PATH_SIZE = 64, RK_INVITATION_SIZE = 128 };

char *rk_append_text(char *end, const char *text);
char *rk_append_number(char *end, uint64_t number);
uint64_t rk_take_number(const char **text);

// The text after `prefix`, or NULL if `text` does not start with it.
const char *rk_after_prefix(const char *text, const char *prefix);

void rk_shared_path(char path[RK_SHARED_PATH_SIZE], uint64_t recorder_pid, uint64_t recorder_fd);

// Finds the file that execvp would run. Returns 0, ENOENT or EACCES.
int rk_find_program(const char *name, const char *search_path, char found[RK_MAX_PATH]);

// Whether the contents of a PT_NOTE segment have Go's build id.
bool rk_has_go_note(const char *notes, size_t size);

// Whether the agent can be loaded into the program at `path`, and could reach `collect` from here. `arguments` may
// be NULL.
RkAgentOutcome rk_preload_outcome(const RkShared *shared, const char *path, char *const arguments[],
                                  char *const environment[]);

// How many pointers' worth of room `rk_preload_environment` needs.
size_t rk_preload_room(const RkShared *shared, char *const environment[]);

// Fills `room` with the environment and the two variables, and returns the place of the first of those.
char **rk_preload_environment(const RkShared *shared, char *const environment[], int64_t birth, char **room);

// Undoes that, in the new program. False if the variables are not there.
bool rk_take_invitation(char **environment, RkInvitation *invitation);
