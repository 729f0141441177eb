// /proc/PID/mem and /proc/PID/syscall take ptrace access. Yama at level 1 gives that to a process's ancestors, and to
// the one process that it names with PR_SET_PTRACER, which no child inherits. The recorder is no ancestor, so where it
// has not been named, the program's parent reads for it. The kernel logs each refusal, so none is soon repeated.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum { RK_YAMA_ANCESTORS = 1, RK_YAMA_NOBODY = 3 };

// kernel.yama.ptrace_scope, or 0 if it does not bind this process.
int rk_yama_level(void);

// For the program's parent: before it starts the recorder, and once it has started the program.
void rk_yama_connect(void);
void rk_yama_serve(void);

// For the same, before it starts the program: stays an ancestor of orphans, which it must then reap.
void rk_yama_adopt_orphans(void);

// Whether the recorder must keep this descriptor.
bool rk_yama_uses(int fd);

// The process has named the recorder.
void rk_yama_note_invitation(pid_t pid);

// Each returns what `open` or `read` does. `fd` is the file if it is open already, or else -1.
int rk_yama_open_memory(pid_t tid);
ssize_t rk_yama_read_syscall(pid_t pid, pid_t tid, int fd, char *text, size_t size);
