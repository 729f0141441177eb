// Whether a thread keeps step with the kernel's tick. A timer on CPU time fires only at the tick. If the thread keeps
// waking at the same phases of it, and runs for few ticks, that timer keeps hitting the same few places.
#pragma once

#include "collect/agent/base/agent.h"

// Whether the kernel ticks at about that time.
bool rk_is_at_tick(const RkAgentThread *thread, int64_t time);

// The thread has woken, at that time and that reading of its CPU clock. `call` is any number that tells apart the
// places where it waits. Sets RkSlot.keeps_step.
void rk_note_tick_phase(RkAgentThread *thread, uintptr_t call, int64_t time, int64_t cpu);

// Threads that are too short to be judged are judged together, each as one run. A new one gets that verdict.
void rk_tick_phase_start(RkAgentThread *thread, int64_t time);
void rk_tick_phase_end(const RkAgentThread *thread);

// Whether a tick that hits the thread now, at that reading of its CPU clock, is no fair sample.
bool rk_run_keeps_step(const RkAgentThread *thread, int64_t cpu);
