#include "report/render/progress.h"

#include <glib.h>
#include <stdio.h>
#include <unistd.h>

static GMutex lock;
static GCond changed;
static GThread *ticker;
static const char *current_task;
static int shown_width;

static void erase(void)
{
    if (shown_width > 0)
        fprintf(stderr, "\r%*s\r", shown_width, "");
    shown_width = 0;
}

static void *tick(G_GNUC_UNUSED void *unused)
{
    gint64 start = g_get_monotonic_time();
    g_mutex_lock(&lock);
    for (int seconds = 1; current_task;) {
        if (g_cond_wait_until(&changed, &lock, start + seconds * G_TIME_SPAN_SECOND) || !current_task)
            continue;
        // A job in the background keeps off the terminal.
        pid_t foreground = tcgetpgrp(STDERR_FILENO);
        if (foreground < 0 || foreground == getpgrp())
            shown_width = fprintf(stderr, "\ranalyze: working on %s, %d s", current_task, seconds);
        seconds++;
    }
    erase();
    g_mutex_unlock(&lock);
    return NULL;
}

void rk_progress_begin(const char *task)
{
    rk_progress_end();
    if (!isatty(STDERR_FILENO))
        return;
    current_task = task;
    ticker = g_thread_try_new("progress", tick, NULL, NULL);
}

void rk_progress_end(void)
{
    if (!ticker)
        return;
    g_mutex_lock(&lock);
    current_task = NULL;
    g_cond_signal(&changed);
    g_mutex_unlock(&lock);
    g_thread_join(g_steal_pointer(&ticker));
}

void rk_progress_hide(void)
{
    g_mutex_lock(&lock);
    erase();
}

void rk_progress_allow(void)
{
    g_mutex_unlock(&lock);
}
