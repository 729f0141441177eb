// The processes and threads that are being recorded. A process here is one program image: an exec starts another.
#pragma once

#include "collect/base/channel.h"
#include "collect/base/options.h"
#include "collect/code/jit.h"
#include "collect/code/remote.h"
#include "collect/ledger/ledger.h"
#include "collect/ledger/merging.h"
#include "collect/watch/losses.h"
#include "collect/watch/schedule.h"
#include "collect/watch/tracing.h"

#include <sys/resource.h>

struct RkWatch {
    const RkOptions *options;
    RkWriter *writer;
    RkChannel *channel;
    RkModules *modules;
    RkRemoteWalk *walk;
    RkTagger *tagger;
    RkTracing tracing;
    RkLosses losses;
    RkSchedule schedule;
    RkPacketBudget budget;
    uint64_t endings; // of threads and processes: a pointer to one is good until this changes
    pid_t root_pid;   // 0 once it has ended
    int64_t last_end; // of any process
    int64_t poll_period;
    int64_t next_move; // of the recorder to another CPU
    int64_t kernel_tick;
    int64_t origin;           // when the recording began
    GArray *boundaries;       // of the schedule; see clock_path.h
    int hires_timer_probe;    // while it is open, opening another is quick
    struct rusage root_usage; // as `wait` tells it

    GHashTable *processes; // by pid; owns them
    GHashTable *images;    // the same, by the agent's number, for those that have one
    GHashTable *tasks;     // by tid
    GHashTable *siblings;  // by the stack on which a thread starts
    GHashTable *departed;  // when the last process of each pid ended
    GHashTable *strangers; // when each unannounced thread or process was first seen

    // Threads without the agent, whose running time a tracer may sample instead.
    GArray *wanted_samples; // of pid_t: a process, then its thread. Emptied after each drain
    bool samples_see_kernel;
    bool is_closing; // the next drain is the last
};

struct RkTask {
    RkProcess *process;
    RkProcThread proc;
    RkLedger *ledger;
    int64_t id; // in the experiment; -1 until it has a packet
    int64_t birth;
    char name[RK_THREAD_NAME_SIZE];
    char *vm_name; // or NULL; it takes the place of the kernel's
    bool has_agent;
    RkSlot *slot;        // the agent's for this thread, or NULL
    uint32_t origin;     // the stack on which it started
    uint32_t exit_stack; // that on which it ended its process, or 0
    uint32_t unsampled_stack;
    RkObservation last_recorded; // of a sample, outside any pause
    int64_t tick_remainder;      // less than a tick of NTICK

    // While it keeps step with the kernel's tick.
    struct {
        uint32_t last_stack; // of a sample or a wrapped call
        uint32_t stack;      // what all of those share; 0 until two differ
        int64_t code_cpu;    // its time outside wrapped calls that samples have stood for
    } loop;

    struct {
        int fd; // or -1
        bool is_refused;
        int64_t period, earlier_period;
        int64_t changed;      // when; 0 once a sample has followed
        int samples;          // since then
        RkSchedstat counters; // when it was last judged worth its cost
        int brake;            // while `fd` is open: see rk_exec_brake_open; or -1
    } hires_timer;

    bool is_sampled; // by perf events, in place of an agent
    bool has_asked;  // for that
    int64_t cpu_since_poll;
    int64_t sampled_system; // by the samples, within what /proc allows
    int64_t system_at_poll; // -1 before the first

    RkSchedstat counters; // at the last poll
    int64_t cpu_at_sample;
    int64_t last_seen;
    int64_t last_active;
    int64_t next_poll;
    int64_t cell_start, cell_end; // the time that the next poll stands for; 0 while every round polls it
    int64_t gone_by;              // 0 while it lives

    bool is_blocked;
    bool walk_again;
    RkUsage call; // at the start of the wrapped call that it is blocked in; its time is 0 if there is none
    int64_t blocked_since;
    RkObservation observed;
    int64_t last_syscall;

    void *tracer_states[]; // by RkTracerContext.index; NULL at first
};

struct RkProcess {
    RkWatch *watch;
    pid_t pid;
    pid_t parent_pid;
    int64_t id; // in the experiment; -1 until it has a thread there
    int64_t birth;
    char *name;
    char *command_line;
    bool is_first;    // the program that `collect` started
    bool is_left_out; // by -F
    bool is_unreadable;
    bool is_replaced; // these two take effect once the rings have been drained again
    bool has_ended;
    bool has_gone_tasks; // so that a thousand live ones need not be searched for them
    bool is_counted;
    bool was_missed; // its agent was expected, and had not spoken in time
    bool is_sampled; // some thread of it has been, by perf events

    uint64_t image;          // 0 while there is no agent
    uint64_t previous_image; // whose slots are still to be freed
    uint64_t token_address;
    RkAgentOutcome outcome;
    int64_t quiet_until; // the agent is expected to speak first

    GPtrArray *tasks; // the main thread first
    RkRemote *remote;
    GArray *boundaries;       // see clock_path.h; or NULL
    RkJit *jit;               // NULL until needed
    GHashTable *known_stacks; // by stack pointer and program counter
    int64_t last_active;
    int64_t next_search;
    int64_t exit_time; // when it said that it would end, or 0

    struct {
        char *path; // NULL unless an exec is under way
        pid_t tid;
        RkAgentOutcome outcome;
        RkUsage usage;
    } exec;

    RkTracedProcess traced[]; // by RkTracerContext.index
};

// watch.c: the whole set

// Borrows all three.
RkWatch *rk_watch_new(const RkOptions *options, RkWriter *writer, RkChannel *channel);
void rk_watch_free(RkWatch *watch);

// Ends what has gone. The rings must have been drained since the last polls.
void rk_watch_reap(RkWatch *watch);

// Polls each thread that is due; with `all`, also those that have long been idle.
void rk_watch_poll(RkWatch *watch, bool all);

// The program that `collect` started has ended, and is still a zombie. Its parent saw that at `time`, and at most
// `lateness` late. Returns when it ended.
int64_t rk_watch_end_root(RkWatch *watch, int64_t time, int64_t lateness);

// Asks for the running time of a thread without the agent to be sampled, from the end of the next drain.
static inline void rk_watch_want_samples(RkWatch *watch, pid_t pid, pid_t tid)
{
    g_array_append_vals(watch->wanted_samples, (pid_t[]){pid, tid}, 2);
}

// The recording begins.
void rk_watch_start(RkWatch *watch, int64_t time);

// Pauses and resumes as was due by `time`.
void rk_watch_follow_schedule(RkWatch *watch, int64_t time);

// If an agent has asked for that.
void rk_watch_end_hires_timers(RkWatch *watch);

// The rings must have been drained since `horizon`.
void rk_watch_settle(RkWatch *watch, int64_t horizon);
void rk_watch_end_all(RkWatch *watch);

// process.c

// Starts watching a process that has no agent yet. What its main thread had used at `start->time` is not its own.
RkProcess *rk_process_new(RkWatch *watch, pid_t pid, pid_t parent_pid, const RkUsage *start);

// Says what the process is about to run, and whether an agent will speak from there.
void rk_process_expect(RkProcess *process, const char *path, RkAgentOutcome outcome);
void rk_process_set_name(RkProcess *process, const char *name, const char *command_line);

// Asks /proc what a process is, if no agent has said.
void rk_process_identify(RkProcess *process);

// Counts the process among those without an agent, if it is one.
void rk_process_note_missing_agent(RkProcess *process);

// The process goes on, and its agent has gone quiet.
void rk_process_lose_agent(RkProcess *process);

// Each of these frees the process. `rk_process_replace` returns the one that its exec has started.
void rk_process_end(RkProcess *process, int64_t time);
void rk_process_forget(RkProcess *process);
RkProcess *rk_process_replace(RkProcess *process, int64_t time);

// Marks a wait for a condition as contention, if a virtual machine has built a lock on the futex at that address.
void rk_process_note_vm_lock(RkProcess *process, uint64_t address, RkObservation *observed);

static inline bool rk_process_is_recorded(const RkProcess *process)
{
    return !process->is_left_out;
}

uint32_t rk_process_id(RkProcess *process);

// The names of the code that the process has generated.
RkJit *rk_process_jit(RkProcess *process);

// As `rk_modules_extend`, and it also names the code that the process has generated.
uint32_t rk_process_extend(RkProcess *process, uint32_t parent, RkModule *module, RkWalkFrame frame);

typedef enum { RK_IMAGE_SAME, RK_IMAGE_REPLACED, RK_IMAGE_UNKNOWN } RkImageCheck;

// Whether the agent that spoke from the process is still there.
RkImageCheck rk_process_check_image(const RkProcess *process);

// Finds threads and children that no agent has announced.
void rk_process_search(RkProcess *process, int64_t now);

// Tells the tracers.
void rk_process_reach_stage(RkProcess *process, RkProcessStage stage, int64_t time);

// The process's thread of that id, or NULL.
RkTask *rk_process_find_task(const RkProcess *process, pid_t tid);

// process_gaps.c

// Call as the process ends, since an agent may be late.
void rk_process_note_gaps(RkProcess *process);

// task.c

RkTask *rk_task_new(RkProcess *process, pid_t tid, const RkUsage *start);
uint32_t rk_task_id(RkTask *task);
void rk_task_rename(RkTask *task, const char *name);
void rk_task_set_vm_name(RkTask *task, const char *name); // "" changes nothing
uint32_t rk_task_unsampled_stack(RkTask *task);

// The thread has run, so the next round polls it.
void rk_task_note_activity(RkTask *task, int64_t time);
void rk_task_set_sampled(RkTask *task, bool is_sampled);

// Frees the task. Returns what the thread had used.
RkUsage rk_task_end(RkTask *task, int64_t time);

// task_samples.c: what the agent in a thread has sent

// A stack that an agent has walked, and the objects that its frames refer to.
typedef struct {
    RkTracedFrames walk;
    RkModule *const *modules;
} RkAgentStack;

void rk_task_read_start(RkTask *task, const RkThreadRecord *record);
void rk_task_read_end(RkTask *task, const RkThreadRecord *record);
void rk_task_read_sample(RkTask *task, const RkSampleRecord *record, const RkAgentStack *stack);
void rk_task_read_call(RkTask *task, const RkCallRecord *record, const RkAgentStack *stack);

// task_timer.c

// Starts or stops the thread's high-resolution timer, by what it would cost and gain.
void rk_task_judge_hires_timer(RkTask *task, const RkSchedstat *counters);
void rk_task_stop_hires_timer(RkTask *task);

// What a sample of that timer stands for, given the CPU time since the one before.
int64_t rk_task_weigh_hires_sample(RkTask *task, int64_t time, int64_t cpu);

// poll.c

void rk_task_poll(RkTask *task);
void rk_task_refresh_name(RkTask *task);
