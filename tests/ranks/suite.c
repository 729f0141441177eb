#include "ranks/suite.h"

#include "config.h"
#include "experiment/write/writer.h"

#include <stdio.h>

enum { PACKETS = 6000, PER_COMMIT = 1500, DEEPEST = 5, WORK = 1, WAIT = 2 };

typedef struct {
    RkWriter *writer;
    GRand *random;
    Truth *truth;
    int rank;
    uint32_t threads[THREADS];
} Rank;

// Ranks know different numbers of functions, and stacks may be recursive or empty.
static void add_packet(const Rank *rank, int64_t time)
{
    int thread = g_rand_int_range(rank->random, 0, rank->truth->thread_counts[rank->rank]), leaf = -1;
    bool is_on_stack[FUNCTIONS + 1] = {[FUNCTIONS] = true};
    uint32_t stack = 0;
    for (int depth = g_rand_int_range(rank->random, 0, DEEPEST + 1); depth > 0; depth--) {
        leaf = g_rand_int_range(rank->random, 0, FUNCTIONS - (rank->rank + thread) % 4 * 3);
        is_on_stack[leaf] = true;
        g_autofree char *name = g_strdup_printf("f%d", leaf);
        stack = rk_writer_stack(rank->writer, stack, rk_writer_named_site(rank->writer, name));
    }
    int64_t microseconds = g_rand_int_range(rank->random, 1, 10000);
    bool works = g_rand_int_range(rank->random, 0, 3) > 0;
    rk_writer_add_clock(rank->writer, &(RkClockPacket){time, rank->threads[thread], stack, .microseconds = microseconds,
                                                       .runtime_states[RK_RUNTIME_MPI] = works ? WORK : WAIT});
    for (int function = 0; function <= FUNCTIONS; function++) {
        int64_t *work = rank->truth->work[rank->rank][thread][function];
        work[0] += works && (function == leaf || function == FUNCTIONS) ? microseconds : 0;
        work[1] += works && is_on_stack[function] ? microseconds : 0;
        rank->truth->packets[rank->rank][thread][function] += is_on_stack[function];
    }
}

static void write_rank(const char *path, Rank *rank)
{
    g_autoptr(RkWriter) writer = rank->writer =
        rk_writer_new_for_rank(path, &(RkJob){.rank = rank->rank, .ranks = RANKS}, 0, RK_ARCHIVE_OFF, NULL);
    ck_assert_ptr_nonnull(writer);
    rk_writer_declare_runtime(writer, RK_RUNTIME_MPI);
    rk_writer_add_feature(writer, "clock");
    rk_writer_add_feature(writer, "MSTATE.USER");

    RkProcessInfo info = {.pid = 100 * (rank->rank + 1), .name = "solver", .command_line = "solver"};
    uint32_t process = rk_writer_add_process(writer, &info);
    rank->truth->thread_counts[rank->rank] = g_rand_int_range(rank->random, 1, THREADS + 1);
    for (int i = 0; i < rank->truth->thread_counts[rank->rank]; i++)
        rank->threads[i] = rk_writer_add_thread(writer, process, info.pid + i, i ? "helper" : "solver", 0);
    int64_t time = 0;
    for (int i = 1; rank->rank != IDLE_RANK && i <= PACKETS; i++) {
        time += 1000000;
        add_packet(rank, time);
        if (i % PER_COMMIT == 0)
            ck_assert(rk_writer_commit(writer, time, NULL));
    }
    rk_writer_set_exit(writer, 0);
    ck_assert(rk_writer_finish(writer, time, NULL, NULL));
}

Truth *write_job(const char *path, uint32_t seed)
{
    g_autofree char *experiment = rk_experiment_create(path, false, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    Truth *truth = g_new0(Truth, 1);
    for (int rank = 0; rank < RANKS; rank++)
        write_rank(experiment, &(Rank){.random = random, .truth = truth, .rank = rank});
    return truth;
}

void damage(const char *pattern)
{
    g_free(test_output(
        "file=$(echo %s); printf %%0512d 0 | dd of=$file bs=1 seek=$(($(stat -c %%s $file) * 3 / 4)) conv=notrunc",
        pattern));
}

bool has_mpi(void)
{
#ifdef HAVE_MPI_MODULE
    g_autofree char *launcher = g_find_program_in_path("mpirun");
    g_autoptr(TestRun) version = launcher ? test_run("mpirun --version") : NULL;
    if (version && strstr(version->out, "Open MPI"))
        return true;
#endif
    test_skip("Open MPI is missing, or Reckon was built without it");
    return false;
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("ranks");
    add_imbalance_tests(suite);
    add_losses_tests(suite);
    add_team_tests(suite);
    return suite;
}
