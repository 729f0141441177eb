// Writes an experiment of threads that pass a token around, so that every wake-up is on the critical path:
// make-wakeups EXPERIMENT WAKEUPS
#include "experiment/write/writer.h"

#include <stdio.h>

enum { THREADS = 8, FUNCTIONS = 100, PERIOD_NS = 10000000, LONGEST_TURN_NS = 20000, LAG_NS = 2000, PER_COMMIT = 50000 };

static void declare(RkWriter *writer)
{
    static const char *const columns[] = {"STACKID", "EVT_TIME",   "WAKETYPE", "WAKECAUSE",
                                          "WAKER",   "WAKERSTACK", "WAKELAG"};
    const RkProperty *properties[G_N_ELEMENTS(columns)];
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        properties[i] = rk_schema_find(columns[i]);
    rk_writer_declare_sample_times(writer);
    rk_writer_declare_packets(writer, RK_PACKET_WAKEUP, properties, G_N_ELEMENTS(properties));
    for (const char *const *feature = (const char *[]){"clock", "wakeup", "MSTATE.USER", NULL}; *feature; feature++)
        rk_writer_add_feature(writer, *feature);
}

// A thread's sample of its turn, and one of its brief wait, share out the time since its last.
static void add_samples(RkWriter *writer, uint32_t thread, uint32_t work, uint32_t wait, int64_t start, int64_t end)
{
    int64_t computed = (end - start) / THREADS / 1000, waited = (end - start) / 1000 - computed;
    rk_writer_add_clock(
        writer, &(RkClockPacket){start + computed * 1000, thread, work, .microseconds = computed, .seen = end + 1});
    rk_writer_add_clock(writer, &(RkClockPacket){end, thread, wait, .state = RK_STATE_USER_LOCK, .microseconds = waited,
                                                 .seen = end - 1});
}

static bool write_experiment(const char *path, uint64_t wakeups, GError **error)
{
    g_autofree char *experiment = rk_experiment_create(path, false, error);
    g_autoptr(RkWriter) writer = experiment ? rk_writer_new(experiment, 0, RK_ARCHIVE_OFF, error) : NULL;
    if (!writer)
        return false;
    declare(writer);
    uint32_t process = rk_writer_add_process(writer, &(RkProcessInfo){1000, 1, "ring", "ring", 0});
    uint32_t threads[THREADS], stacks[FUNCTIONS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = rk_writer_add_thread(writer, process, 1000 + i, "ring", 0);
    for (int i = 0; i < FUNCTIONS; i++) {
        g_autofree char *name = g_strdup_printf("function_%d", i);
        stacks[i] = rk_writer_stack(writer, 0, rk_writer_named_site(writer, name));
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int64_t time = 0, signalled[THREADS] = {0}, sampled[THREADS] = {0};
    for (uint64_t i = 1; i <= wakeups; i++) {
        size_t waiter = i % THREADS, waker = (i - 1) % THREADS;
        signalled[waker] = time + g_rand_int_range(random, LAG_NS, LONGEST_TURN_NS);
        time = signalled[waker] + LAG_NS;
        const int64_t values[] = {
            stacks[0], time - signalled[waiter], RK_WAKE_SEMAPHORE, RK_CAUSE_THREAD, threads[waker], stacks[1], LAG_NS};
        rk_writer_add_packet(writer, RK_PACKET_WAKEUP, time, threads[waiter], values);
        if (time - sampled[waiter] >= PERIOD_NS || wakeups - i < THREADS) {
            add_samples(writer, threads[waiter], stacks[g_rand_int_range(random, 2, FUNCTIONS)], stacks[0],
                        sampled[waiter], time);
            sampled[waiter] = time;
        }
        if (i % PER_COMMIT == 0 && !rk_writer_commit(writer, time, error))
            return false;
    }
    rk_writer_set_exit(writer, 0);
    return rk_writer_finish(writer, time, NULL, error);
}

int main(int argc, char **argv)
{
    uint64_t wakeups;
    if (argc != 3 || !g_ascii_string_to_unsigned(argv[2], 10, 0, INT64_MAX, &wakeups, NULL)) {
        fputs("usage: make-wakeups EXPERIMENT WAKEUPS\n", stderr);
        return 2;
    }
    g_autoptr(GError) error = NULL;
    if (write_experiment(argv[1], wakeups, &error))
        return 0;
    fprintf(stderr, "make-wakeups: %s\n", error->message);
    return 2;
}
