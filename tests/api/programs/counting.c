// Holds ReckonCounters to getrusage and to known work, in threads made before and after it.
#include "api/programs/work.h"

#include <errno.h>
#include <math.h>
#include <reckon.h>
#include <sys/wait.h>

static ReckonCounters *counters;
static pthread_barrier_t start;

static void check(const char *snapshot, const char *name, double truth, double slack)
{
    double value = reckon_counters_get(counters, snapshot, name);
    if (!(fabs(value - truth) <= truth / 50 + slack))
        printf("wrong: %s is %f in %s, not %f\n", name, value, snapshot, truth);
}

static void *work_later(void *unused)
{
    pthread_barrier_wait(&start);
    return work(unused);
}

static void count_in_child(void)
{
    double faults = reckon_counters_get(counters, NULL, "page_faults");
    fflush(stdout);
    if (fork() == 0) {
        touch_pages(PAGES);
        reckon_counters_snapshot(counters, "child");
        check("child", "page_faults", faults + PAGES, 0);
        exit(0);
    }
    wait(NULL);
}

int main(void)
{
    pthread_t early, late;
    pthread_barrier_init(&start, NULL, 2);
    pthread_create(&early, NULL, work_later, NULL);
    work(NULL);

    counters = reckon_counters_new();
    const char *names[] = {"cpu_migrations", "page_faults", "context-switches", "bytesread", "byteswritten",
                           "rsspeak",        "FAULTS"};
    bool has_cycles = reckon_counters_add(counters, "cycles") == 0;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        require(reckon_counters_add(counters, names[i]) == 0);
    require(reckon_counters_add_defaults(counters) == 0);
    require(reckon_counters_add(counters, "bogus") == -1 && errno == EINVAL);

    struct rusage before, after;
    thread_cpu();
    getrusage(RUSAGE_SELF, &before);
    int moves = move_about();
    for (int i = 0; i < 100; i++)
        reckon_counters_snapshot(counters, NULL);
    check("100", "bytesread", 0, 0);
    check("100", "cpu_migrations", moves, 4);

    pthread_barrier_wait(&start);
    pthread_create(&late, NULL, work, NULL);
    pthread_join(early, NULL);
    pthread_join(late, NULL);
    touch_pages((size_t)4 * PAGES);
    reckon_counters_snapshot(counters, "done");
    getrusage(RUSAGE_SELF, &after);
    check("done", "totalcpu", cpu_of(&after) - cpu_of(&before), 0.002);
    check("done", "page_faults", (double)(after.ru_minflt + after.ru_majflt - before.ru_minflt - before.ru_majflt), 0);
    check("done", "context_switches", (double)(after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw),
          4);
    check("done", "bytesread", 2 * BYTES, 0);
    check("done", "byteswritten", 2 * BYTES, 0);
    check("done", "rsspeak", (double)after.ru_maxrss * 1024, 0);
    check("done", "rss", reckon_counters_get(counters, "100", "rss") + 4.0 * PAGES * PAGE, 0);
    double cycles = reckon_counters_get(counters, "done", "cycles");
    require(has_cycles ? cycles > 1e6 : isnan(cycles));
    require(isnan(reckon_counters_get(counters, "never", "rss")) && isnan(reckon_counters_get(counters, NULL, "user")));
    printf("migrations %s\n", isnan(reckon_counters_get(counters, "done", "cpu_migrations")) ? "missing" : "counted");

    count_in_child();
    require(reckon_counters_print(counters, stdout) == 0);
    reckon_counters_free(counters);
}
