// A line on stderr, if that is a terminal, for work that has taken more than a second.
#pragma once

// `task` must last until the end. Beginning again replaces the task.
void rk_progress_begin(const char *task);
void rk_progress_end(void);

// Whatever else is written to the terminal during a task must be written between these two.
void rk_progress_hide(void);
void rk_progress_allow(void);
