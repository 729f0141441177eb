// What the calls of libreckon cost the calling thread, beside what the same readings cost through libc.
#include <reckon.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

static ReckonCounters *defaults, *all;

static void region(void)
{
    reckon_region_begin("region");
    reckon_region_end();
}

static void ticket(void)
{
    reckon_async_begin(reckon_async_submit());
    reckon_async_end();
}

static void snapshot(void)
{
    reckon_snapshot("snapshot");
}

static void count_defaults(void)
{
    reckon_counters_snapshot(defaults, NULL);
}

static void count_all(void)
{
    reckon_counters_snapshot(all, NULL);
}

static void read_by_stdio(void)
{
    static const char *const paths[] = {"/proc/self/status", "/proc/self/io"};
    char line[256];
    getrusage(RUSAGE_SELF, &(struct rusage){0});
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        FILE *file = fopen(paths[i], "r");
        if (!file)
            exit(EXIT_FAILURE);
        while (fgets(line, sizeof line, file)) {
        }
        fclose(file);
    }
}

static double cpu_nanoseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void measure(const char *title, void (*call)(void), int count)
{
    double start = cpu_nanoseconds();
    for (int i = 0; i < count; i++)
        call();
    printf("%10.1f ns  %s\n", (cpu_nanoseconds() - start) / count, title);
}

int main(void)
{
    static const char *const names[] = {"page_faults", "context_switches", "cpu_migrations", "rsspeak", "bytesread"};
    measure("a region's begin and end", region, 1000000);
    measure("a ticket's submit, begin and end", ticket, 200000);
    measure("reckon_snapshot", snapshot, 5000);

    defaults = reckon_counters_new();
    all = reckon_counters_new();
    reckon_counters_add_defaults(defaults);
    reckon_counters_add_defaults(all);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        reckon_counters_add(all, names[i]);
    measure("reckon_counters_snapshot, of the defaults", count_defaults, 5000);
    measure("the same, with faults, switches, migrations and bytes", count_all, 5000);
    measure("peer: getrusage, and fgets over status and io", read_by_stdio, 5000);
    reckon_counters_free(defaults);
    reckon_counters_free(all);
}
