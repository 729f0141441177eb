// Writes a large clock experiment that looks like a busy server's: make-clock EXPERIMENT PACKETS [PER_COMMIT [STACKS]]
#include "experiment/write/writer.h"

#include <stdio.h>

enum { FUNCTIONS = 2000, USUAL_STACKS = 20000, THREADS = 32, CPUS = 16, INTERVAL_USEC = 10000, SYSCALLS = 20 };

static void make_stacks(RkWriter *writer, GRand *random, uint32_t *stacks, int stack_count)
{
    uint32_t sites[FUNCTIONS];
    for (int i = 0; i < FUNCTIONS; i++) {
        g_autofree char *name = g_strdup_printf("function_%d", i);
        sites[i] = rk_writer_named_site(writer, name);
    }
    // A parent from the newer half makes stacks some tens of frames deep.
    stacks[0] = rk_writer_stack(writer, 0, rk_writer_named_site(writer, "main"));
    for (int i = 1; i < stack_count; i++)
        stacks[i] = rk_writer_stack(writer, stacks[g_rand_int_range(random, i / 2, i)],
                                    sites[g_rand_int_range(random, 0, FUNCTIONS)]);
}

static void make_threads(RkWriter *writer, uint32_t *threads)
{
    RkProcessInfo info = {.pid = 1000, .parent_pid = 1, .name = "server", .command_line = "server --busy"};
    uint32_t process = rk_writer_add_process(writer, &info);
    for (int i = 0; i < THREADS; i++)
        threads[i] = rk_writer_add_thread(writer, process, info.pid + i, "worker", 0);
}

static void add_features(RkWriter *writer)
{
    static const char *const features[] = {
        "clock",        "MSTATE.USER",     "MSTATE.SYSTEM",  "MSTATE.DFAULT",   "MSTATE.USER_LOCK",
        "MSTATE.SLEEP", "MSTATE.WAIT_CPU", "MSTATE.STOPPED", "MSTATE.UNPLACED",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(features); i++)
        rk_writer_add_feature(writer, features[i]);
}

static RkClockPacket make_packet(GRand *random, const uint32_t *stacks, int stack_count, const uint32_t *threads,
                                 int64_t time)
{
    static const RkThreadState states[16] = {
        [8] = RK_STATE_SYSTEM, RK_STATE_SYSTEM, RK_STATE_WAIT_CPU, RK_STATE_USER_LOCK,
        RK_STATE_USER_LOCK,    RK_STATE_SLEEP,  RK_STATE_SLEEP,    RK_STATE_DFAULT,
    };
    uint32_t bits = g_rand_int(random);
    RkThreadState state = states[bits % 16];
    bool is_blocked = state == RK_STATE_USER_LOCK || state == RK_STATE_SLEEP;
    double rarity = g_rand_double(random);
    int64_t microseconds = g_rand_int_range(random, 1, is_blocked ? 100 * INTERVAL_USEC : INTERVAL_USEC + 500);
    return (RkClockPacket){
        .time = time,
        .thread = threads[(bits >> 4) % THREADS],
        .stack = stacks[stack_count - 1 - (int)(rarity * rarity * rarity * (stack_count - 1))],
        .cpu = is_blocked ? -1 : (int)((bits >> 10) % CPUS),
        .state = state,
        .contended = state == RK_STATE_USER_LOCK && bits >> 31,
        .syscall = is_blocked ? (int)((bits >> 16) % SYSCALLS) : -1,
        .microseconds = microseconds,
        .ticks = (microseconds + INTERVAL_USEC / 2) / INTERVAL_USEC,
    };
}

static bool write_experiment(const char *path, uint64_t packets, uint64_t per_commit, int stack_count, GError **error)
{
    g_autofree char *experiment = rk_experiment_create(path, false, error);
    g_autoptr(RkWriter) writer = experiment ? rk_writer_new(experiment, 0, RK_ARCHIVE_OFF, error) : NULL;
    if (!writer)
        return false;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree uint32_t *stacks = g_new(uint32_t, stack_count);
    uint32_t threads[THREADS];
    make_stacks(writer, random, stacks, stack_count);
    make_threads(writer, threads);
    add_features(writer);

    int64_t time = 0;
    for (uint64_t i = 1; i <= packets; i++) {
        time += g_rand_int_range(random, 0, 2 * 1000 * INTERVAL_USEC / THREADS);
        RkClockPacket packet = make_packet(random, stacks, stack_count, threads, time);
        rk_writer_add_clock(writer, &packet);
        if (i % per_commit == 0 && !rk_writer_commit(writer, time, error))
            return false;
    }
    rk_writer_set_exit(writer, 0);
    return rk_writer_finish(writer, time, NULL, error);
}

int main(int argc, char **argv)
{
    // As `collect` does, commit twice in each second of the run.
    uint64_t packets, stacks = USUAL_STACKS, per_commit = THREADS * G_USEC_PER_SEC / INTERVAL_USEC / 2;
    if (argc < 3 || argc > 5 || !g_ascii_string_to_unsigned(argv[2], 10, 0, INT64_MAX, &packets, NULL) ||
        (argc > 3 && !g_ascii_string_to_unsigned(argv[3], 10, 1, INT64_MAX, &per_commit, NULL)) ||
        (argc > 4 && !g_ascii_string_to_unsigned(argv[4], 10, 1, INT32_MAX, &stacks, NULL))) {
        fputs("usage: make-clock EXPERIMENT PACKETS [PACKETS_PER_COMMIT [STACKS]]\n", stderr);
        return 2;
    }
    g_autoptr(GError) error = NULL;
    if (write_experiment(argv[1], packets, per_commit, (int)stacks, &error))
        return 0;
    fprintf(stderr, "make-clock: %s\n", error->message);
    return 2;
}
