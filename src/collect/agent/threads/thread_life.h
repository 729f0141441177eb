// Starts and stops the recording of a thread.
#pragma once

#include "collect/agent/base/agent.h"

// thread_life.c

void rk_threads_init(void);

// Makes the caller a new image's only thread. `announce` writes the ring's first record. The agent has been at
// work since the thread's CPU clock read `cpu`.
void rk_start_main_thread(int64_t birth, int64_t cpu, void (*announce)(RkAgentThread *));

// Starts recording a thread that libc has made to call `routine`.
void rk_adopt_thread(void *routine);

// sampler.c

// Installs the handler, and installs it again once glibc has put its own there.
void rk_claim_sample_signal(void);

void rk_sampler_start(RkAgentThread *thread);
void rk_sampler_stop(RkAgentThread *thread);
