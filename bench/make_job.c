// Writes the experiment of a parallel job whose ranks run this very program: make-job EXPERIMENT RANKS SECONDS
#include "experiment/write/writer.h"

#include <fcntl.h>
#include <stdio.h>

// Each rank is sampled every 10 ms, and commits twice a second, as under `collect`.
enum { SITES = 4000, STACKS = 20000, INTERVAL_USEC = 10000, PACKETS_PER_COMMIT = 50, SLOW_RANK = 7 };

// From the linker.
extern const char __executable_start[], _init[], etext[]; // NOLINT

// What all ranks have in common.
typedef struct {
    const char *experiment;
    char *path;
    uint64_t addresses[SITES];
    struct {
        int parent, site;
    } stacks[STACKS];
} Program;

// A parent from the newer half makes stacks some tens of frames deep.
static void invent(Program *program)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uintptr_t start = (uintptr_t)_init - (uintptr_t)__executable_start, size = (uintptr_t)etext - (uintptr_t)_init;
    for (int i = 0; i < SITES; i++)
        program->addresses[i] = start + g_rand_int_range(random, 0, (int)size);
    for (int i = 1; i < STACKS; i++) {
        program->stacks[i].parent = g_rand_int_range(random, i / 2, i);
        program->stacks[i].site = g_rand_int_range(random, 0, SITES);
    }
}

// A rank writes a stack when it first meets it, so each numbers them in its own way.
static uint32_t meet_stack(RkWriter *writer, const Program *program, uint32_t object, uint32_t *numbers, int stack)
{
    if (stack > 0 && numbers[stack] == 0) {
        uint32_t parent = meet_stack(writer, program, object, numbers, program->stacks[stack].parent);
        numbers[stack] = rk_writer_stack(
            writer, parent, rk_writer_site(writer, object, program->addresses[program->stacks[stack].site]));
    }
    return numbers[stack];
}

static void declare(RkWriter *writer)
{
    static const char *const features[] = {"clock", "MSTATE.USER", "MSTATE.SYSTEM", "MSTATE.SLEEP"};
    rk_writer_declare_runtime(writer, RK_RUNTIME_MPI);
    for (size_t i = 0; i < G_N_ELEMENTS(features); i++)
        rk_writer_add_feature(writer, features[i]);
}

static bool write_rank(const Program *program, const RkJob *job, uint64_t packets, GError **error)
{
    enum { WORK = 1, WAIT = 2 };
    g_autoptr(RkWriter) writer = rk_writer_new_for_rank(program->experiment, job, 0, RK_ARCHIVE_OBJECTS, error);
    if (!writer)
        return false;
    declare(writer);
    uint32_t object = rk_writer_add_object(writer, program->path, "", open(program->path, O_RDONLY | O_CLOEXEC));
    RkProcessInfo info = {.pid = 1000 + (int)job->rank, .parent_pid = 1, .name = "solver", .command_line = "solver"};
    uint32_t thread = rk_writer_add_thread(writer, rk_writer_add_process(writer, &info), info.pid, "solver", 0);

    g_autoptr(GRand) random = g_rand_new_with_seed(job->rank);
    g_autofree uint32_t *numbers = g_new0(uint32_t, STACKS);
    int64_t time = 0;
    for (uint64_t i = 1; i <= packets; i++) {
        // Few stacks are hot.
        double rarity = g_rand_double(random), square = rarity * rarity;
        int stack = STACKS - 1 - (int)(square * square * square * square * (STACKS - 2) / 8);
        int64_t microseconds = g_rand_int_range(random, INTERVAL_USEC - 100, INTERVAL_USEC + 100);
        bool waits = job->rank != SLOW_RANK && g_rand_int_range(random, 0, 5) == 0;
        time += microseconds * 1000;
        RkClockPacket packet = {time,
                                thread,
                                meet_stack(writer, program, object, numbers, stack),
                                .state = g_rand_int_range(random, 0, 10) ? RK_STATE_USER : RK_STATE_SYSTEM,
                                .syscall = -1,
                                .microseconds = microseconds,
                                .ticks = 1,
                                .runtime_states[RK_RUNTIME_MPI] = waits ? WAIT : WORK};
        rk_writer_add_clock(writer, &packet);
        if (i % PACKETS_PER_COMMIT == 0 && !rk_writer_commit(writer, time, error))
            return false;
    }
    rk_writer_set_exit(writer, 0);
    return rk_writer_finish(writer, time, NULL, error);
}

static bool write_job(const char *path, uint32_t ranks, uint64_t seconds, GError **error)
{
    g_autofree char *experiment = rk_experiment_create(path, false, error);
    g_autofree char *self = experiment ? g_file_read_link("/proc/self/exe", error) : NULL;
    g_autofree Program *program = g_new0(Program, 1);
    program->experiment = experiment;
    program->path = self;
    invent(program);
    bool is_written = self != NULL;
    for (uint32_t rank = 0; is_written && rank < ranks; rank++)
        is_written = write_rank(program, &(RkJob){.rank = rank, .ranks = ranks},
                                seconds * G_USEC_PER_SEC / INTERVAL_USEC, error);
    return is_written;
}

int main(int argc, char **argv)
{
    uint64_t ranks, seconds;
    if (argc != 4 || !g_ascii_string_to_unsigned(argv[2], 10, 1, INT32_MAX / 2, &ranks, NULL) ||
        !g_ascii_string_to_unsigned(argv[3], 10, 1, INT32_MAX, &seconds, NULL)) {
        fputs("usage: make-job EXPERIMENT RANKS SECONDS\n", stderr);
        return 2;
    }
    g_autoptr(GError) error = NULL;
    if (write_job(argv[1], ranks, seconds, &error))
        return 0;
    fprintf(stderr, "make-job: %s\n", error->message);
    return 2;
}
